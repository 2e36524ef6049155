"""Recipes x folds x seeds as trials, each with a result file of its own, from which a grid resumes."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bhava.corpora.audio import fingerprints
from bhava.corpora.dataset import Dataset
from bhava.corpora.read import read_dataset
from bhava.corpora.splits import Fold, Split, make_split
from bhava.errors import BhavaError
from bhava.evaluation.metrics import uar
from bhava.evaluation.runs import Run, read_run
from bhava.files import write_whole
from bhava.progress import say
from bhava.reports.text import one_line
from bhava.training.recipe import Recipe


@dataclass(frozen=True, slots=True)
class Source:
    """Data as a worker on another machine can read it again, and know it for the same."""

    name: str
    paths: tuple[Path, ...]
    labels: tuple[str, ...]
    corpus: str | None  # keep only this known corpus's clips
    digest: str


@dataclass
class Data:
    source: Source
    dataset: Dataset
    fingerprints: list[str]
    _splits: dict[tuple[str, int], Split] = field(default_factory=dict)

    @classmethod
    def of(cls, paths: Iterable[Path], dataset: Dataset, corpus: str | None = None) -> "Data":
        marks = fingerprints(dataset.clips)
        name = corpus or "+".join(dict.fromkeys(clip.source for clip in dataset.clips))
        places = tuple(path.absolute() for path in paths)
        return cls(
            Source(name, places, tuple(dataset.labels), corpus, data_digest(dataset, marks)), dataset, marks
        )

    def split(self, protocol: str, seed: int = 0) -> Split:
        """Folds are dealt once, whatever the seed. Only a protocol of one split draws another for each."""
        if seed and len(self.split(protocol).folds) > 1:
            seed = 0
        if (protocol, seed) not in self._splits:
            self._splits[protocol, seed] = make_split(self.dataset.clips, self.fingerprints, protocol, seed)
        return self._splits[protocol, seed]


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    path: Path
    source: Source
    recipe: Recipe  # without the cap and the seed
    split: Split  # with this trial's fold alone
    fold: int  # from 1
    folds: int
    seed: int
    epoch_cap: int | None
    probes: bool

    def __str__(self) -> str:
        where = f"{self.source.name}, {self.split.protocol}, fold {self.fold} of {self.folds}"
        return f"{self.recipe.name} ({where}, seed {self.seed})"

    def is_done(self) -> bool:
        """A run with fewer epochs than are wanted is not. A result of anything else is never replaced."""
        if not self.path.exists():
            return False
        run, fold = read_run(self.path), self.split.folds[0]
        if run.data_digest != self.source.digest or run.clips != fold.test.tolist():
            cause = "other data"
        elif _plain(run.recipe) != _plain(msgspec.to_builtins(self.recipe)):
            cause = "other settings"
        else:
            return run.epoch_cap is None or (self.epoch_cap is not None and run.epoch_cap >= self.epoch_cap)
        raise BhavaError(
            f"{self.path} is a result with {cause}. Name another output folder, or delete {self.path.parent}."
        )


def read_clips(paths: Sequence[Path], labels: Iterable[str] | None, corpus: str | None) -> Dataset:
    dataset = read_dataset(paths)
    dataset.clips = [clip for clip in dataset.clips if corpus in (None, clip.source)]
    return dataset.only(labels) if labels else dataset


def data_digest(dataset: Dataset, marks: Sequence[str]) -> str:
    """Results store it, so unlike a cache's key it does not change with the release."""
    clips = [(mark, clip.label, clip.person) for mark, clip in zip(marks, dataset.clips, strict=True)]
    return hashlib.sha256(ascii(clips).encode()).hexdigest()[:16]


def run_folder(output: Path, data: str, protocol: str, name: str) -> Path:
    return output.joinpath("runs", *(re.sub(r"[^\w+]+", "-", part)[:60] for part in (data, protocol, name)))


def plan(
    data: Data,
    recipe: Recipe,
    protocol: str,
    output: Path,
    *,
    seeds: int,
    epochs: int | None = None,
    folds: int | None = None,
    probes: bool = False,
) -> list[Trial]:
    """`epochs` and `folds` are caps."""
    trials = []
    for seed in range(seeds):
        split = data.split(protocol, seed)
        folder = run_folder(output.absolute(), data.source.name, split.protocol, recipe.name)
        trials += [
            Trial(
                path=folder / f"seed-{seed}-fold-{number}.json",
                source=data.source,
                recipe=recipe,
                split=_only(split, fold),
                fold=number,
                folds=len(split.folds),
                seed=seed,
                epoch_cap=epochs if epochs and recipe.schedule and epochs < recipe.schedule.epochs else None,
                probes=probes,
            )
            for number, fold in enumerate(split.folds[:folds], 1)
        ]
    return trials


def run_trials(trials: Sequence[Trial], ray: str | None = None) -> list[str]:
    """Do those that are not done, storing each result as it comes. Returns what failed, and why."""
    from bhava.experiments.trial import attempt

    waiting = [trial for trial in trials if not trial.is_done()]
    if len(waiting) < len(trials):
        say(f"{len(trials) - len(waiting)} of {len(trials)} runs are already done.")
    outcomes: Iterable[tuple[Trial, Run | str]] = map(attempt, waiting)
    if ray and waiting:
        from bhava.inference.cluster import cluster_map

        outcomes = cluster_map(ray, attempt, waiting, lost=lambda trial, cause: (trial, cause))
    failures = []
    for count, (trial, outcome) in enumerate(outcomes, 1):
        if isinstance(outcome, Run):
            store(trial, outcome)
            news = f"{trial}: UAR {uar(outcome.truth, outcome.answers):.1%}"
        else:
            failures.append(news := f"{trial} failed: {outcome}")
        say(one_line(f"[{count}/{len(waiting)}] {news}"))
    return failures


def store(trial: Trial, run: Run) -> None:
    write_whole(trial.path, msgspec.json.encode(run) + b"\n")


def _only(split: Split, fold: Fold) -> Split:
    return Split(split.protocol, [fold], split.unseen_speakers)


def _plain(settings: object) -> object:
    """A recipe without its prose, and with all defaults filled in. None if this release cannot train it."""
    try:
        recipe = msgspec.convert(settings, Recipe)
        return recipe.family, msgspec.structs.replace(recipe, description="", model={}, seed=0)
    except (msgspec.ValidationError, BhavaError):
        return None
