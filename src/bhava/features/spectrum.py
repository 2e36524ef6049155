"""Short-time spectra and mel bands."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bhava.audio.samples import Floats

Taper = Literal["hann", "hamming"]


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


def mel_power(spectra: NDArray[np.complex64], *, rate: int, bands: int) -> Floats:
    """(frames, bands) of power."""
    bins, weights, starts = _sparse_filters(rate, 2 * (spectra.shape[1] - 1), bands)
    power = np.square(spectra.real) + np.square(spectra.imag)
    # Not a matrix product: most weights are zero, and BLAS would start threads that fight the scoring ones.
    summed: Floats = np.add.reduceat(power.take(bins, axis=1) * weights, starts, axis=1)
    return summed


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
