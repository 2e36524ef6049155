"""A recipe's score on the folds of a protocol."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.corpora.splits import Fold, Split
from bhava.errors import BhavaError, Notice
from bhava.evaluation.metrics import uar
from bhava.evaluation.scorecard import Evaluation, score
from bhava.files import write_whole
from bhava.progress import say
from bhava.training.devices import from_first, processes
from bhava.training.examples import Examples
from bhava.training.family import Fitted, Task
from bhava.training.recipe import Recipe


def fit_fold(recipe: Recipe, examples: Examples, split: Split, fold: Fold, work: Path) -> Fitted:
    """Fit without the fold's test clips. `work` holds the checkpoints, from which it resumes."""
    if not len(examples.pieces_of(fold.train)):
        raise BhavaError(f"No speech was found in the training clips of the fold {fold.name}.")
    return recipe.family.fit(Task(recipe, examples, fold.train, work, fold.validation, split.unseen_speakers))


def cross_validate(
    recipe: Recipe, examples: Examples, split: Split, work: Path, warnings: list[Notice]
) -> tuple[Evaluation, Floats, Indices]:
    """The evaluation, and the tested clips' probabilities and true labels."""
    parts = []
    for number, fold in enumerate(split.folds, 1):
        parts.append(_tested(recipe, examples, split, fold, work / f"fold-{number}"))
        answers = np.where(np.isnan(parts[-1][:, 0]), -1, parts[-1].argmax(1))
        if processes().is_main_process:
            say(
                f"Fold {number} of {len(split.folds)}: UAR {uar(examples.clip_truth[fold.test], answers):.1%}"
            )
    clips = [
        replace(clip, columns={**clip.columns, "test fold": fold.name})
        for fold in split.folds
        for clip in map(examples.clips.__getitem__, fold.test)
    ]
    probabilities = np.concatenate(parts)
    evaluation = score(
        clips,
        examples.labels,
        probabilities,
        model=recipe.name,
        warnings=[*warnings, *split.warnings],
        protocol=split.protocol,
        seed=recipe.seed,
    )
    return evaluation, probabilities, np.concatenate([examples.clip_truth[fold.test] for fold in split.folds])


def _tested(recipe: Recipe, examples: Examples, split: Split, fold: Fold, work: Path) -> Floats:
    done = work.with_suffix(".npy")
    probabilities: Floats | None = from_first(np.load(done) if done.exists() else None)
    if probabilities is None:
        fitted = fit_fold(recipe, examples, split, fold, work)
        if processes().is_main_process:
            np.save(content := io.BytesIO(), probabilities := fitted.probabilities(fold.test))
            write_whole(done, content.getvalue())
            shutil.rmtree(work, ignore_errors=True)
    shared: Floats = from_first(probabilities)
    return shared
