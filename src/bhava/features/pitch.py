"""Pitch by autocorrelation and a best path through its peaks (Boersma, 1993)."""

from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bhava.audio.samples import Floats
from bhava.features.spectrum import taper_window

STEP = 0.01  # seconds a frame
LOWEST, HIGHEST = 60.0, 700.0  # Hz

_RATE = 8_000  # the harmonics that carry pitch lie well below 4 kHz
_HOP, _WINDOW, _FFT = 80, 400, 540  # a window holds three of the longest periods
_FINER = 2  # lags to a sample: at 8 kHz the peaks of a high voice are too sharp for a parabola
_LAGS = int(_FINER * _RATE / LOWEST) + 2
_CANDIDATES = 4
_BATCH = 512  # frames transformed at once, so that a long input needs little memory

# Boersma's settings. A voiced frame must beat _VOICING; the costs are for an octave and for one switch.
_VOICING, _SILENCE = 0.45, 0.03
_LOW_COST, _JUMP_COST, _SWITCH_COST = 0.01, 0.35, 0.14


def pitch(samples: Floats, rate: int) -> Floats:
    """Hz in each 10 ms, or NaN where no voice sounds. Frame `i` is centred on `i * STEP` seconds."""
    count = int(len(samples) / rate / STEP + 1e-9) + 1
    if not len(samples) or samples.min() == samples.max():
        return np.full(count, np.nan, np.float32)
    signal = soxr.resample(unit_peak(samples), rate, _RATE)
    frames = sliding_window_view(np.pad(signal, (_WINDOW // 2, _WINDOW)), _WINDOW)[::_HOP][:count]
    batches = [_candidates(frames[start : start + _BATCH]) for start in range(0, count, _BATCH)]
    hertz, strengths = map(np.concatenate, zip(*batches, strict=True))
    track: Floats = hertz[np.arange(count), _best_path(hertz, strengths)]
    return track


def unit_peak(samples: Floats) -> Floats:
    """The samples without their offset and gain."""
    centred: Floats = samples - samples.mean()
    return centred / np.float32(max(np.abs(centred).max(), 1e-20))


def refine_peaks(curves: Floats, at: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The place and height of the parabola through each row's peaks `at` and their neighbours."""
    before, peak, after = (np.take_along_axis(curves, at + side, axis=1) for side in (-1, 0, 1))
    offset = ((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-9)).clip(-0.5, 0.5)
    return (at + offset).astype(np.float32), peak + (after - before) * offset / 4


def _candidates(frames: Floats) -> tuple[Floats, Floats]:
    """Each frame's possible pitches and their strengths. The first, NaN, stands for "unvoiced"."""
    frames = frames - frames.mean(axis=1, keepdims=True)
    curves = _autocorrelation(frames * taper_window("hann", _WINDOW, _WINDOW)) / _window_correlation()
    first = int(_FINER * _RATE / HIGHEST)
    inner = curves[:, first:-1]
    is_peak = (inner > curves[:, first - 1 : -2]) & (inner >= curves[:, first + 1 :])
    # Every multiple of a period is a peak of nearly the same height, so lean towards the shortest.
    ranking = np.where(is_peak, inner - 0.05 * np.log2(np.arange(first, _LAGS - 1, dtype=np.float32)), -9)
    best = np.argpartition(ranking, -_CANDIDATES, axis=1)[:, -_CANDIDATES:]
    lags, heights = refine_peaks(curves, best + first)
    hertz = _FINER * _RATE / lags
    heights = np.minimum(heights, 1 / np.maximum(heights, 1))  # above 1 is an artefact of the window
    voiced = heights - _LOW_COST * np.log2(HIGHEST / hertz)
    voiced[~np.take_along_axis(is_peak, best, axis=1)] = -9
    loudest = np.abs(frames[:, _WINDOW // 3 : -_WINDOW // 3]).max(axis=1, keepdims=True)
    unvoiced = _VOICING + np.maximum(2 - loudest * (1 + _VOICING) / _SILENCE, 0)
    return np.hstack([np.full_like(unvoiced, np.nan), hertz]), np.hstack([unvoiced, voiced])


def _autocorrelation(frames: Floats) -> Floats:
    spectra = np.fft.rfft(frames, _FFT)
    power = (np.square(spectra.real) + np.square(spectra.imag)).astype(np.complex64)
    curves = np.fft.irfft(power, _FINER * _FFT)[:, :_LAGS]
    return (curves / np.maximum(curves[:, :1], 1e-20)).astype(np.float32, copy=False)


@cache
def _window_correlation() -> Floats:
    return _autocorrelation(taper_window("hann", _WINDOW, _WINDOW)[None])


def _best_path(hertz: Floats, strengths: Floats) -> list[int]:
    """Viterbi's search for the candidates that are strong, yet seldom jump or switch voicing."""
    octaves = np.log2(hertz)
    costs = np.nan_to_num(_JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None]), nan=_SWITCH_COST)
    costs[:, 0, 0] = 0
    gains = (strengths[1:, :, None] - costs).astype(np.float64)  # (frame, to, from)
    totals = strengths[0].astype(np.float64)
    for gain in gains:
        gain += totals
        totals = gain.max(axis=1)
    path = [int(totals.argmax())]
    for origins in gains.argmax(axis=2)[::-1].tolist():
        path.append(origins[path[-1]])
    return path[::-1]
