"""Cutting a stream into pieces of a few seconds. Files, live audio and training all go through here."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bhava.audio.channels import mix
from bhava.audio.detect import FRAME_SECONDS, Detector
from bhava.audio.samples import Floats

LONGEST = 4.5  # seconds; pooled statistics drift once a piece is much longer than the training clips
SHORTEST = 0.1

# Speech begins at one probability and goes on at a lower one. It counts once enough frames were sure.
_BEGIN, _GO_ON, _SURE = 0.25, 0.12, 0.5
_SURE_FRAMES = 3
_LEAD, _TAIL = 3, 1  # frames kept around the speech
_PAUSE = 14  # frames; with the detector's own delay this is all the look-ahead there is: 0.67 s


@dataclass(frozen=True, slots=True)
class Piece:
    """Mono audio to be scored as one, with its place in the recording."""

    start: float
    end: float
    samples: Floats
    channel: int | None = None
    speaker: str | None = None


class Cutter(ABC):
    """Holds only the audio that a later piece may need."""

    def __init__(self, rate: int, channels: int) -> None:
        self._rate = rate
        self._held = np.empty((0, channels), np.float32)
        self._dropped = 0

    def push(self, block: Floats, *, last: bool = False) -> list[Piece]:
        """The pieces that this block finishes. They do not depend on how the stream was cut into blocks."""
        self._held = np.concatenate([self._held, block])
        pieces = [piece for span in self._advance(block, last) if (piece := self._piece(*span))]
        surplus = max(self._needed_from() - self._dropped, 0)
        self._held, self._dropped = self._held[surplus:], self._dropped + surplus
        return pieces

    @abstractmethod
    def unfinished(self) -> Piece | None:
        """The piece under way, as far as it has been heard."""

    @abstractmethod
    def _advance(self, block: Floats, last: bool) -> list[tuple[int, int]]:
        """The spans, in samples, that are now final."""

    @abstractmethod
    def _needed_from(self) -> int: ...

    @property
    def _heard(self) -> int:
        return self._dropped + len(self._held)

    def _sample(self, frame: int) -> int:
        return round(frame * FRAME_SECONDS * self._rate)

    def _piece(self, start: int, end: int) -> Piece | None:
        end = min(end, self._heard)
        samples = mix(self._held[start - self._dropped : end - self._dropped])
        if end - start < SHORTEST * self._rate or samples.min() == samples.max():
            return None
        return Piece(start / self._rate, end / self._rate, samples)


class SpeechCutter(Cutter):
    """Finds the speech and cuts it at pauses. The longer a piece is, the shorter the pause that ends it."""

    def __init__(self, rate: int, channels: int, longest: float = LONGEST) -> None:
        super().__init__(rate, channels)
        self._detector = Detector(rate, channels)
        self._longest = int(longest / FRAME_SECONDS)
        self._levels: deque[float] = deque(maxlen=min(_PAUSE, self._longest // 2))
        self._now = 0  # all of these count frames
        self._start: int | None = None
        self._spoken_until = 0
        self._sure = 0
        self._cut_at = 0

    def unfinished(self) -> Piece | None:
        if self._start is None or self._sure < _SURE_FRAMES:
            return None
        return self._piece(self._sample(self._start), self._sample(self._spoken_until))

    def _advance(self, block: Floats, last: bool) -> list[tuple[int, int]]:
        probabilities, levels = self._detector.push(block, last=last)
        spans = [self._step(*frame) for frame in zip(probabilities.tolist(), levels.tolist(), strict=True)]
        if last:
            spans.append(self._close(self._spoken_until + _TAIL))
        return [span for span in spans if span]

    def _step(self, probability: float, level: float) -> tuple[int, int] | None:
        self._now += 1
        self._levels.append(level)
        if self._start is None:
            if probability < _BEGIN:
                return None
            self._start = max(self._now - 1 - _LEAD, self._cut_at)
        if probability >= _GO_ON:
            self._spoken_until = self._now
        self._sure += probability >= _SURE
        pause, length = self._now - self._spoken_until, self._now - self._start
        spoken = (length - pause) * FRAME_SECONDS
        full = length >= self._longest
        if pause >= (_PAUSE if spoken < 2.0 else 7 if spoken < 3.0 else 2) or (full and pause):
            return self._close(self._spoken_until + _TAIL)
        return self._cut_in_speech() if full else None

    def _cut_in_speech(self) -> tuple[int, int] | None:
        """With no pause in sight, cut at the quietest recent frame that leaves the next piece enough."""
        recent = list(self._levels)
        cut = self._now - len(recent) + int(np.argmin(recent[: max(len(recent) - 4, 1)]))
        span = self._close(cut)
        self._start, self._sure = cut, _SURE_FRAMES if span else 0
        return span

    def _close(self, end: int) -> tuple[int, int] | None:
        start, sure = self._start, self._sure
        self._start, self._sure = None, 0
        if start is None or sure < _SURE_FRAMES:
            return None
        self._cut_at = end
        return self._sample(start), self._sample(end)

    def _needed_from(self) -> int:
        return self._sample(self._now - _LEAD if self._start is None else self._start)


class WindowCutter(Cutter):
    """Covers all the audio with windows, evening out the last two. `detect` drops those without speech."""

    def __init__(self, rate: int, channels: int, longest: float = LONGEST, *, detect: bool = False) -> None:
        super().__init__(rate, channels)
        self._size = round(longest * rate)
        self._start = 0
        self._detector = Detector(rate, channels) if detect else None
        self._frames = 0
        self._sure: list[int] = []  # where, in samples, the detector was sure of speech

    def unfinished(self) -> Piece | None:
        start = max(self._start, self._heard - self._size)
        return self._piece(start, self._heard) if self._has_speech(start, self._heard) else None

    def _advance(self, block: Floats, last: bool) -> list[tuple[int, int]]:
        if self._detector:
            probabilities, _ = self._detector.push(block, last=last)
            self._sure = [at for at in self._sure if at >= self._start]
            self._sure += [
                self._sample(self._frames + at) for at in np.flatnonzero(probabilities >= _SURE).tolist()
            ]
            self._frames += len(probabilities)
        edges = [self._start]
        while self._heard - edges[-1] > 2 * self._size:
            edges.append(edges[-1] + self._size)
        if last:
            start, rest = edges[-1], self._heard - edges[-1]
            parts = math.ceil(rest / self._size)
            edges += [start + rest * part // parts for part in range(1, parts + 1)]
        self._start = edges[-1]
        return [span for span in pairwise(edges) if self._has_speech(*span)]

    def _has_speech(self, start: int, end: int) -> bool:
        return not self._detector or sum(start <= at < end for at in self._sure) >= _SURE_FRAMES

    def _needed_from(self) -> int:
        return self._start
