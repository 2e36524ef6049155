"""A recording's result, with what it rests on."""

import os
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from bhava.audio.decode import Recording
from bhava.audio.samples import Floats, check_duration
from bhava.audio.segment import Piece
from bhava.errors import BhavaError
from bhava.features.prosody import VoiceMeasures, measure_voice, pitch
from bhava.inference.attention import Attention
from bhava.inference.description import Description, describe
from bhava.inference.evidence import Finding, Method, examine, method
from bhava.inference.pipeline import Pipeline, Watch
from bhava.inference.result import Result, decide
from bhava.inference.tape import Tape, Taped
from bhava.labels import position
from bhava.parallel import ordered_map

MAX_SECONDS = 4 * 3600.0  # a report holds the whole recording's sound


@dataclass(frozen=True, slots=True)
class Step:
    """A weight is the step's part of the label's log-odds in its segment, times that segment's share."""

    start: float
    end: float
    weight: float


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Explanation:
    """`label` is the one that `evidence` is for. It is None only if there is no speech and none was named."""

    result: Result
    label: str | None
    method: Method
    evidence: list[Step] = field(repr=False)  # they cover each segment in turn
    attention: list[Attention] = field(repr=False)
    voice: list[Description] = field(repr=False)
    pitch: list[Floats] = field(repr=False)  # each segment's, in Hz every 10 ms from its start
    sound: Tape = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | {
            "evidence_for": self.label,
            "evidence_method": self.method,
            "evidence": msgspec.to_builtins(self.evidence),
            "attention": [attention.to_dict() for attention in self.attention],
            "voice": msgspec.json.decode(msgspec.json.encode(self.voice)),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report (.html), the drawing (.svg) or the record (.json)."""
        from bhava.reports.explanation import save_explanation

        save_explanation(self, Path(path))

    def _repr_svg_(self) -> str:
        from bhava.reports.explanation import explanation_svg

        return explanation_svg(self)


class _Heard(NamedTuple):
    finding: Finding
    pitch: Floats
    measures: VoiceMeasures


def explain(
    pipeline: Pipeline,
    recording: Recording,
    *,
    label: str | None = None,
    jobs: int | None = None,
    watch: Watch | None = None,
) -> Explanation:
    """Explain `label`, or else the likeliest one, even where the result calls it uncertain."""
    label = None if label is None else _known(label, pipeline.labels)
    sound = Tape(recording.rate)

    def check(_: Recording) -> None:
        check_duration(recording.duration, MAX_SECONDS)
        if watch:
            watch(recording)

    def hear(piece: Piece) -> _Heard:
        track = pitch(piece.samples, recording.rate)
        return _Heard(examine(pipeline, piece), track, measure_voice(piece.samples, recording.rate, track))

    pieces = pipeline.pieces(Taped(recording, sound), watch=check)
    by_segment = {id(one.finding.segment): one for one in ordered_map(hear, pieces, jobs)}
    result = pipeline.result(recording, (one.finding.segment for one in by_segment.values()))
    heard = [by_segment[id(segment)] for segment in result.segments]
    if heard and label is None:
        label, _ = decide(result.scores, 0)
    findings = [one.finding for one in heard]
    return Explanation(
        result=result,
        label=label,
        method=method(pipeline.model),
        evidence=_steps(findings, pipeline.labels.index(label)) if label is not None else [],
        attention=[attention for finding in findings for attention in finding.attention],
        voice=describe(((one.finding.segment, one.measures) for one in heard), pipeline.voice),
        pitch=[one.pitch for one in heard],
        sound=sound,
    )


def _known(label: str, labels: list[str]) -> str:
    if (index := position(label, labels)) is None:
        raise BhavaError(f"There is no label {label.strip()!r} to explain. Choose from: {', '.join(labels)}.")
    return labels[index]


def _steps(findings: list[Finding], row: int) -> list[Step]:
    speech = sum(finding.segment.end - finding.segment.start for finding in findings)
    steps = []
    for finding in findings:
        weights = finding.weights[row] * (finding.segment.end - finding.segment.start) / speech
        spans = pairwise(finding.edges.round(3).tolist())
        steps += [Step(*span, float(f"{weight:.6g}")) for span, weight in zip(spans, weights, strict=True)]
    return steps
