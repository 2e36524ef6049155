"""One trial: fit on a fold, export, and measure the exported model on the test clips."""

import shutil
import traceback
from functools import lru_cache
from time import thread_time

import msgspec
import numpy as np

from bhava.corpora.groups import Indices, codes
from bhava.errors import BhavaError
from bhava.evaluation import metrics
from bhava.evaluation.runs import Run
from bhava.experiments.grid import Source, Trial, data_digest, read_clips
from bhava.experiments.probes import probe
from bhava.features.frontend import FrontEnd
from bhava.training.crossvalidate import fit_fold
from bhava.training.examples import Examples
from bhava.training.family import Fitted
from bhava.training.hardware import processor, training_device
from bhava.training.loop import best_epoch
from bhava.training.storage import cache_folder, digest

_TIMED = 16  # pieces


def attempt(trial: Trial) -> tuple[Trial, Run | str]:
    """The result, or why there is none: one recipe's fault must not cost the others their runs."""
    try:
        return trial, perform(trial, _examples(trial.source, trial.recipe.front_end))
    except BhavaError as error:
        return trial, str(error)
    except Exception as error:
        return trial, traceback.format_exception_only(error)[0].strip()


def perform(trial: Trial, examples: Examples) -> Run:
    fold, recipe = trial.split.folds[0], trial.recipe.adjusted(epochs=trial.epoch_cap, seed=trial.seed)
    work = cache_folder() / "runs" / digest(str(trial.path), recipe, trial.source.digest)
    fitted = fit_fold(recipe, examples, trial.split, fold, work)
    probabilities, truth = fitted.probabilities(fold.test), examples.clip_truth[fold.test]
    areas = [metrics.auc(np.nan_to_num(scores), truth == at) for at, scores in enumerate(probabilities.T)]
    known = [area for area in areas if area is not None]
    run = Run(
        name=recipe.name,
        recipe=msgspec.to_builtins(trial.recipe),
        data=trial.source.name,
        data_digest=trial.source.digest,
        protocol=trial.split.protocol,
        unseen_speakers=trial.split.unseen_speakers,
        seed=trial.seed,
        fold=trial.fold,
        folds=trial.folds,
        epoch_cap=trial.epoch_cap,
        trained_on=training_device() if recipe.schedule else processor(),
        timed_on=processor(),
        parameters=fitted.parameters,
        milliseconds=_milliseconds(fitted, examples.pieces_of(fold.test)),
        labels=examples.labels,
        clips=fold.test.tolist(),
        speakers=codes([clip.person for clip in examples.clips])[1][fold.test].tolist(),
        truth=truth.tolist(),
        answers=np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(1)).tolist(),
        auc=round(float(np.mean(known)), 4) if known else None,
        validation_accuracy=_validation_accuracy(fitted),
        history={
            name: [round(epoch[name], 3) for epoch in fitted.history]
            for first in fitted.history[:1]
            for name in first
        },
        figures={name: round(figure, 4) for name, figure in fitted.figures.items()},
        probes=probe(fitted, fold.test) if trial.probes else None,
    )
    shutil.rmtree(work, ignore_errors=True)
    return run


@lru_cache(1)  # trials come recipe by recipe
def _examples(source: Source, front_end: FrontEnd) -> Examples:
    examples = Examples(read_clips(source.paths, source.labels, source.corpus), front_end)
    if data_digest(examples.dataset, examples.fingerprints) != source.digest:
        raise BhavaError("The data is not what the folds were made from: it changed, or differs on a worker.")
    return examples


def _milliseconds(fitted: Fitted, pieces: Indices) -> float | None:
    """Processor time and not the clock's, since other trials may share the machine."""
    sample = [fitted.task.examples.samples(piece) for piece in pieces[:: len(pieces) // _TIMED + 1]]
    if not sample:
        return None
    fitted.model.run(sample[0])
    start = thread_time()
    for samples in sample:
        fitted.model.run(samples)
    return round((thread_time() - start) * 1000 / len(sample), 2)


def _validation_accuracy(fitted: Fitted) -> float | None:
    """Of the epoch that was kept."""
    schedule = fitted.task.recipe.schedule
    if not schedule or not fitted.history:
        return None
    kept = best_epoch(fitted.history, schedule) if schedule.patience else -1
    return fitted.history[kept].get("validation_accuracy")
