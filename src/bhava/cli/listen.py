"""`bhava listen`."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from bhava.audio.raw import Encoding, RawDecoder
from bhava.cli import options as opt
from bhava.errors import AudioError, BhavaError
from bhava.progress import say

if TYPE_CHECKING:
    from bhava.inference.stream import Reading


def listen(
    rate: Annotated[
        int | None,
        typer.Option("--rate", metavar="HZ", help="Default: 16000, or 8000 for mulaw and alaw."),
    ] = None,
    encoding: Annotated[
        Encoding, typer.Option("--encoding", case_sensitive=False, help="How a sample is written.")
    ] = Encoding.S16LE,
    channels: Annotated[int, typer.Option("--channels", metavar="N", help="Interleaved channels.")] = 1,
    model: opt.ModelFolder = None,
    labels: opt.Labels = None,
    voice: opt.VoiceFile = None,
    min_confidence: opt.MinConfidence = 0.0,
    per_channel: opt.PerChannel = False,
    whole: opt.Whole = False,
    final_only: Annotated[bool, typer.Option("--final-only", help="Print no provisional readings.")] = False,
) -> None:
    """Read raw audio from stdin, and print a JSON line for each reading as it comes."""
    from bhava.inference.recognizer import load

    if sys.stdin.isatty():
        raise BhavaError("Pipe raw audio in, as in: arecord -t raw -f S16_LE -r 16000 | bhava listen")
    try:
        stream = load(model).stream(
            encoding.usual_rate if rate is None else rate,
            channels=channels,
            labels=labels,
            voice=voice,
            min_confidence=min_confidence,
            per_channel=per_channel,
            whole=whole,
        )
    except AudioError as error:  # nothing has been read yet, so this is a wrong call
        raise BhavaError(str(error)) from error
    decoder = RawDecoder(encoding, channels)
    try:
        for data in _read_stdin():
            _print(stream.push(decoder.push(data), provisional=not final_only))
    except AudioError:
        _print(stream.finish())
        raise
    _print(stream.finish())
    if decoder.left_over:
        say("warning: the input ended in the middle of a sample. Check --encoding and --channels.")


def _read_stdin() -> Iterator[bytes]:
    """Whatever has arrived, without waiting for more, until the input ends or Ctrl-C or SIGTERM comes."""
    source = sys.stdin.fileno()

    def end_input(*_: object) -> None:  # an exception could land mid-chunk and lose the last segment
        os.dup2(os.open(os.devnull, os.O_RDONLY), source)

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, end_input)
    while data := sys.stdin.buffer.read1(1 << 16):  # type: ignore[union-attr]
        yield data


def _print(readings: "list[Reading]") -> None:
    for reading in readings:
        print(json.dumps(reading.to_dict(), ensure_ascii=False), flush=True)
