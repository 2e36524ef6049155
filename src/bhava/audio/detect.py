"""How likely each 32 ms of a stream is to be speech."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bhava.audio import silero
from bhava.audio.channels import mix
from bhava.audio.resample import Resampler
from bhava.audio.samples import SPEECH_RATE, Floats

FRAME_SECONDS = silero.FRAME / SPEECH_RATE

# The detector hears each frame scaled by the loudest one near it, so a recording's gain changes nothing.
_BEHIND, _AHEAD = 48, 6  # frames
_LEVEL = 0.1
_SILENT = 1e-9


class Detector:
    """Takes blocks of any size, and answers for each frame 0.2 s after it."""

    def __init__(self, rate: int, channels: int) -> None:
        self._resampler = Resampler(rate, SPEECH_RATE, channels)
        self._rest = np.empty((0, channels), np.float32)
        self._waiting = np.zeros(silero.CONTEXT, np.float32)
        self._levels = np.zeros(_BEHIND, np.float32)
        self._state = silero.START

    def push(self, block: Floats, *, last: bool = False) -> tuple[Floats, Floats]:
        """The speech probability and the RMS level of each frame that can now be judged."""
        frames = self._whole_frames(self._resampler.push(block, last=last), last)
        self._waiting = np.concatenate([self._waiting, frames.ravel()])
        levels = np.concatenate([self._levels, frames.std(axis=1), np.zeros(_AHEAD * last, np.float32)])
        ready = max(len(levels) - _BEHIND - _AHEAD, 0)
        self._levels = levels[ready:]
        if not ready:
            return levels[:0], levels[:0]
        gains = _LEVEL / np.maximum(sliding_window_view(levels, _BEHIND + 1 + _AHEAD).max(axis=1), _SILENT)
        heard = sliding_window_view(self._waiting, silero.CONTEXT + silero.FRAME)[:: silero.FRAME][:ready]
        heard = (heard - heard.mean(axis=1, keepdims=True)) * gains[:, None]
        self._waiting = self._waiting[ready * silero.FRAME :]
        probabilities, self._state = silero.speech_probabilities(heard, self._state)
        return probabilities, levels[_BEHIND : _BEHIND + ready]

    def _whole_frames(self, block: Floats, last: bool) -> Floats:
        block = np.concatenate([self._rest, block])
        if last and len(block) % silero.FRAME:
            block = np.pad(block, ((0, -len(block) % silero.FRAME), (0, 0)), "edge")
        whole = len(block) - len(block) % silero.FRAME
        self._rest = block[whole:]
        return mix(block[:whole].reshape(-1, silero.FRAME, block.shape[1]))
