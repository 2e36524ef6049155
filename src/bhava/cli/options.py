"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from bhava.errors import BhavaError


class TableOrJson(StrEnum):
    TABLE = "table"
    JSON = "json"


ModelFolder = Annotated[
    Path | None, Option("--model", metavar="DIR", help="A model folder, in place of the default.")
]
VoiceFile = Annotated[
    Path | None,
    Option("--voice", metavar="FILE", help="Judge against this person's baseline (see `bhava enroll`)."),
]
Labels = Annotated[str | None, Option("--labels", metavar="A,B", help="Choose among these labels only.")]
MinConfidence = Annotated[
    float, Option("--min-confidence", metavar="P", help="Label anything less sure than this `uncertain`.")
]
PerChannel = Annotated[bool, Option("--per-channel", help="Hear each channel apart.")]
TurnsFile = Annotated[
    Path | None,
    Option("--turns", metavar="FILE.rttm", help="Speaker turns from a diariser; sums up each speaker."),
]
Whole = Annotated[bool, Option("--whole", help="Skip speech detection and score all of the audio.")]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", metavar="N", min=1, max=1024, help="Threads to use. Default: every core."),
]
RayAddress = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")]
Summary = Annotated[TableOrJson, Option("--format", case_sensitive=False, help="How to print the result.")]


def check_output(path: Path | None, *inputs: str | Path | None) -> None:
    """Refuse to write over a recording, or over any other file that the command reads."""
    from bhava.audio.find import has_audio_suffix

    if path is None or not path.is_file():
        return
    if has_audio_suffix(path) or any(
        given and Path(given).is_file() and path.samefile(given) for given in inputs
    ):
        raise BhavaError(f"Writing to {path} would overwrite a recording or an input. Name another file.")
