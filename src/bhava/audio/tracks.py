"""Sending each channel, or each speaker's turn, to a cutter of its own."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bhava.audio.samples import Floats
from bhava.audio.segment import Cutter, Piece

MakeCutter = Callable[[int], Cutter]  # from a number of channels


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of a recording, in seconds, and who speaks in it."""

    start: float = 0.0
    end: float = math.inf
    speaker: str | None = None


@dataclass(slots=True)
class _Track:
    turn: Turn
    channel: int | None
    cutter: Cutter

    def place(self, piece: Piece) -> Piece:
        start, end = piece.start + self.turn.start, piece.end + self.turn.start
        return replace(piece, start=start, end=end, channel=self.channel, speaker=self.turn.speaker)


class Tracks:
    """Takes a recording's blocks in order, and gives its pieces in the recording's own time."""

    def __init__(
        self,
        make_cutter: MakeCutter,
        rate: int,
        turns: Sequence[Turn] = (Turn(),),
        *,
        per_channel: bool = False,
    ) -> None:
        self._make_cutter, self._rate, self._per_channel = make_cutter, rate, per_channel
        self._coming = deque(sorted(turns, key=lambda turn: turn.start))
        self._open: list[_Track] = []
        self._heard = 0
        self._channels = 1

    def cut(self, blocks: Iterable[Floats]) -> Iterator[Piece]:
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()

    def push(self, block: Floats, *, last: bool = False) -> list[Piece]:
        begin, self._channels = self._heard, block.shape[1]
        self._heard += len(block)
        while self._coming and self._coming[0].start * self._rate < self._heard:
            self._begin(self._coming.popleft())
        pieces: list[Piece] = []
        still_open = []
        for track in self._open:
            start, end = (
                round(min(at * self._rate, self._heard + 1)) for at in (track.turn.start, track.turn.end)
            )
            part = block[max(start - begin, 0) : end - begin]
            part = part if track.channel is None else part[:, track.channel, None]
            over = last or end <= self._heard
            pieces += map(track.place, track.cutter.push(part, last=over))
            if not over:
                still_open.append(track)
        self._open = still_open
        return pieces

    def finish(self) -> list[Piece]:
        return self.push(np.empty((0, self._channels), np.float32), last=True)

    def unfinished(self) -> list[Piece]:
        return [track.place(piece) for track in self._open if (piece := track.cutter.unfinished())]

    def _begin(self, turn: Turn) -> None:
        if self._per_channel:
            self._open += [_Track(turn, channel, self._make_cutter(1)) for channel in range(self._channels)]
        else:
            self._open.append(_Track(turn, None, self._make_cutter(self._channels)))
