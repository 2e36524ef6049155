"""Write the sample that `make demo` and the tests hear: five phrases from a small formant synthesiser.

Usage: python scripts/make_sample.py sample.wav

No person spoke it, so it shows that Bhava runs and says nothing about its accuracy.
"""

import sys
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]

RATE = 16_000
_STEP = 80  # samples between two settings of the vocal tract
_PAUSE = 0.8  # seconds between phrases

# Each sound, by its ARPAbet name: three formants in Hz, voicing, hiss, the hiss's centre in Hz, and seconds.
_SOUNDS = {
    "iy": (280, 2250, 2900, 1.0, 0, 4000, 0.13), "ih": (400, 1900, 2550, 1.0, 0, 4000, 0.09),
    "eh": (550, 1750, 2500, 1.0, 0, 4000, 0.12), "ae": (680, 1680, 2430, 1.0, 0, 4000, 0.15),
    "aa": (720, 1150, 2500, 1.0, 0, 4000, 0.14), "ao": (580, 880, 2500, 1.0, 0, 4000, 0.14),
    "ah": (600, 1250, 2500, 1.0, 0, 4000, 0.08), "uw": (320, 950, 2250, 1.0, 0, 4000, 0.11),
    "er": (470, 1300, 1650, 1.0, 0, 4000, 0.12), "r": (340, 1100, 1450, 0.6, 0, 4000, 0.07),
    "l": (330, 1050, 2850, 0.6, 0, 4000, 0.07), "w": (290, 650, 2200, 0.5, 0, 4000, 0.07),
    "y": (260, 2100, 3000, 0.6, 0, 4000, 0.07), "m": (240, 1000, 2200, 0.4, 0, 4000, 0.08),
    "n": (240, 1550, 2600, 0.4, 0, 4000, 0.07), "v": (230, 1100, 2200, 0.2, 0.03, 5000, 0.06),
    "dh": (260, 1400, 2550, 0.2, 0.03, 5000, 0.05), "z": (240, 1500, 2600, 0.2, 0.15, 5800, 0.08),
    "s": (320, 1500, 2600, 0, 0.25, 6000, 0.11), "sh": (300, 1850, 2700, 0, 0.3, 3200, 0.11),
    "h": (550, 1600, 2500, 0, 0.1, 1700, 0.06), "b": (200, 900, 2150, 0.1, 0, 1000, 0.07),
    "d": (200, 1650, 2600, 0.1, 0, 4000, 0.06), "g": (200, 1950, 2400, 0.1, 0, 2200, 0.07),
}  # fmt: skip


@dataclass(frozen=True)
class Manner:
    melody: tuple[float, ...]  # pitch in Hz, evenly over the phrase
    pace: float = 1.0
    effort: float = 0.5  # 0 is soft and breathy, 1 is loud and bright


PHRASES = (
    # "Hello, we are all in the garden today."
    ("h eh l ao uw w iy aa r ao l ih n dh ah g aa r d ah n d uw d eh iy", Manner((120, 128, 112, 118, 92))),
    # "She loves the sunny morning weather."
    (
        "sh iy l ah v z dh ah s ah n iy m ao r n ih n w eh dh er",
        Manner((210, 330, 220, 300, 230, 350, 170), 0.9, 0.7),
    ),
    # "Give me all my money, and go away now."
    (
        "g ih v m iy ao l m aa iy m ah n iy ae n d g ao uw ah w eh iy n aa uw",
        Manner((190, 250, 180, 260, 170, 250, 200, 120), 1.1, 1.0),
    ),
    # "I miss the old days so badly."
    ("aa iy m ih s dh iy ao l d d eh iy z s ao uw b ae d l iy", Manner((118, 112, 104, 100, 86), 0.8, 0.1)),
    # "Are you really leaving on Monday?"
    ("aa r y uw r iy l iy l iy v ih n aa n m ah n d eh iy", Manner((150, 160, 220, 160, 150, 290), 0.95)),
)


