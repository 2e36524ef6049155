"""Finding, from their timestamps, where audio is missing between decoded frames."""

from collections import deque
from collections.abc import Iterable, Iterator

import av

Placed = tuple[av.AudioFrame, float]  # a frame, and the seconds of silence before it

_JITTER = 0.06  # seconds; timestamps are often rounded or late by less
_LONGEST = 3600.0  # seconds; a longer jump is a new clock, not a pause
_WITNESSES = 48  # frames that must keep to a jump, or it was one damaged timestamp


class Gaps:
    """Follows a track's clock from `start`, when the file begins. `missing` adds up the gaps inside it.

    A format that is not `timed` has only FFmpeg's guesses for timestamps, which a change of rate spoils.
    """

    def __init__(self, start: float, *, timed: bool) -> None:
        self._clock, self._timed = start, timed
        self._begun = False
        self._jitter = _JITTER
        self.missing = 0.0

    def before_each(self, frames: Iterable[av.AudioFrame | None]) -> Iterator[Placed]:
        """Each frame with its gap. None stands for a lost packet."""
        return self._by_timestamps(frames) if self._timed else _by_counting(frames)

    def _by_timestamps(self, frames: Iterable[av.AudioFrame | None]) -> Iterator[Placed]:
        ahead: deque[av.AudioFrame] = deque()
        for frame in frames:
            if frame is None:
                self._jitter = 0.0  # now the shortest gap is real too
                continue
            ahead.append(frame)
            if len(ahead) > _WITNESSES:
                yield self._next(ahead)
        while ahead:
            yield self._next(ahead)

    def _next(self, ahead: deque[av.AudioFrame]) -> Placed:
        jump, gap = _lateness(ahead[0], self._clock), 0.0
        if jump > self._jitter or jump < -1.0:
            lasting = _lateness(ahead[-1], self._clock + sum(map(_seconds, ahead)) - _seconds(ahead[-1]))
            # Files joined end to end start their clocks again, and jump back.
            if (lasting > jump - _JITTER) if jump > 0 else (lasting < -1.0):
                self._clock += jump
                gap = jump if 0 < jump <= _LONGEST else 0.0
        if self._begun and gap > _JITTER:  # a video's sound may start late
            self.missing += gap
        self._clock += _seconds(ahead[0])
        self._begun = True
        return ahead.popleft(), gap


def _by_counting(frames: Iterable[av.AudioFrame | None]) -> Iterator[Placed]:
    lost = 0
    for frame in frames:
        if frame is None:
            lost += 1
        else:
            yield frame, lost * _seconds(frame)
            lost = 0


def _lateness(frame: av.AudioFrame, clock: float) -> float:
    return 0.0 if frame.pts is None or frame.time is None else frame.time - clock


def _seconds(frame: av.AudioFrame) -> float:
    return frame.samples / max(frame.sample_rate, 1)
