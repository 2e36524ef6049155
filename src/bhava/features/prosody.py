"""How a stretch of speech sounds: its pitch, loudness, pace, pauses and voice quality."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from bhava.audio.samples import Floats
from bhava.features.cycles import voice_quality
from bhava.features.pitch import STEP, pitch, unit_peak

__all__ = ["MEASURES", "STEP", "VoiceMeasures", "measure_voice", "pitch", "pool"]

_FEWEST = 10  # voiced frames
_QUIET = 25.0  # dB below the loud frames
_PAUSE = 15  # frames; the closure of a consonant is shorter
_DIP = 2.0  # dB between two syllables


class VoiceMeasures(msgspec.Struct, frozen=True, kw_only=True):
    """None of these depends on the gain. Each is None where too little voice sounds to measure it."""

    seconds: float = 0.0  # from the first sound to the last
    pitch: float | None = None  # Hz, the median
    pitch_range: float | None = None  # semitones from the 10th to the 90th percentile
    loudness_variation: float | None = None  # dB, the standard deviation of the voiced frames
    pace: float | None = None  # syllables a second, pauses left out
    pauses: float | None = None  # the share of `seconds` in silences of 0.15 s or more
    jitter: float | None = None  # the mean change of length from one cycle to the next, as a fraction
    shimmer: float | None = None  # the same for amplitude
    hnr: float | None = None  # dB, the harmonics-to-noise ratio


MEASURES = VoiceMeasures.__struct_fields__[1:]


def measure_voice(samples: Floats, rate: int, track: Floats | None = None) -> VoiceMeasures:
    """Measure a few seconds of one voice. Pass `track` if `pitch` has already been run on them."""
    track = pitch(samples, rate) if track is None else track
    voiced = np.isfinite(track)
    if voiced.sum() < _FEWEST:
        return VoiceMeasures()
    levels = _levels(samples, rate, len(track))
    sounding = voiced | (levels > np.quantile(levels, 0.99) - _QUIET)
    gaps = np.diff(np.flatnonzero(sounding))
    span, paused = int(gaps.sum()) + 1, int((gaps[gaps > _PAUSE] - 1).sum())
    low, middle, high = np.quantile(_in_register(track[voiced]), [0.1, 0.5, 0.9]).tolist()
    jitter, shimmer, hnr = voice_quality(samples, rate, track) or (None, None, None)
    return VoiceMeasures(
        seconds=span * STEP,
        pitch=middle,
        pitch_range=float(12 * np.log2(high / low)),
        loudness_variation=float(levels[voiced].std()),
        pace=_syllables(levels, voiced) / ((span - paused) * STEP),
        pauses=paused / span,
        jitter=jitter,
        shimmer=shimmer,
        hnr=hnr,
    )


def pool(stretches: Sequence[VoiceMeasures]) -> VoiceMeasures:
    """The mean of several stretches, by their length."""
    means = {}
    for name in MEASURES:
        known = [(getattr(one, name), one.seconds) for one in stretches if getattr(one, name) is not None]
        if seconds := sum(length for _, length in known):
            means[name] = round(sum(value * length for value, length in known) / seconds, 4)
    return VoiceMeasures(seconds=round(sum(one.seconds for one in stretches), 2), **means)


def _in_register(hertz: Floats) -> Floats:
    """Without the frames far from the rest: creak, mains hum and whistling consonants all have a pitch."""
    low, high = np.quantile(hertz, [0.35, 0.65], method="nearest")
    return np.compress((hertz > 0.65 * low) & (hertz < 1.9 * high), hertz)


def _levels(samples: Floats, rate: int, count: int) -> Floats:
    """dB of each frame, over a tapered 50 ms so that a low voice's single pulses do not show."""
    frame = np.rint(np.arange(len(samples)) / (rate * STEP)).astype(np.intp)
    energy = np.bincount(frame, np.square(unit_peak(samples)), count)[:count]
    levels: Floats = 10 * np.log10(np.convolve(energy, [1, 3, 4, 3, 1], "same") + 1e-9).astype(np.float32)
    return levels


def _syllables(levels: Floats, voiced: NDArray[np.bool_]) -> int:
    """Voiced peaks of loudness with a dip on both sides (after de Jong and Wempe, 2009)."""
    floor = levels[voiced].max() - _QUIET
    count, rising, extreme = 0, True, floor
    for level in [*np.where(voiced, np.maximum(levels, floor), floor).tolist(), floor - _DIP]:
        beyond = level - extreme if rising else extreme - level
        if beyond > 0:
            extreme = level
        elif beyond < -_DIP:
            count += rising
            rising, extreme = not rising, level
    return count
