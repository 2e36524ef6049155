"""`bhava predict`."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bhava.cli import options as opt
from bhava.errors import BhavaError
from bhava.progress import Update, bar, say
from bhava.reports.formats import Format
from bhava.reports.text import clock, one_line

if TYPE_CHECKING:
    from bhava.audio.decode import Recording, Source
    from bhava.inference.result import Result

_BY_SUFFIX = {form.suffix.lower(): form for form in reversed(Format)} | {".json": Format.JSONL}


def predict(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders, or - for stdin.")],
    form: Annotated[
        Format | None,
        typer.Option(
            "--format", case_sensitive=False, help="Default: as the suffix of --output says, or table."
        ),
    ] = None,
    destination: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A file; a folder for several recordings' label files."
        ),
    ] = None,
    model: opt.ModelFolder = None,
    labels: opt.Labels = None,
    voice: opt.VoiceFile = None,
    min_confidence: opt.MinConfidence = 0.0,
    per_channel: opt.PerChannel = False,
    turns: opt.TurnsFile = None,
    whole: opt.Whole = False,
    jobs: opt.Jobs = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the files already in the --output JSON Lines.")
    ] = False,
    ray: opt.RayAddress = None,
) -> None:
    """Say which emotion each recording expresses, and when."""
    from bhava.inference import batch
    from bhava.inference.pipeline import Pipeline
    from bhava.inference.recognizer import load
    from bhava.reports.output import finished_records, open_sink

    output = Path(destination) if destination and destination != "-" else None
    form = form or _BY_SUFFIX.get(output.suffix.lower() if output else "", Format.TABLE)
    alone = len(inputs) == 1 and not batch.is_folder(inputs[0])
    to_folder = _is_folder_output(destination, form, alone=alone)
    _check_call(inputs, form, output, resume=resume)
    opt.check_output(output, *inputs, voice, turns, folder=to_folder)
    pipeline = Pipeline(
        load(model).model,
        labels=labels,
        voice=voice,
        min_confidence=min_confidence,
        per_channel=per_channel,
        turns=turns,
        whole=whole,
    )
    finished = finished_records(output, pipeline.model.id, pipeline.labels) if output and resume else {}
    failed = "error" in finished.values()
    sources = _unfinished(batch.expand(inputs), finished) if resume else batch.expand(inputs)

    with bar("Listening") as update:
        stdout = sys.stdout  # a cluster points `sys.stdout` elsewhere
        if ray:
            from bhava.inference.cluster import predict_on_cluster

            results = predict_on_cluster(ray, pipeline, sources, alone=alone)
        else:
            watch = (lambda recording: _show_position(recording, update)) if alone else None
            results = batch.predict_all(pipeline, sources, jobs=jobs, watch=watch, alone=alone)
        roots = inputs if to_folder else None
        with (
            closing(results),
            closing(open_sink(output or stdout, form, pipeline.labels, roots, resume)) as sink,
        ):
            for count, result in enumerate(results, len(finished) + 1):
                if not (result.error and form.one_recording):  # such a file has no place for an error
                    sink.write(result)
                failed |= result.status == "error"
                if output or form is not Format.TABLE or (result.error and not stdout.isatty()):
                    _report_trouble(result)
                update(description=f"Listening: {count} done")
    raise typer.Exit(int(failed))


def _is_folder_output(destination: str | None, form: Format, *, alone: bool) -> bool:
    """Whether --output is a folder, to hold a label file for each recording."""
    path = Path(destination or "-")
    named_as_folder = bool(destination) and (path.is_dir() or str(destination).endswith(("/", os.sep)))
    if not form.one_recording:
        if named_as_folder:
            raise BhavaError(f"--output names a folder, but {form} output is one file. Name the file.")
        return False
    named_as_file = path == Path("-") or path.exists() or path.suffix.lower() == form.suffix.lower()
    if not alone and named_as_file and not named_as_folder:
        raise BhavaError(f"A {form} file holds one recording. For several, give a folder with --output.")
    return named_as_folder or not alone


def _check_call(inputs: list[str], form: Format, output: Path | None, *, resume: bool) -> None:
    if resume and not (output and form is Format.JSONL):
        raise BhavaError("--resume needs a JSON Lines file to go on from: add --output results.jsonl.")
    if inputs.count("-") > 1 or ("-" in inputs and (sys.stdin is None or sys.stdin.isatty())):
        raise BhavaError("- stands for one recording piped to stdin.")


def _unfinished(sources: Iterable["Source"], finished: dict[str, str]) -> Iterator["Source"]:
    """Each file once, however its path is spelled."""
    seen = set(map(os.path.abspath, finished))
    for source in sources:
        if (path := os.path.abspath(str(source))) not in seen:  # noqa: PTH100 (links are not followed)
            seen.add(path)
            yield source


def _show_position(recording: "Recording", update: Update) -> None:
    update(
        description=f"Listening: {clock(recording.duration)}",
        completed=recording.duration,
        total=recording.claimed,
    )


def _report_trouble(result: "Result") -> None:
    for message in filter(None, [result.error, *(warning.message for warning in result.warnings)]):
        say(one_line(f"{result.file}: {message}"))