def speak(sounds: str, manner: Manner, seed: int = 0) -> Signal:
    """One phrase, with peaks below 1."""
    random = np.random.default_rng(seed)
    tract = _movements(sounds, manner.pace)
    pitch = _stretch(np.array(manner.melody), len(tract))
    pitch *= 1 + 0.05 * _smooth(random.standard_normal(len(tract)), 9)  # no voice is perfectly steady
    voice = _voice(tract[:, :3], pitch, manner.effort)
    loudness, hiss_level = (_stretch(tract[:, column], len(voice)) for column in (3, 4))
    breath = 0.01 * (1.5 - manner.effort) * random.standard_normal(len(voice))
    phrase = loudness * (voice + breath) + hiss_level * _hiss(tract[:, 5], random)
    scaled: Signal = phrase * (0.3 + 0.5 * manner.effort) / np.abs(phrase).max()
    return scaled


def sample() -> Signal:
    pause = np.zeros(round(_PAUSE * RATE))
    phrases = [speak(sounds, manner, seed) for seed, (sounds, manner) in enumerate(PHRASES)]
    speech = np.concatenate([pause, *(part for phrase in phrases for part in (phrase, pause))])
    return speech + 1e-4 * np.random.default_rng(0).standard_normal(len(speech))  # a quiet room


def write_wav(path: Path, samples: Signal) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).round().astype("<i2").tobytes())


def _movements(sounds: str, pace: float) -> Signal:
    """The vocal tract's settings at each step, gliding from sound to sound."""
    table = np.array([_SOUNDS[name] for name in sounds.split()])
    held = np.repeat(table[:, :-1], (table[:, -1] / pace * RATE / _STEP).round().astype(int), axis=0)
    held[:2, 3:5] = held[-6:, 3:5] = 0
    widths = (13, 15, 15, 7, 5, 3)  # the tongue moves more slowly than the voice starts and stops
    return np.stack([_smooth(column, width) for column, width in zip(held.T, widths, strict=True)], axis=1)


def _voice(formants: Signal, pitch: Signal, effort: float) -> Signal:
    """Harmonics of the pitch, each weighted and delayed by the glottis and by five resonances."""
    numbers = np.arange(1, int(RATE / 2 / pitch.min()))
    hertz = pitch[:, None] * numbers
    gains = (hertz < 0.47 * RATE) / (1 + 1j * hertz / 150) / (1 + 1j * hertz / (600 + 5000 * effort))
    for centre, width in zip([*formants.T[:, :, None], 3500, 4500], (90, 110, 160, 250, 300), strict=True):
        gains = gains * centre**2 / (centre**2 - hertz**2 + 1j * hertz * width)
    gains /= np.linalg.norm(gains, axis=1, keepdims=True)
    turn = np.exp(2j * np.pi * np.cumsum(_stretch(pitch, len(pitch) * _STEP)) / RATE)
    voice, harmonic = np.zeros(len(turn)), turn
    for gain in gains.T:
        voice += (_stretch(gain, len(turn)) * harmonic).real
        harmonic = harmonic * turn
    return voice


def _hiss(centres: Signal, random: np.random.Generator) -> Signal:
    """A band of noise around each step's centre frequency."""
    length = len(centres) * _STEP
    carrier = np.sin(2 * np.pi * np.cumsum(_stretch(centres, length)) / RATE)
    return 2 * carrier * _smooth(random.standard_normal(length), 7)


def _smooth(values: Signal, width: int) -> Signal:
    taper = np.hanning(width + 2)[1:-1]
    return np.convolve(np.pad(values, width // 2, "edge"), taper / taper.sum(), "valid")


def _stretch(values: Signal, length: int) -> Signal:
    return np.interp(np.linspace(0, len(values) - 1, length), np.arange(len(values)), values)


if __name__ == "__main__":
    write_wav(Path(sys.argv[1]), sample())
