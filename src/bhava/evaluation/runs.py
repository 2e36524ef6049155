"""The stored result of one fit on one fold, and what a system's runs come to together."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bhava.evaluation import metrics
from bhava.evaluation.faithfulness import Faithfulness
from bhava.evaluation.intervals import intervals
from bhava.inference.folder import decode_versioned

FORMAT = 1


class Probes(msgspec.Struct, frozen=True, kw_only=True):
    """Slower measures, taken on a sample of the test clips."""

    clips: int
    noise: dict[str, float]  # accuracy when "clean", and by signal-to-noise ratio
    faithfulness: Faithfulness
    attention_step: float = 0.0  # seconds
    attention: dict[str, list[float]] = {}  # over a fixed window, as multiples of even attention


class Run(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    recipe: dict[str, Any]  # without the cap and the seed
    data: str
    data_digest: str
    protocol: str
    unseen_speakers: bool
    seed: int
    fold: int  # from 1
    folds: int
    epoch_cap: int | None  # only where it is below the recipe's epochs
    trained_on: str
    timed_on: str
    parameters: int
    milliseconds: float | None  # of one core, for a piece from samples to logits
    labels: list[str]
    clips: list[int]  # the test clips' places in the data
    speakers: list[int]  # -1 where unknown
    truth: list[int]
    answers: list[int]  # -1 for no speech
    auc: float | None
    validation_accuracy: float | None
    history: dict[str, list[float]]  # a value an epoch
    figures: dict[str, float]
    probes: Probes | None

    @property
    def epochs(self) -> int:
        return len(self.history.get("loss", []))


def read_run(path: Path) -> Run:
    return decode_versioned(path.read_bytes(), Run, FORMAT, str(path))


@dataclass(frozen=True)
class Standing:
    """One system under one protocol. Its scores are of all its runs' answers together."""

    name: str
    runs: list[Run]

    @cached_property
    def scores(self) -> dict[str, float]:
        return {name: float(value) for name, value in metrics.overall(self.tally).items()}

    @cached_property
    def tally(self) -> metrics.Doubles:
        counts: metrics.Doubles = metrics.tally(self._joined("truth"), self._joined("answers"))[0]
        return counts

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """From resampling speakers, each with all their answers; or clips, short of two known speakers."""
        groups = self._joined("speakers")
        if groups.min() < 0 or groups.min() == groups.max():
            groups = self._joined("clips")
        groups = np.unique(groups, return_inverse=True)[1]
        return intervals(metrics.tally(self._joined("truth"), self._joined("answers"), groups), 0)

    @cached_property
    def confusion(self) -> NDArray[np.intp]:
        return metrics.confusion(self._joined("truth"), self._joined("answers"), len(self.runs[0].labels))

    def by_test_set(self) -> dict[Hashable, float]:
        """UAR. Seeds on one test set are averaged: they are not independent evidence about new clips."""
        scores: dict[Hashable, list[float]] = defaultdict(list)
        for run in self.runs:
            scores[tuple(run.clips)].append(metrics.uar(run.truth, run.answers))
        return {clips: float(np.mean(values)) for clips, values in scores.items()}

    def mean(self, figure: Callable[[Run], float | None]) -> float | None:
        """Over the runs that have the figure."""
        values = [value for run in self.runs if (value := figure(run)) is not None]
        return float(np.mean(values)) if values else None

    def confused(self, count: int) -> list[tuple[str, str, float]]:
        """The pairs of labels most often taken for each other, with that share of the two labels' clips."""
        labels, sizes = self.runs[0].labels, self.confusion.sum(axis=1)
        counts = self.confusion[:, :-1]
        shares = np.triu((counts + counts.T) / np.maximum(sizes[:, None] + sizes, 1), 1)
        pairs = sorted(zip(*np.nonzero(shares), strict=True), key=lambda pair: -shares[pair])
        return [(labels[one], labels[other], float(shares[one, other])) for one, other in pairs[:count]]

    def _joined(self, field: str) -> NDArray[np.intp]:
        return np.concatenate([getattr(run, field) for run in self.runs])
