"""Changed copies of the training pieces. Test and validation pieces are never changed."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
import numpy as np
import soxr
from numpy.typing import NDArray

from bhava.audio.samples import Floats
from bhava.features.spectrum import istft, stft
from bhava.training.settings import Count, Positive, Settings

Change = Callable[[Floats, int, np.random.Generator], Floats]  # of samples, at a rate

_HOP = 0.008  # seconds, in the phase vocoder


class Wgan(Settings, frozen=True):
    """Feature matrices from a class-conditional WGAN-GP, which sees only the training clips."""

    share: Annotated[float, msgspec.Meta(gt=0, le=10)] = 0.5  # generated rows to each real one
    steps: Count = 2  # of the generator, for each epoch of the schedule
    critic_steps: Count = 5  # to each of the generator's
    penalty: Positive = 10.0
    learning_rate: Positive = 5e-4
    width: Count = 64


class Augment(Settings, frozen=True):
    """Each listed value adds one copy of every training piece."""

    pitch: tuple[Annotated[float, msgspec.Meta(ge=-12, le=12)], ...] = ()  # semitones
    speed: tuple[Annotated[float, msgspec.Meta(ge=0.5, le=2)], ...] = ()
    noise_snr: tuple[float, ...] = ()  # dB
    wgan: Wgan | None = None

    def changes(self) -> dict[str, Change]:
        """By a name that says all there is to know about the change, since it keys the cache."""
        pitches = {f"pitch {step}": partial(shift_pitch, semitones=step) for step in self.pitch}
        speeds = {f"speed {factor}": partial(change_speed, factor=factor) for factor in self.speed}
        noises = {f"noise {snr} dB": partial(add_noise, snr=snr) for snr in self.noise_snr}
        return {**pitches, **speeds, **noises}


def shift_pitch(samples: Floats, rate: int, random: np.random.Generator, *, semitones: float) -> Floats:
    """The length stays: a phase vocoder stretches the sound, which is then played faster."""
    factor, hop = 2 ** (semitones / 12), round(_HOP * rate)
    spectra = np.pad(stft(samples, fft=4 * hop, hop=hop), ((0, 1), (0, 0)))
    sizes, angles = np.abs(spectra), np.angle(spectra)
    places = np.arange(0, len(spectra) - 1, 1 / factor)
    before = np.minimum(places.astype(np.intp), len(spectra) - 2)
    blend = (places - before)[:, None].astype(np.float32)
    turns = angles[before + 1] - angles[before]
    # Each bin keeps its phase relative to the nearest peak, or a harmonic's bins would cancel each other.
    peaks = _nearest_peaks(sizes[before])
    phases, running = np.empty_like(turns), angles[0]
    for frame, (peak, own) in enumerate(zip(peaks, angles[before], strict=True)):
        phases[frame] = running[peak] + own - own[peak]
        running = (phases[frame] + turns[frame]) % (2 * np.pi)
    stretched = (sizes[before] * (1 - blend) + sizes[before + 1] * blend) * np.exp(1j * phases)
    shifted = change_speed(istft(stretched, round(len(samples) * factor)), rate, random, factor=factor)
    return np.pad(shifted, (0, max(len(samples) - len(shifted), 0)))[: len(samples)]


def _nearest_peaks(sizes: Floats) -> NDArray[np.intp]:
    """For each frame and bin, the bin of the closest local maximum."""
    bins, edged = np.arange(sizes.shape[1]), np.pad(sizes, ((0, 0), (1, 1)))
    is_peak = (sizes >= edged[:, :-2]) & (sizes >= edged[:, 2:])
    below = np.maximum.accumulate(np.where(is_peak, bins, -len(bins)), axis=1)
    above = np.minimum.accumulate(np.where(is_peak, bins, 2 * len(bins))[:, ::-1], axis=1)[:, ::-1]
    return np.where(bins - below <= above - bins, below, above)


def change_speed(samples: Floats, rate: int, _: np.random.Generator, *, factor: float) -> Floats:
    """As a tape would: the pitch moves too."""
    changed: Floats = soxr.resample(samples, rate * factor, rate)
    return changed


def add_noise(samples: Floats, _: int, random: np.random.Generator, *, snr: float) -> Floats:
    noise = random.standard_normal(len(samples), np.float32)
    return samples + noise * np.float32(samples.std() * 10 ** (-snr / 20))
