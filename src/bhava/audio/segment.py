"""Cutting a stream into pieces of a few seconds. Files, live audio and training all go through here."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bhava.audio.channels import mix
from bhava.audio.detect import FRAME_SECONDS, Detector, Evidence, Frame
from bhava.audio.samples import Floats

Span = tuple[int, int]  # a start and an end, in samples

LONGEST = 4.5  # seconds; pooled statistics drift once a piece is much longer than the training clips
SHORTEST = 0.1

_LEAD, _TAIL = 4, 1  # frames kept around the speech
_PAUSE = 11  # frames; with the detector's and the resampler's delays, the look-ahead is under 0.7 s
_ONE_WORD = 48  # frames; a recording this short has no time to give much evidence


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
    def _advance(self, block: Floats, last: bool) -> list[Span]:
        """The spans that are now final."""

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
        self._longest = int(longest / FRAME_SECONDS)  # all of these count frames
        self._ahead = min(_PAUSE, self._longest // 3)
        self._levels: deque[float] = deque(maxlen=2 * self._ahead)
        self._now = 0
        self._start: int | None = None
        self._spoken_until = 0
        self._cut_at = 0
        self._evidence = Evidence()
        self._doubtful: Span | None = None  # what had some evidence, but too little

    def unfinished(self) -> Piece | None:
        if self._start is None or not self._evidence:
            return None
        return self._piece(self._sample(self._start), self._sample(self._spoken_until))

    def _piece(self, start: int, end: int) -> Piece | None:
        """Leaves out digital silence at the start, so that padding a clip adds nothing to its piece."""
        sizes = np.abs(self._held[start - self._dropped : end - self._dropped])
        silent = np.argmax(sizes >= 1e-4 * sizes.max()) // sizes.shape[1] if sizes.size else 0
        return super()._piece(start + int(silent), end)

    def _advance(self, block: Floats, last: bool) -> list[Span]:
        spans = [self._step(frame) for frame in self._detector.push(block, last=last)]
        if last:
            spans.append(self._close(self._spoken_until + _TAIL))
            if self._now <= _ONE_WORD and not self._cut_at:
                spans.append(self._doubtful)
        return [span for span in spans if span]

    def _step(self, frame: Frame) -> Span | None:
        self._now += 1
        self._levels.append(frame.level)
        if frame.speech:
            self._spoken_until = self._now
            if self._start is None:
                self._open(self._now - 1 - min(_LEAD, self._ahead))
        if self._start is None:
            return None
        self._evidence.add(frame)
        pause, length = self._now - self._spoken_until, self._now - self._start
        filled, room = (length - pause) / self._longest, self._longest - length
        if pause >= (_PAUSE if filled < 0.55 else 8 if filled < 0.7 else 4) or (room <= 0 and pause > 2):
            return self._close(self._spoken_until + _TAIL)
        if room <= 0 or (not pause and room < 0.15 * self._longest and self._passed_a_dip()):
            return self._cut_in_speech()
        return None

    def _passed_a_dip(self) -> bool:
        around = list(self._levels)[self._ahead // 2 : -self._ahead // 2]
        return self._levels[-self._ahead] <= min(around)

    def _cut_in_speech(self) -> Span | None:
        """Cut as far back as the look-ahead allows, so that the next piece is no scrap."""
        span = self._close(self._now - self._ahead)
        self._open(self._now - self._ahead, follows_speech=bool(span))
        return span

    def _open(self, start: int, *, follows_speech: bool = False) -> None:
        self._start = max(start, self._cut_at)
        self._evidence = Evidence(settled=follows_speech)

    def _close(self, end: int) -> Span | None:
        if self._start is None:
            return None
        span, self._start = (self._sample(self._start), self._sample(end)), None
        if self._evidence:
            self._cut_at = end
            return span
        if self._evidence.doubtful:
            self._doubtful = span
        return None

    def _needed_from(self) -> int:
        if self._now <= _ONE_WORD:
            return 0
        return self._sample(self._now - _LEAD if self._start is None else self._start)


class WindowCutter(Cutter):
    """Covers all the audio with windows, evening out the last two. `detect` drops those without speech."""

    def __init__(self, rate: int, channels: int, longest: float = LONGEST, *, detect: bool = False) -> None:
        super().__init__(rate, channels)
        self._size = round(longest * rate)
        self._start = 0
        self._detector = Detector(rate, channels) if detect else None
        self._frames: list[Frame] = []
        self._first_frame = 0  # the number of the one that `_frames` begins with

    def unfinished(self) -> Piece | None:
        start = max(self._start, self._heard - self._size)
        return self._piece(start, self._heard) if self._has_speech(start, self._heard) else None

    def _advance(self, block: Floats, last: bool) -> list[Span]:
        if self._detector:
            spent = self._index(self._start)
            self._frames = self._frames[spent:] + self._detector.push(block, last=last)
            self._first_frame += spent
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
        if not self._detector:
            return True
        evidence = Evidence()
        for frame in self._frames[self._index(start) : self._index(end)]:
            evidence.add(frame)
        return bool(evidence) or (evidence.doubtful and self._heard <= self._sample(_ONE_WORD))

    def _index(self, sample: int) -> int:
        return int(sample / self._rate / FRAME_SECONDS) - self._first_frame

    def _needed_from(self) -> int:
        return self._start
