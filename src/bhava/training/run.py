"""From labelled recordings to a model folder, with a score that was measured on the way."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.dataset import Dataset, some
from bhava.corpora.groups import Indices
from bhava.corpora.read import read_dataset
from bhava.corpora.splits import Split, check_protocol, make_split
from bhava.errors import BhavaError, Notice
from bhava.evaluation.calibration import fit_temperature
from bhava.evaluation.leaks import speaker_hashes
from bhava.evaluation.scorecard import Evaluation
from bhava.files import check_writable, write_whole
from bhava.inference.folder import GRAPH_FILE, SPEC_FILE, Training
from bhava.inference.model import Model
from bhava.labels import UNCERTAIN, position
from bhava.progress import say
from bhava.training.crossvalidate import cross_validate
from bhava.training.devices import processes
from bhava.training.examples import Examples
from bhava.training.family import Fitted, Task
from bhava.training.recipe import Recipe
from bhava.training.storage import digest

NO_PROTOCOL = "none"
EVALUATION_FILE, REPORT_FILE = "evaluation.json", "report.html"
_FILES = (EVALUATION_FILE, REPORT_FILE, GRAPH_FILE, SPEC_FILE)  # with the last, the folder is whole
_UNCALIBRATED = Notice(
    "uncalibrated",
    "No held-out clips could calibrate this model, so its confidences may be far off. "
    "Train with a protocol, on several speakers for each label.",
)


def train(
    sources: Sequence[str | Path],
    recipe: Recipe,
    output: Path,
    *,
    protocol: str = "speaker-folds",
    overwrite: bool = False,
    report: Callable[[Evaluation], str] | None = None,
    warn: Callable[[Notice], None] = lambda _: None,
) -> Evaluation | None:
    """Cross-validate, fit on everything and write the folder. Run again after a kill, it goes on."""
    output = output.resolve()
    _check_output(output, overwrite)
    if scored := protocol.strip().lower() != NO_PROTOCOL:
        check_protocol(protocol)
    if processes().num_processes > 1 and processes().is_main_process:
        say(f"Training in {processes().num_processes} processes")
    examples = Examples(training_data(sources, recipe), recipe.front_end)
    warnings = [*examples.warnings, *_check_speech(examples)]
    split = make_split(examples.clips, examples.fingerprints, protocol, recipe.seed) if scored else None
    # A folder that exists may be the only writable place, or a mounted volume that nothing can be moved into.
    runs = output / ".unfinished" if output.exists() else output.with_name(f".{output.name}.unfinished")
    work = runs / _run_key(recipe, examples, split)

    evaluation, temperature = None, None
    if split:
        evaluation, probabilities, truth = cross_validate(recipe, examples, split, work, warnings)
        temperature = _temperature(probabilities, truth)
    everything = np.arange(len(examples.clips))
    fitted = recipe.family.fit(Task(recipe, examples, everything, work / "final"))
    fitted.temperature = fitted.temperature or temperature
    processes().wait_for_everyone()
    if not processes().is_main_process:
        return None

    if fitted.temperature in (None, 1):  # a fit that had nothing to go by gives exactly 1
        (evaluation.warnings if evaluation else warnings).append(_UNCALIBRATED)
    _write(draft := work / "model", fitted, evaluation, report)
    _check_output(output, overwrite)
    _publish(draft, output)
    shutil.rmtree(runs, ignore_errors=True)
    for warning in () if evaluation else warnings:  # an evaluation carries them itself
        warn(warning)
    say(f"Wrote the model to {output}")
    return evaluation


def training_data(sources: Sequence[str | Path], recipe: Recipe) -> Dataset:
    dataset = read_dataset(sources)
    if recipe.labels:
        dataset = dataset.only(recipe.labels)
        if absent := [label for label in recipe.labels if position(label, dataset.labels) is None]:
            message = f"No clip has these labels of the recipe, so the model lacks them: {some(absent)}."
            dataset.warnings.append(Notice("label_not_in_data", message))
    if len(dataset.labels) < 2:
        raise BhavaError(
            f"Training needs at least two labels; the data has: {', '.join(dataset.labels) or 'none'}."
        )
    if UNCERTAIN in dataset.labels:
        raise BhavaError(
            f"The label {UNCERTAIN!r} is what --min-confidence answers. Rename it, or leave it out."
        )
    return dataset


def _check_output(output: Path, overwrite: bool) -> None:
    check_writable(output, folder=True)
    if not overwrite and (found := [name for name in _FILES if (output / name).exists()]):
        raise BhavaError(f"{output} already holds {found[-1]}. Name another folder, or add --overwrite.")


def _check_speech(examples: Examples) -> list[Notice]:
    if lost := [label for index, label in enumerate(examples.labels) if index not in examples.truth]:
        raise BhavaError(f"No speech was found in any clip labelled: {', '.join(lost)}. Try `bhava inspect`.")
    silent = np.setdiff1d(np.arange(len(examples.clips)), examples.clip_of)
    if not len(silent):
        return []
    places = some((examples.clips[index].place for index in silent), 3)
    return [Notice("no_speech", f"{len(silent):,} clip(s) without speech were not learnt from: {places}.")]


def _run_key(recipe: Recipe, examples: Examples, split: Split | None) -> str:
    """All that a fold's result depends on, so that a changed run never resumes from another's."""
    folds = split and [split.protocol, *(fold.test.tolist() for fold in split.folds)]
    return digest(recipe, folds, examples.fingerprints, [(c.label, c.person) for c in examples.clips])


def _temperature(probabilities: Floats, truth: Indices) -> float | None:
    """For a final model that held nothing out: its folds' test speakers are now training speakers."""
    heard = ~np.isnan(probabilities[:, 0])
    with np.errstate(divide="ignore"):
        return fit_temperature(np.log(probabilities[heard]), truth[heard]) if heard.any() else None


def _write(
    folder: Path, fitted: Fitted, evaluation: Evaluation | None, report: Callable[[Evaluation], str] | None
) -> None:
    spec = msgspec.structs.replace(fitted.model.spec, training=_record(fitted))
    Model(spec, fitted.model.graph).save(folder)
    Model.load(folder)
    if evaluation:
        write_whole(folder / EVALUATION_FILE, msgspec.json.encode(evaluation))
    if evaluation and report:
        write_whole(folder / REPORT_FILE, report(evaluation))


def _record(fitted: Fitted) -> Training:
    heard = [fitted.task.examples, *fitted.also_heard]
    return Training(
        recipe=msgspec.to_builtins(fitted.task.recipe),
        sources=[credit for examples in heard for credit in examples.dataset.credits],
        audio=sorted({mark for examples in heard for mark in examples.fingerprints}),
        speakers=speaker_hashes([clip for examples in heard for clip in examples.clips]),
    )


def _publish(draft: Path, output: Path) -> None:
    if not output.exists():
        draft.rename(output)
        return
    for name in _FILES:  # other files there are the user's
        if (draft / name).exists():
            shutil.move(draft / name, output / name)
        else:
            (output / name).unlink(missing_ok=True)
