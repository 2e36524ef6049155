"""`bhava explain`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt
from bhava.errors import AudioError, BhavaError
from bhava.progress import bar, say
from bhava.reports.text import clock, one_line


def explain(
    audio: Annotated[str, typer.Argument(metavar="AUDIO", help="A file, or - for stdin.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A report (.html), its drawing (.svg) or the record (.json).",
        ),
    ] = None,
    form: opt.Summary = opt.TableOrJson.TABLE,
    label: Annotated[
        str | None, typer.Option("--label", metavar="NAME", help="Explain this label, not the predicted one.")
    ] = None,
    model: opt.ModelFolder = None,
    labels: opt.Labels = None,
    voice: opt.VoiceFile = None,
    min_confidence: opt.MinConfidence = 0.0,
    per_channel: opt.PerChannel = False,
    turns: opt.TurnsFile = None,
    whole: opt.Whole = False,
    jobs: opt.Jobs = None,
) -> None:
    """Show what a result rests on: evidence over time, attention, and how the voice sounds."""
    from bhava.audio.decode import Recording
    from bhava.files import write_whole
    from bhava.inference import explain as explaining
    from bhava.inference.pipeline import Pipeline
    from bhava.inference.recognizer import load
    from bhava.reports.explanation import explanation_json, writer
    from bhava.reports.explanation_summary import summary

    if audio == "-" and sys.stdin.isatty():
        raise BhavaError("- stands for one recording piped to stdin.")
    make = writer(output) if output else None
    opt.check_output(output, audio, voice, turns)
    pipeline = Pipeline(
        load(model).model,
        labels=labels,
        voice=voice,
        min_confidence=min_confidence,
        per_channel=per_channel,
        turns=turns,
        whole=whole,
    )
    source = sys.stdin.buffer if audio == "-" else audio
    recording = Recording(
        source, pipeline.model.spec.front_end.rate, name=audio, max_seconds=explaining.MAX_SECONDS
    )
    with bar("Listening") as update:

        def watch(heard: Recording) -> None:
            update(
                description=f"Listening: {clock(heard.duration)}",
                completed=heard.duration,
                total=heard.claimed,
            )

        try:
            explanation = explaining.explain(pipeline, recording, label=label, jobs=jobs, watch=watch)
        except AudioError as error:
            raise AudioError(f"{one_line(audio)}: {error}") from error
    if output and make:
        with bar("Drawing"):
            write_whole(output, make(explanation))
        say(one_line(f"Wrote {output}"))
    as_json = form is opt.TableOrJson.JSON
    sys.stdout.write(
        explanation_json(explanation) if as_json else summary(explanation, colour=sys.stdout.isatty())
    )
