"""How much each 32 ms of a stream sounds like speech."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bhava.audio import silero
from bhava.audio.channels import mix
from bhava.audio.resample import Resampler
from bhava.audio.samples import SPEECH_RATE, Floats

FRAME_SECONDS = silero.FRAME / SPEECH_RATE

# The detector hears each frame scaled by the loudest one near it, so a recording's gain changes nothing.
_BEHIND, _AHEAD = 48, 6  # frames
_LEVEL = 0.2
_SILENT, _FAINT = 1e-9, 0.01

_UNLIKELY, _POSSIBLE = -3.0, -2.2  # log-odds of speech
# Speech is surest where it is loudest. A loud frame that is only doubtful is a bark or a horn.
_LOUDNESS_COST = 5.0
_BRIGHT_BONUS = 0.3  # fewer animals pass for speech in the bright hearing than in the lowered one
_ENOUGH, _FADING = 26.0, 0.97  # a fifth of a second of clear speech is enough


class Frame(NamedTuple):
    speech: bool  # it may be speech; whether it is depends on the evidence around it
    weight: float  # as evidence
    level: float  # RMS


class Evidence:
    """Frames' weights, added up and fading within about a second. True once it has been enough."""

    def __init__(self, *, settled: bool = False) -> None:
        self._now, self._peak = 0.0, _ENOUGH * settled

    def add(self, frame: Frame) -> None:
        self._now = _FADING * self._now + frame.weight
        self._peak = max(self._peak, self._now)

    def __bool__(self) -> bool:
        return self._peak >= _ENOUGH

    @property
    def doubtful(self) -> bool:
        """There was some, though too little."""
        return _ENOUGH / 5 <= self._peak < _ENOUGH


class Detector:
    """Takes blocks of any size, and answers for each frame 0.2 s after it."""

    def __init__(self, rate: int, channels: int) -> None:
        self._resampler = Resampler(rate, SPEECH_RATE, channels)
        self._rest = np.empty((0, channels), np.float32)
        self._waiting = np.zeros(silero.CONTEXT, np.float32)
        self._levels = np.zeros(_BEHIND, np.float32)
        self._state = silero.START

    def push(self, block: Floats, *, last: bool = False) -> list[Frame]:
        """The frames that can now be judged."""
        frames = self._whole_frames(self._resampler.push(block, last=last), last)
        self._waiting = np.concatenate([self._waiting, frames.ravel()])
        levels = np.concatenate([self._levels, frames.std(axis=1), np.zeros(_AHEAD * last, np.float32)])
        ready = max(len(levels) - _BEHIND - _AHEAD, 0)
        self._levels = levels[ready:]
        if not ready:
            return []
        loudest = sliding_window_view(levels, _BEHIND + 1 + _AHEAD).max(axis=1) + _SILENT
        heard = sliding_window_view(self._waiting, silero.CONTEXT + silero.FRAME)[:: silero.FRAME][:ready]
        heard = (heard - heard.mean(axis=1, keepdims=True)) * (_LEVEL / loudest[:, None])
        self._waiting = self._waiting[ready * silero.FRAME :]
        odds, self._state = _network().run(heard, self._state)
        return _judge(odds, levels[_BEHIND : _BEHIND + ready], loudest)

    def _whole_frames(self, block: Floats, last: bool) -> Floats:
        block = np.concatenate([self._rest, block])
        if last and len(block) % silero.FRAME:
            block = np.pad(block, ((0, -len(block) % silero.FRAME), (0, 0)), "edge")
        whole = len(block) - len(block) % silero.FRAME
        self._rest = block[whole:]
        return mix(block[:whole].reshape(-1, silero.FRAME, block.shape[1]))


def _judge(odds: Floats, levels: Floats, loudest: Floats) -> list[Frame]:
    loudness = levels / loudest
    # The network is slow to notice that speech has ended, so a faint frame never counts.
    speech = (odds.max(axis=1) > _POSSIBLE) & (loudness > _FAINT)
    signs = np.maximum(odds - _UNLIKELY, 0)
    weights = speech * (signs.max(axis=1) + _BRIGHT_BONUS * signs[:, 0] - _LOUDNESS_COST * loudness)
    return list(map(Frame, speech.tolist(), weights.tolist(), levels.tolist()))


@cache
def _network() -> silero.Network:
    """Silero takes many shouts, screams and whispers for noise, so it hears each spectrum in two ways.

    One is brightened, which takes away rumble. The other is moved down by 1.7 times and blurred.
    """
    bins = np.arange(silero.BINS)
    bright = np.diag(np.minimum(0.3 + bins / 16, 4))
    lowered = np.exp(-0.5 * ((bins[:, None] - 1.7 * bins) / 0.8) ** 2)
    lowered[lowered < 1e-6] = 0  # subnormal weights are slow
    lowered *= (1.7 * bins <= bins[-1]) / (lowered.sum(axis=0) + _SILENT)
    return silero.Network(np.array([bright, lowered], np.float32))
