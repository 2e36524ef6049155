"""From each clip's probabilities to every figure of an evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bhava.corpora.dataset import Clip, some, speaker_names
from bhava.corpora.groups import Indices, codes
from bhava.corpora.splits import SPLIT_BY_CLIP
from bhava.corpora.tables import plain_word
from bhava.errors import BhavaError, Notice
from bhava.evaluation import metrics
from bhava.evaluation.intervals import intervals
from bhava.evaluation.metrics import Doubles
from bhava.evaluation.result import ConfidenceBin, Coverage, Evaluation, LabelScore, Prediction, Slice
from bhava.files import storable
from bhava.inference.result import PLACES
from bhava.labels import position

__all__ = ["Evaluation", "score"]

MAX_SLICE_VALUES = 200
_ENOUGH_SPEAKERS = 5
_NO_VALUE = "(blank)"


@dataclass(frozen=True, slots=True)
class _Outcomes:
    truth: Indices
    predicted: Indices  # -1: no speech
    people: Indices  # a clip with no speaker stands for a person of its own

    def of(self, chosen: Indices) -> "_Outcomes":
        return _Outcomes(self.truth[chosen], self.predicted[chosen], self.people[chosen])

    def tallies(self) -> Doubles:
        """One for each person."""
        return metrics.tally(self.truth, self.predicted, np.unique(self.people, return_inverse=True)[1])


def score(
    clips: Sequence[Clip],
    labels: Sequence[str],
    probabilities: ArrayLike,
    *,
    model: str,
    warnings: Iterable[Notice] = (),
    protocol: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """`probabilities` is (clips, labels). A row of NaN is a clip in which no speech was found."""
    scores = np.asarray(probabilities, np.float64)
    if not clips or scores.shape != (len(clips), len(labels)):
        raise BhavaError(f"{len(clips)} clips and {len(labels)} labels do not fit scores of {scores.shape}.")
    answered = ~np.isnan(scores.sum(axis=1))
    scores = np.where(answered[:, None], scores, 0)
    names = speaker_names(clips)
    speakers, people = codes(names)
    alone = len(speakers) + np.arange(len(clips))
    outcomes = _Outcomes(
        _truth(clips, labels),
        np.where(answered, scores.argmax(axis=1), -1),
        np.where(people >= 0, people, alone) if len(speakers) > 1 else alone,
    )
    tallies = outcomes.tallies()
    figures = {name: float(value) for name, value in metrics.overall(tallies.sum(axis=0)).items()}
    per_label = _per_label(labels, outcomes, scores)
    areas = [label.auc for label in per_label if label.auc is not None]
    confidence, correct = scores.max(axis=1)[answered], (outcomes.predicted == outcomes.truth)[answered]
    notices = _notices(warnings, protocol, len(speakers))
    slices, unsliced = _slices(clips, names, outcomes, seed)
    return Evaluation(
        model=model,
        protocol=protocol,
        split_by_clip=any(notice.code == SPLIT_BY_CLIP.code for notice in notices),
        warnings=notices,
        clips=len(clips),
        speakers=len(speakers),
        no_speech=int((~answered).sum()),
        accuracy=figures["accuracy"],
        uar=figures["uar"],
        macro_precision=figures["macro_precision"],
        macro_recall=figures["uar"],
        macro_f1=figures["macro_f1"],
        auc=sum(areas) / len(areas) if areas else None,
        calibration_error=metrics.calibration_error(confidence, correct) if answered.any() else None,
        intervals=intervals(tallies, seed),
        resampled="speakers" if len(speakers) > 1 else "clips",
        labels=list(labels),
        per_label=per_label,
        confusion=metrics.confusion(outcomes.truth, outcomes.predicted, len(labels)).tolist(),
        reliability=[
            ConfidenceBin(confidence=float(sure), accuracy=float(right), clips=int(count))
            for sure, right, count in zip(*metrics.reliability(confidence, correct), strict=True)
        ],
        coverage=_coverage(confidence, correct, len(clips)),
        slices=slices,
        unsliced=unsliced,
        predictions=_predictions(clips, labels, outcomes, scores),
    )


def _truth(clips: Sequence[Clip], labels: Sequence[str]) -> Indices:
    positions = {label: position(label, labels) for label in {clip.label for clip in clips}}
    if unknown := sorted(label for label, at in positions.items() if at is None):
        raise BhavaError(f"There are no scores for the label(s) {some(unknown)}.")
    return np.array([positions[clip.label] for clip in clips], np.intp)


def _notices(given: Iterable[Notice], protocol: str | None, speakers: int) -> list[Notice]:
    notices = list(given)
    if (protocol or "").startswith("clip-") and all(notice.code != SPLIT_BY_CLIP.code for notice in notices):
        notices.append(SPLIT_BY_CLIP)
    if 0 < speakers < _ENOUGH_SPEAKERS:
        message = f"With {speakers} test speaker(s), the intervals understate how much other speakers differ."
        notices.append(Notice("few_speakers", message))
    return list(dict.fromkeys(notices))


def _per_label(labels: Sequence[str], outcomes: _Outcomes, scores: Doubles) -> list[LabelScore]:
    counts = metrics.tally(outcomes.truth, outcomes.predicted)[0]
    precision, recall, f1 = metrics.per_label(counts)
    return [
        LabelScore(
            label=labels[at],
            clips=int(counts[1, at]),
            precision=float(precision[at]),
            recall=float(recall[at]),
            f1=float(f1[at]),
            auc=metrics.auc(scores[:, at], outcomes.truth == at),
        )
        for at in np.unique(outcomes.truth)
    ]


def _coverage(confidence: Doubles, correct: ArrayLike, clips: int) -> list[Coverage]:
    kept = {step / 20: np.asarray(correct)[confidence >= step / 20] for step in range(20)}
    return [
        Coverage(min_confidence=least, coverage=len(right) / clips, accuracy=float(right.mean()))
        for least, right in kept.items()
        if len(right)
    ]


def _slices(
    clips: Sequence[Clip], speakers: Sequence[str | None], outcomes: _Outcomes, seed: int
) -> tuple[dict[str, list[Slice]], list[str]]:
    """The slices by each column, and the columns that are not groups."""
    columns: dict[str, Sequence[str | None]] = {}
    if len({clip.source for clip in clips}) > 1:
        columns["corpus"] = [clip.columns.get("corpus", clip.source) for clip in clips]
    for name in dict.fromkeys(name for clip in clips for name in clip.columns):
        columns.setdefault(name, _one_spelling([clip.columns.get(name, _NO_VALUE) for clip in clips]))
    most = min(MAX_SLICE_VALUES, max(len(clips) - 1, 20))  # a value for each clip is an id
    unsliced = [name for name, values in columns.items() if len(set(values)) > most]
    columns = {name: values for name, values in columns.items() if name not in unsliced}
    if any(speakers):
        columns["speaker"] = speakers
    return {name: _slice_by(values, outcomes, seed) for name, values in columns.items()}, unsliced


def _one_spelling(values: Sequence[str]) -> list[str]:
    """`Female` and `female` are one group, spelled as it first was."""
    first: dict[str, str] = {}
    spelled = {
        value: first.setdefault(plain_word(value).casefold(), value) for value in dict.fromkeys(values)
    }
    return [spelled[value] for value in values]


def _slice_by(values: Sequence[str | None], outcomes: _Outcomes, seed: int) -> list[Slice]:
    names, groups = codes([value or _NO_VALUE for value in values])
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    slices = []
    for name, chosen in zip(names, members, strict=True):
        tallies = outcomes.of(chosen).tallies()
        figures = metrics.overall(tallies.sum(axis=0))
        slices.append(
            Slice(
                value=name,
                clips=len(chosen),
                accuracy=float(figures["accuracy"]),
                uar=float(figures["uar"]),
                macro_f1=float(figures["macro_f1"]),
                uar_interval=intervals(tallies, seed)["uar"] if len(tallies) > 1 else None,
            )
        )
    return slices


def _predictions(
    clips: Sequence[Clip], labels: Sequence[str], outcomes: _Outcomes, scores: Doubles
) -> list[Prediction]:
    rows = zip(clips, outcomes.truth, outcomes.predicted, scores.round(PLACES).tolist(), strict=True)
    return [
        Prediction(
            file=storable(str(clip.path)),
            start=clip.start,
            end=clip.end,
            speaker=clip.speaker,
            label=labels[true],
            predicted=labels[answer] if answer >= 0 else None,
            confidence=row[answer] if answer >= 0 else None,
            scores=dict(zip(labels, row, strict=True)) if answer >= 0 else {},
        )
        for clip, true, answer, row in rows
    ]
