"""The record of one recording, the same from Python, the command line and HTTP."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from bhava.errors import Notice
from bhava.labels import UNCERTAIN

PLACES = 4  # decimals of a score


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    """A few seconds of speech. Times are seconds in the original file; channels count from 0."""

    start: float
    end: float
    channel: int | None
    speaker: str | None
    label: str
    confidence: float
    scores: dict[str, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    """Segments summed up by duration. `shares` is each label's part of the `speech` seconds."""

    speech: float
    label: str
    confidence: float
    scores: dict[str, float]
    shares: dict[str, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Only the status `ok` has a label, and only `error` is a failure."""

    file: str | None
    status: Literal["ok", "no_speech", "error"]
    duration: float | None = None
    label: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)
    speakers: dict[str, Summary] = field(default_factory=dict)
    channels: dict[str, Summary] = field(default_factory=dict)
    model: str
    warnings: list[Notice] = field(default_factory=list)
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = msgspec.to_builtins(self)
        return record


def decide(scores: dict[str, float], min_confidence: float) -> tuple[str, float]:
    """The label and its confidence."""
    label = max(scores, key=scores.__getitem__)
    return label if scores[label] >= min_confidence else UNCERTAIN, scores[label]


def summarise(segments: Sequence[Segment], min_confidence: float) -> Summary:
    speech = sum(segment.end - segment.start for segment in segments)
    totals: dict[str, float] = defaultdict(float)
    shares: dict[str, float] = defaultdict(float)
    for segment in segments:
        share = (segment.end - segment.start) / speech
        shares[segment.label] += share
        for name, score in segment.scores.items():
            totals[name] += share * score
    scores = {name: round(total, PLACES) for name, total in totals.items()}
    label, confidence = decide(scores, min_confidence)
    ranked = {name: round(shares[name], PLACES) for name in sorted(shares, key=lambda name: -shares[name])}
    return Summary(speech=round(speech, 3), label=label, confidence=confidence, scores=scores, shares=ranked)


def summarise_by(key: str, segments: Sequence[Segment], min_confidence: float) -> dict[str, Summary]:
    """A summary for each `speaker` or each `channel`."""
    groups = defaultdict(list)
    for segment in segments:
        if (group := getattr(segment, key)) is not None:
            groups[group].append(segment)
    return {str(group): summarise(groups[group], min_confidence) for group in sorted(groups)}
