"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bhava.errors import BhavaError, Notice
from bhava.progress import say
from bhava.reports.text import one_line


class TableOrJson(StrEnum):
    TABLE = "table"
    JSON = "json"


Data = Annotated[
    list[Path], Argument(metavar="DATA...", help="Known corpora, label-named folders or manifests.")
]
Assume = Annotated[
    str | None, Option("--assume", metavar="LABEL", help="Give this label to clips that have none.")
]
Protocol = Annotated[
    str,
    Option(
        "--protocol",
        metavar="NAME",
        help="How test clips are held out: speaker-folds[:K], leave-one-speaker-out, speaker-70-15-15, "
        "speakers:A,B, leave-one-corpus-out or published folds. A wrong name lists them all.",
    ),
]
Epochs = Annotated[
    int | None, Option("--epochs", metavar="N", min=1, help="A cap, for recipes that have epochs.")
]
Folds = Annotated[int | None, Option("--folds", metavar="N", min=1, help="Run only the first N folds.")]
Results = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="For the results, and to resume from.")
]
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


def warn(notice: Notice) -> None:
    say(one_line(f"warning: {notice.message}"))


def check_output(path: Path | None, *inputs: str | Path | None, folder: bool = False) -> None:
    """Refuse what cannot be written, and to write over a recording, a model or one of `inputs`."""
    from bhava.audio.find import has_audio_suffix
    from bhava.files import check_writable
    from bhava.inference.folder import GRAPH_FILE, SPEC_FILE

    if path is None:
        return
    check_writable(path, folder=folder)
    if not path.is_file():
        return
    if (real := path.resolve()).name in (GRAPH_FILE, SPEC_FILE) and real.with_name(GRAPH_FILE).exists():
        raise BhavaError(f"Writing to {path} would overwrite a model. Name another file.")
    if has_audio_suffix(path) or any(
        given and Path(given).is_file() and path.samefile(given) for given in inputs
    ):
        raise BhavaError(f"Writing to {path} would overwrite a recording or an input. Name another file.")
