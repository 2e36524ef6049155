"""Live audio: the segments that `predict` would give, each as soon as it is known."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from bhava.audio.resample import Resampler
from bhava.audio.samples import Floats, as_block, check_format, to_float
from bhava.audio.segment import Piece
from bhava.errors import AudioError, BhavaError
from bhava.inference.pipeline import Pipeline
from bhava.inference.result import Segment

# Provisional readings fall on a grid of the audio's own time, so chunk sizes change nothing.
_TICKS_A_SECOND = 10
_ENOUGH = 0.5  # seconds of speech; a reading of less says little and flickers


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading(Segment):
    """A segment that is `final`, or one still being spoken, which a later reading replaces.

    `heard` is the seconds of audio that the stream had taken when it gave this reading.
    """

    final: bool
    heard: float

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = msgspec.to_builtins(self)
        return record


class Stream:
    """Holds a few seconds of audio, however long it runs. For one thread at a time."""

    def __init__(self, pipeline: Pipeline, sample_rate: float, channels: int = 1) -> None:
        check_format(sample_rate, channels)
        self._pipeline, self._rate, self._channels = pipeline, sample_rate, channels
        self._resampler = Resampler(sample_rate, pipeline.model.spec.front_end.rate, channels)
        turns = pipeline.turns
        self._tracks = pipeline.tracks(turns.find(None, alone=True)) if turns else pipeline.tracks()
        self._heard = self._ticks = 0
        self._due: dict[tuple[int | None, str | None], int] = {}  # each track's next provisional tick
        self._finished = False

    @property
    def duration(self) -> float:
        """The seconds of audio taken so far."""
        return self._heard / self._rate

    def push(self, samples: ArrayLike, *, provisional: bool = True) -> list[Reading]:
        """Take (samples,) or (samples, channels) of any length. Integers are scaled by their type.

        A chunk that is refused leaves the stream as it was. Turning `provisional` off saves most of the work.
        """
        block, readings = self._checked(samples), []
        while len(block):
            until_tick = math.ceil((self._ticks + 1) * self._rate / _TICKS_A_SECOND) - self._heard
            part, block = block[:until_tick], block[until_tick:]
            self._heard += len(part)
            ended = self._tracks.push(self._resampler.push(part))
            for piece in ended:  # the next piece need not wait out this one's second
                self._due.pop((piece.channel, piece.speaker), None)
            readings += self._read(ended, final=True)
            if len(part) == until_tick:
                self._ticks += 1
                readings += self._read(self._pieces_due(), final=False) if provisional else []
        return readings

    def finish(self) -> list[Reading]:
        """End the stream, and give the final readings of what was still being spoken."""
        if self._finished:
            return []
        self._finished = True
        return self._read(self._tracks.push(self._resampler.flush()) + self._tracks.finish(), final=True)

    def _checked(self, samples: ArrayLike) -> Floats:
        if self._finished:
            raise BhavaError("The stream is finished. Start another for more audio.")
        if isinstance(samples, bytes | bytearray):
            raise AudioError("Bytes do not say their encoding. Decode them with bhava.audio.raw.RawDecoder.")
        if not (block := as_block(samples)).size:
            return np.empty((0, self._channels), np.float32)
        if block.shape[1] != self._channels:
            raise AudioError(
                f"The stream has {self._channels} channel(s), so a chunk must have the shape "
                f"(samples, {self._channels}), not {np.shape(samples)}."
            )
        return to_float(block)

    def _pieces_due(self) -> list[Piece]:
        """Each piece under way, once it is long enough and then each second."""
        pieces = []
        for piece in self._tracks.unfinished():
            track = piece.channel, piece.speaker
            if piece.end - piece.start >= _ENOUGH and self._ticks >= self._due.get(track, 0):
                self._due[track] = self._ticks + _TICKS_A_SECOND
                pieces.append(piece)
        return pieces

    def _read(self, pieces: list[Piece], *, final: bool) -> list[Reading]:
        heard = round(self.duration, 3)
        segments = map(self._pipeline.score, pieces)
        return [Reading(**msgspec.to_builtins(segment), final=final, heard=heard) for segment in segments]
