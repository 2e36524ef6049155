"""Voice quality, from how each cycle of the vocal folds differs from the next."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.features.pitch import LOWEST, STEP, refine_peaks, unit_peak

_HOP = round(STEP * SPEECH_RATE)
_LONGEST = int(SPEECH_RATE / LOWEST) + 8  # samples of a cycle
_FFT = 432  # holds the longest cycle and the search around it
_REACH = 0.2  # how far, in periods, the next cycle may lie from where the pitch says
_FEWEST = 10  # cycles
_BATCH = 1024
# Larger steps are onsets and slips of the tracker. Praat's voice report leaves out the same ones.
_PERIOD_STEP, _AMPLITUDE_STEP = 1.3, 1.6


def voice_quality(samples: Floats, rate: int, track: Floats) -> tuple[float, float, float] | None:
    """Local jitter and shimmer as fractions, and the harmonics-to-noise ratio in dB. `track` is `pitch`'s."""
    if np.isfinite(track).sum() < 5:
        return None
    signal = soxr.resample(unit_peak(samples), rate, SPEECH_RATE)
    centres, expected = _cycles(signal, track)
    if len(centres) < _FEWEST:
        return None
    padded = np.pad(signal, (_FFT, 2 * _FFT))
    batches = [
        _match_next(padded, centres[at : at + _BATCH] + _FFT, expected[at : at + _BATCH])
        for at in range(0, len(centres), _BATCH)
    ]
    periods, likeness, growth = map(np.concatenate, zip(*batches, strict=True))
    alike = likeness > 0.3
    paired = alike[1:] & alike[:-1] & (np.diff(centres) < 1.5 * periods[:-1])
    paired &= np.abs(np.diff(np.log(periods))) < np.log(_PERIOD_STEP)
    growth = growth[alike & (growth < _AMPLITUDE_STEP) & (growth > 1 / _AMPLITUDE_STEP)]
    if min(paired.sum(), len(growth)) < _FEWEST:
        return None
    jitter = np.abs(np.diff(periods))[paired].mean() / periods[alike].mean()
    shimmer = (2 * np.abs(growth - 1) / (growth + 1)).mean()
    harmonic = likeness[alike].clip(max=0.9999)
    ratio = np.average(10 * np.log10(harmonic / (1 - harmonic)), weights=periods[alike])
    return float(jitter), float(shimmer), float(ratio)


def _cycles(signal: Floats, track: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The middle of each voiced cycle's energy, and its length by the pitch, in samples.

    Counting off periods gives the cycles but not their phase. A window that straddled two pulses would
    average their periods and hide jitter, so each is moved to where the energy of its neighbours gathers.
    """
    voiced = np.isfinite(track)
    frames = np.arange(len(track))
    hertz = np.interp(frames, frames[voiced], track[voiced])
    time = np.arange(len(signal), dtype=np.float64)
    phase = np.cumsum(np.interp(time, frames * _HOP, hertz / SPEECH_RATE))
    cycle = phase.astype(np.intp)
    angle, energy = (2 * np.pi * (phase - cycle)).astype(np.float32), np.square(signal)
    pull = np.bincount(cycle, energy * np.cos(angle)) + 1j * np.bincount(cycle, energy * np.sin(angle))
    pull = np.pad(pull, 1)
    offsets = np.unwrap(np.angle(pull[:-2] + pull[1:-1] + pull[2:])) / (2 * np.pi)
    # The offsets may drift by whole cycles, so the centres are found anew rather than one to a count.
    counted = np.arange(len(offsets)) + 0.5
    pulse = counted - offsets
    centres = np.interp(np.interp(np.arange(np.ceil(pulse[0]), pulse[-1]), pulse, counted), phase, time)
    frame = np.minimum(np.rint(centres / _HOP).astype(np.intp), len(track) - 1)
    periods = SPEECH_RATE / hertz[frame]
    following = np.minimum(np.rint((centres + periods) / _HOP).astype(np.intp), len(track) - 1)
    kept = voiced[frame] & voiced[following]
    return np.rint(centres[kept]).astype(np.intp), np.rint(periods[kept]).astype(np.intp)


def _match_next(
    signal: Floats, centres: NDArray[np.intp], expected: NDArray[np.intp]
) -> tuple[Floats, Floats, Floats]:
    """For each cycle: the delay at which it best repeats, that correlation, and the ratio of amplitudes."""
    reach = np.ceil(_REACH * expected).astype(np.intp)
    starts, windows = centres - expected // 2, sliding_window_view(signal, _FFT)
    cycle = windows[starts, :_LONGEST] * (np.arange(_LONGEST) < expected[:, None])
    later = windows[starts + expected - reach]
    lags = np.arange(2 * reach.max() + 1)
    products = np.fft.irfft(np.fft.rfft(later) * np.fft.rfft(cycle, _FFT).conj(), _FFT)[:, : len(lags)]
    running = np.pad(np.cumsum(np.square(later), axis=1), ((0, 0), (1, 0)))
    energies = np.take_along_axis(running, lags + expected[:, None], axis=1) - running[:, : len(lags)]
    sizes = np.sqrt(np.maximum(energies, 1e-12))
    own = np.sqrt(np.maximum(np.square(cycle).sum(axis=1), 1e-12))
    curves = products / (sizes * own[:, None])
    best = np.where((lags > 0) & (lags < 2 * reach[:, None]), curves, -2).argmax(axis=1)[:, None]
    lag, likeness = refine_peaks(curves, best)
    periods = (expected - reach + lag[:, 0]).astype(np.float32)
    return periods, likeness[:, 0], np.take_along_axis(sizes, best, axis=1)[:, 0] / own
