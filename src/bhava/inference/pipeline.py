"""One model with one set of options: from a recording's pieces to its result."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypedDict

import numpy as np

from bhava.audio.decode import Recording
from bhava.audio.samples import Floats
from bhava.audio.segment import Piece
from bhava.audio.tracks import Tracks, Turn
from bhava.errors import BhavaError, ModelError, Notice
from bhava.inference.model import Model
from bhava.inference.result import PLACES, Result, Segment, decide, summarise, summarise_by
from bhava.inference.turns import Turns, TurnTable
from bhava.inference.voices import Voice
from bhava.labels import position
from bhava.parallel import ordered_map

Watch = Callable[[Recording], None]  # called after each block is read; it may raise to stop the work


class Options(TypedDict, total=False):
    labels: Sequence[str] | str | None  # choose among these only
    voice: Voice | str | os.PathLike[str] | None  # judge against this person's baseline
    min_confidence: float  # anything below it is labelled "uncertain"
    per_channel: bool  # hear each channel apart
    turns: Turns | TurnTable | None  # an RTTM file, or Turn objects
    whole: bool  # skip speech detection


class Pipeline:
    """Checks the options once. It holds no state between recordings, so threads can share it."""

    def __init__(
        self,
        model: Model,
        *,
        labels: Sequence[str] | str | None = None,
        voice: Voice | str | os.PathLike[str] | None = None,
        min_confidence: float = 0.0,
        per_channel: bool = False,
        turns: Turns | TurnTable | None = None,
        whole: bool = False,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise BhavaError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
        self.model, self.min_confidence = model, min_confidence
        self.chosen = _choose(model.spec.labels, labels)
        self.labels = [model.spec.labels[index] for index in self.chosen]
        self.voice = voice if voice is None or isinstance(voice, Voice) else Voice.load(voice)
        self.shift = self.voice.shift(model) if self.voice else None
        self.turns = None if turns is None else TurnTable.of(turns)
        self._per_channel, self._whole = per_channel, whole

    def run(
        self, recording: Recording, *, jobs: int | None = None, watch: Watch | None = None, alone: bool = True
    ) -> Result:
        """Detection runs in order on this thread, and scoring on `jobs` others."""
        pieces = self.pieces(recording, watch=watch, alone=alone)
        return self.result(recording, ordered_map(self.score, pieces, jobs))

    def pieces(
        self, recording: Recording, *, watch: Watch | None = None, alone: bool = True
    ) -> Iterator[Piece]:
        """`alone` is false for one file among many, whose turns must carry its name."""
        turns = self.turns.find(recording.name, alone=alone) if self.turns else [Turn()]
        tracks = self.tracks(turns)
        for block in recording:
            if watch:
                watch(recording)
            yield from tracks.push(block)
        yield from tracks.finish()
        if late := sum(turn.start > recording.duration for turn in turns):
            recording.warnings.append(
                Notice("turns_past_end", f"{late} turn(s) start after the recording ends.")
            )

    def tracks(self, turns: Sequence[Turn] = (Turn(),)) -> Tracks:
        return self.model.spec.front_end.tracks(turns, per_channel=self._per_channel, whole=self._whole)

    def score(self, piece: Piece) -> Segment:
        return self.segment(piece, self.model.run(piece.samples, shift=self.shift)[0])

    def calibrate(self, logits: Floats) -> Floats:
        """The chosen labels' logits, on the last axis, at the model's temperature."""
        return logits[..., self.chosen] / np.float32(self.model.spec.calibration.temperature)

    def segment(self, piece: Piece, logits: Floats) -> Segment:
        if not np.isfinite(logits).all():
            raise ModelError(f"{self.model.id} gave no finite score at {piece.start:.1f} s.")
        probabilities = softmax(self.calibrate(logits)).tolist()
        scores = {name: round(score, PLACES) for name, score in zip(self.labels, probabilities, strict=True)}
        label, confidence = decide(scores, self.min_confidence)
        return Segment(
            start=round(piece.start, 3),
            end=round(piece.end, 3),
            channel=piece.channel,
            speaker=piece.speaker,
            label=label,
            confidence=confidence,
            scores=scores,
        )

    def result(self, recording: Recording, segments: Iterable[Segment]) -> Result:
        ordered = sorted(
            segments, key=lambda segment: (segment.start, segment.channel or 0, segment.speaker or "")
        )
        summary = summarise(ordered, self.min_confidence) if ordered else None
        return Result(
            file=recording.name,
            status="ok" if summary else "no_speech",
            duration=round(recording.duration, 3),
            label=summary.label if summary else None,
            confidence=summary.confidence if summary else None,
            scores=summary.scores if summary else {},
            shares=summary.shares if summary else {},
            segments=ordered,
            speakers=summarise_by("speaker", ordered, self.min_confidence),
            channels=summarise_by("channel", ordered, self.min_confidence),
            model=self.model.id,
            warnings=recording.warnings,
        )


def softmax(logits: Floats) -> Floats:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def _choose(known: list[str], wanted: Sequence[str] | str | None) -> list[int]:
    if wanted is None:
        return list(range(len(known)))
    chosen = set()
    for label in filter(str.strip, wanted.split(",") if isinstance(wanted, str) else wanted):
        if (index := position(label, known)) is None:
            raise BhavaError(f"The model has no label {label.strip()!r}. Its labels are: {', '.join(known)}.")
        chosen.add(index)
    if len(chosen) < 2:
        raise BhavaError(f"Name at least two labels to choose among: {', '.join(known)}.")
    return sorted(chosen)
