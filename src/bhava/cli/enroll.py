"""`bhava enroll`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt
from bhava.progress import say
from bhava.reports.text import one_line


def enroll(
    audio: Annotated[
        list[str], typer.Argument(metavar="AUDIO...", help="Files or folders of one person's speech.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The voice file to write.")],
    neutral: Annotated[
        bool, typer.Option("--neutral", help="The speech is calm, not in varied moods.")
    ] = False,
    model: opt.ModelFolder = None,
) -> None:
    """Make a voice file, to judge one person against their own baseline.

    It holds no audio, but it is personal, biometric data.
    """
    from bhava.inference.recognizer import load

    opt.check_output(output, *audio)
    voice = load(model).enroll([sys.stdin.buffer if name == "-" else name for name in audio], neutral=neutral)
    voice.save(output)
    for warning in voice.warnings:
        opt.warn(warning)
    say(one_line(f"Enrolled {voice.seconds:.1f} s of {voice.kind} speech. Use it with --voice {output}"))
