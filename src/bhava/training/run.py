"""From labelled recordings to a model folder, with a score that was measured on the way."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.dataset import Dataset
from bhava.corpora.read import read_dataset
from bhava.corpora.splits import check_protocol, make_split
from bhava.errors import BhavaError, Notice
from bhava.evaluation.calibration import fit_temperature
from bhava.evaluation.leaks import speaker_hashes
from bhava.evaluation.scorecard import Evaluation
from bhava.files import write_whole
from bhava.inference.folder import GRAPH_FILE, SPEC_FILE, Training
from bhava.inference.model import Model
from bhava.labels import UNCERTAIN, canonical
from bhava.progress import say
from bhava.training.crossvalidate import cross_validate
from bhava.training.devices import processes
from bhava.training.examples import Examples
from bhava.training.family import Fitted, Task
from bhava.training.recipe import Recipe
from bhava.training.storage import digest

NO_PROTOCOL = "none"
EVALUATION_FILE, REPORT_FILE = "evaluation.json", "report.html"
_FILES = (
    EVALUATION_FILE,
    REPORT_FILE,
    GRAPH_FILE,
    SPEC_FILE,
)  # model.json last: with it, the folder is whole


def train(
    sources: Sequence[str | Path],
    recipe: Recipe,
    output: Path,
    *,
    protocol: str = "speaker-folds",
    overwrite: bool = False,
    report: Callable[[Evaluation], str] | None = None,
) -> Evaluation | None:
    """Cross-validate, fit on everything and write the folder. Run again after a kill, it goes on."""
    output = output.resolve()
    _check_output(output, overwrite)
    if protocol != NO_PROTOCOL:
        check_protocol(protocol)
    if processes().num_processes > 1 and processes().is_main_process:
        say(f"Training in {processes().num_processes} processes")
    examples = Examples(training_data(sources, recipe), recipe.front_end)
    warnings = [*examples.dataset.warnings, *_check_speech(examples)]
    runs = output.with_name(f".{output.name}.unfinished")
    work = runs / digest(
        recipe, protocol, examples.fingerprints, [(c.label, c.person) for c in examples.clips]
    )

    evaluation, temperature = None, None
    if protocol != NO_PROTOCOL:
        split = make_split(examples.clips, examples.fingerprints, protocol, recipe.seed)
        work.mkdir(parents=True, exist_ok=True)
        evaluation, probabilities, truth = cross_validate(recipe, examples, split, work, warnings)
        temperature = _temperature(probabilities, truth)
    everything = np.arange(len(examples.clips))
    fitted = recipe.family.fit(Task(recipe, examples, everything, work / "final"))
    fitted.temperature = fitted.temperature or temperature
    processes().wait_for_everyone()
    if not processes().is_main_process:
        return None

    draft = work / "model"
    Model(msgspec.structs.replace(fitted.model.spec, training=_record(fitted)), fitted.model.graph).save(
        draft
    )
    Model.load(draft)
    if evaluation:
        write_whole(draft / EVALUATION_FILE, msgspec.json.encode(evaluation))
    if evaluation and report:
        write_whole(draft / REPORT_FILE, report(evaluation))
    _check_output(output, overwrite)
    _publish(draft, output)
    shutil.rmtree(runs, ignore_errors=True)
    say(f"Wrote the model to {output}")
    return evaluation


def training_data(sources: Sequence[str | Path], recipe: Recipe) -> Dataset:
    dataset = read_dataset(sources)
    if recipe.labels:
        dataset = dataset.only([canonical(label) for label in recipe.labels])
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
    if output.exists() and not output.is_dir():
        raise BhavaError(f"{output} is a file. The output must be a folder.")
    if not overwrite and (found := [name for name in _FILES if (output / name).exists()]):
        raise BhavaError(f"{output} already holds {found[-1]}. Name another folder, or add --overwrite.")


def _check_speech(examples: Examples) -> list[Notice]:
    if lost := [label for index, label in enumerate(examples.labels) if index not in examples.truth]:
        raise BhavaError(f"No speech was found in any clip labelled: {', '.join(lost)}. Try `bhava inspect`.")
    silent = np.setdiff1d(np.arange(len(examples.clips)), examples.clip_of)
    if not len(silent):
        return []
    names = ", ".join(examples.clips[index].path.name for index in silent[:3])
    return [
        Notice("no_speech", f"{len(silent)} clip(s) without speech were not learnt from, such as {names}.")
    ]


def _temperature(probabilities: Floats, truth: Floats) -> float | None:
    """For a final model that held nothing out: its folds' test speakers are now training speakers."""
    heard = ~np.isnan(probabilities[:, 0])
    with np.errstate(divide="ignore"):
        return fit_temperature(np.log(probabilities[heard]), truth[heard]) if heard.any() else None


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
