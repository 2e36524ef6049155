"""Short-time spectra, mel bands, cepstra and the spectral gate."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bhava.audio.samples import Floats

Taper = Literal["hann", "hamming"]

_GATE_SECONDS = 0.032
_GATE_MARGIN, _GATE_FLOOR = 3.0, 0.1  # times the background's power; the least that is let through


def stft(
    samples: Floats,
    *,
    fft: int,
    hop: int,
    window: int | None = None,
    taper: Taper = "hann",
    edges: Literal["constant", "reflect"] = "constant",
) -> NDArray[np.complex64]:
    """(frames, fft // 2 + 1), with frame `i` centred on sample `i * hop`."""
    frames = sliding_window_view(np.pad(samples, fft // 2, edges), fft)[::hop]
    return np.fft.rfft(frames * taper_window(taper, window or fft, fft)).astype(np.complex64, copy=False)


def istft(spectra: NDArray[np.complex64], length: int) -> Floats:
    """The inverse of `stft` with a Hann window and a hop of a quarter of `fft`."""
    fft = 2 * (spectra.shape[1] - 1)
    window = taper_window("hann", fft, fft)
    quarters = (np.fft.irfft(spectra) * window).reshape(len(spectra), 4, -1)
    summed, weights = np.zeros((2, len(spectra) + 3, fft // 4), np.float32)
    for at, part in enumerate(np.square(window).reshape(4, -1)):
        summed[at : at + len(spectra)] += quarters[:, at]
        weights[at : at + len(spectra)] += part
    samples: Floats = (summed / np.maximum(weights, 1e-8)).ravel()[fft // 2 : fft // 2 + length]
    return samples


def spectral_gate(samples: Floats, rate: int) -> Floats:
    """Turn down, by up to 20 dB, what does not stand above the spectrum of the quietest tenth."""
    hop = round(_GATE_SECONDS * rate / 4)
    spectra = stft(samples, fft=4 * hop, hop=hop)
    power = np.square(spectra.real) + np.square(spectra.imag)
    quietest = np.argsort(power.sum(axis=1))[: len(power) // 10 + 1]
    # Smoothed over time and frequency: single bins that open by chance would ring.
    near = np.pad(power, 1, "edge")
    near = near[:-2] + near[1:-1] + near[2:]
    near = (near[:, :-2] + near[:, 1:-1] + near[:, 2:]) / 9
    opening = 1 - _GATE_MARGIN * near[quietest].mean(axis=0) / np.maximum(near, 1e-30)
    return istft(spectra * np.maximum(opening, _GATE_FLOOR), len(samples))


def mel_power(spectra: NDArray[np.complex64], *, rate: int, bands: int) -> Floats:
    """(frames, bands) of power."""
    bins, weights, starts = _sparse_filters(rate, 2 * (spectra.shape[1] - 1), bands)
    power = np.square(spectra.real) + np.square(spectra.imag)
    # Not a matrix product: most weights are zero, and BLAS would start threads that fight the scoring ones.
    summed: Floats = np.add.reduceat(power.take(bins, axis=1) * weights, starts, axis=1)
    return summed


def decibels(power: Floats) -> Floats:
    """No lower than 80 dB below the peak."""
    levels = 10 * np.log10(np.maximum(power, 1e-10))
    floored: Floats = np.maximum(levels, levels.max() - 80)
    return floored


def cepstra(levels: Floats, count: int) -> Floats:
    """The first `count` values of each frame's orthonormal cosine transform."""
    values: Floats = np.einsum("fb,cb->fc", levels, _cosines(count, levels.shape[1]))  # without BLAS
    return values


def deltas(values: Floats, reach: int = 2) -> Floats:
    """Each column's slope, by regression over `reach` frames on either side. The edge frames repeat."""
    padded, steps = np.pad(values, ((reach, reach), (0, 0)), "edge"), range(-reach, reach + 1)
    weighted = np.sum([step * padded[reach + step :][: len(values)] for step in steps], axis=0)
    slopes: Floats = weighted / sum(step**2 for step in steps)
    return slopes


@cache
def _cosines(count: int, bands: int) -> Floats:
    basis = np.cos(np.pi / bands * np.outer(np.arange(count), np.arange(bands) + 0.5))
    scaled: Floats = (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)
    return scaled


@cache
def taper_window(taper: Taper, length: int, fft: int) -> Floats:
    """A periodic window, centred in `fft` samples."""
    window = (np.hanning if taper == "hann" else np.hamming)(length + 1)[:-1]
    before = (fft - length) // 2
    return np.pad(window, (before, fft - length - before)).astype(np.float32)


@cache
def mel_filters(rate: int, fft: int, bands: int) -> Floats:
    """(bands, fft // 2 + 1) triangles of equal area on Slaney's mel scale, as librosa and Whisper use."""
    step = np.log(6.4) / 27  # the scale is linear up to 1 kHz, which is 15 mel, and logarithmic above
    top = 15 + np.log(rate / 2000) / step if rate > 2000 else rate / 2 * 0.015
    mels = np.linspace(0, top, bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))[:, None]
    hertz = np.fft.rfftfreq(fft, 1 / rate)
    rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    filters: Floats = (np.minimum(rising, falling).clip(0) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)
    return filters


@cache
def _sparse_filters(rate: int, fft: int, bands: int) -> tuple[NDArray[np.intp], Floats, NDArray[np.intp]]:
    filters = mel_filters(rate, fft, bands)
    used = filters > 0
    used[~used.any(axis=1), 0] = True  # reduceat needs one term in each band
    band, bins = np.nonzero(used)
    return bins, filters[used], np.searchsorted(band, np.arange(bands))
