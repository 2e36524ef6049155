"""How much each 32 ms of a stream sounds like speech."""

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
# Speech rises out of quiet, where music and machines go on: steadier sound has its odds cut.
_CONTRAST, _STEADINESS_COST = 50.0, 0.6
_UNLIKELY = -3.0  # log-odds; below them a frame is no sign of speech

# Signs add up, and fade within about a second. Enough is 0.15 s of clear speech, or longer if doubtful.
ENOUGH, _FADING = 26.0, 0.97


class Detector:
    """Takes blocks of any size, and answers for each frame 0.2 s after it."""

    def __init__(self, rate: int, channels: int) -> None:
        self._resampler = Resampler(rate, SPEECH_RATE, channels)
        self._rest = np.empty((0, channels), np.float32)
        self._waiting = np.zeros(silero.CONTEXT, np.float32)
        self._levels = np.full(_BEHIND, np.nan, np.float32)  # NaN lies outside the recording
        self._state = silero.START

    def push(self, block: Floats, *, last: bool = False) -> tuple[Floats, Floats]:
        """The sign of speech (0 to about 10) and the RMS level of each frame that can now be judged."""
        frames = self._whole_frames(self._resampler.push(block, last=last), last)
        self._waiting = np.concatenate([self._waiting, frames.ravel()])
        levels = np.concatenate(
            [self._levels, frames.std(axis=1), np.full(_AHEAD * last, np.nan, np.float32)]
        )
        ready = max(len(levels) - _BEHIND - _AHEAD, 0)
        self._levels = levels[ready:]
        if not ready:
            return levels[:0], levels[:0]
        near = sliding_window_view(levels, _BEHIND + 1 + _AHEAD)
        loudest, quietest = np.fmax.reduce(near, axis=1) + _SILENT, np.fmin.reduce(near, axis=1)
        heard = sliding_window_view(self._waiting, silero.CONTEXT + silero.FRAME)[:: silero.FRAME][:ready]
        heard = (heard - heard.mean(axis=1, keepdims=True)) * (_LEVEL / loudest[:, None])
        self._waiting = self._waiting[ready * silero.FRAME :]
        odds, self._state = silero.speech_odds(heard, self._state)
        against = _STEADINESS_COST * np.log(np.maximum(_CONTRAST * quietest / loudest, 1))
        audible = near[:, _BEHIND] > _FAINT * loudest  # the network is slow to notice that speech has ended
        return audible * np.maximum(odds.max(axis=1) - against - _UNLIKELY, 0), near[:, _BEHIND]

    def _whole_frames(self, block: Floats, last: bool) -> Floats:
        block = np.concatenate([self._rest, block])
        if last and len(block) % silero.FRAME:
            block = np.pad(block, ((0, -len(block) % silero.FRAME), (0, 0)), "edge")
        whole = len(block) - len(block) % silero.FRAME
        self._rest = block[whole:]
        return mix(block[:whole].reshape(-1, silero.FRAME, block.shape[1]))


def add_sign(evidence: float, sign: float) -> float:
    """The evidence of speech, one frame later. Once it is enough, it stays so."""
    return evidence if evidence >= ENOUGH else evidence * _FADING + sign
