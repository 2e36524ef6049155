"""The 180 values that classical models hear."""

import numpy as np

from bhava.audio.samples import Floats
from bhava.features.cycles import voice_quality
from bhava.features.pitch import STEP, pitch
from bhava.features.spectrum import cepstra, decibels, deltas, mel_power, stft

_COEFFICIENTS, _BANDS = 40, 80
_FRAME, _FFT = 0.025, 0.032  # seconds
_ROLLOFF = 0.85

# What follows the means of the cepstra and of both their slopes, and the cepstra's deviations.
NAMES = (
    "pitch", "pitch_deviation", "pitch_range", "pitch_movement", "voiced",
    "jitter", "shimmer", "hnr",
    "energy", "energy_deviation", "energy_peak", "energy_movement",
    "centroid", "centroid_deviation", "bandwidth", "bandwidth_deviation",
    "rolloff", "rolloff_deviation", "flatness", "flatness_deviation",
)  # fmt: skip


def acoustic_vector(samples: Floats, rate: int) -> Floats:
    """Measures of a voice are 0 where none sounds."""
    fft, hop, frame = 2 * round(_FFT * rate / 2), round(STEP * rate), round(_FRAME * rate)
    spectra = stft(samples, fft=fft, hop=hop, window=frame, taper="hamming")
    static = cepstra(decibels(mel_power(spectra, rate=rate, bands=_BANDS)), _COEFFICIENTS)
    slopes, sizes, track = deltas(static), np.abs(spectra), pitch(samples, rate)
    parts = [
        *(values.mean(axis=0) for values in (static, slopes, deltas(slopes))),
        static.std(axis=0),
        _pitch(track),
        voice_quality(samples, rate, track) or (0.0, 0.0, 0.0),
        _energy(sizes),
        *((values.mean(), values.std()) for values in _shape(sizes, np.fft.rfftfreq(fft, 1 / rate))),
    ]
    return np.concatenate(parts).astype(np.float32)


def _pitch(track: Floats) -> tuple[float, ...]:
    """In semitones above 1 Hz."""
    tones = 12 * np.log2(track)
    voiced, moves = tones[np.isfinite(tones)], np.abs(np.diff(tones))
    if not np.isfinite(moves).any():
        return (0.0,) * 5
    low, high = np.quantile(voiced, [0.1, 0.9])
    return voiced.mean(), voiced.std(), float(high - low), float(np.nanmean(moves)), len(voiced) / len(track)


def _energy(sizes: Floats) -> tuple[float, ...]:
    levels = decibels(np.square(sizes).mean(axis=1))
    return levels.mean(), levels.std(), levels.max(), np.abs(np.diff(levels, prepend=levels[0])).mean()


def _shape(sizes: Floats, hertz: Floats) -> tuple[Floats, ...]:
    """Each frame's centroid, bandwidth, roll-off and flatness, as librosa defines them."""
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-20)
    centroid = (shares * hertz).sum(axis=1)
    bandwidth = np.sqrt((shares * np.square(hertz - centroid[:, None])).sum(axis=1))
    rolloff = hertz[(shares.cumsum(axis=1) >= _ROLLOFF).argmax(axis=1)]
    power = np.maximum(np.square(sizes), 1e-10)
    return centroid, bandwidth, rolloff, np.exp(np.log(power).mean(axis=1)) / power.mean(axis=1)
