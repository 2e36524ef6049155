"""A table of clips: `path` and `label`, and optionally `speaker`, `start`, `end` and columns to slice by."""

import math
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

from bhava.corpora.dataset import Clip, Dataset, some
from bhava.corpora.tables import Row, plain_word, read_table
from bhava.errors import BhavaError, Notice
from bhava.labels import canonical

# For each field, the headers that stand for it. The first that a manifest has is taken.
_HEADERS = {
    "path": (
        "path file filename file_name filepath file_path audio_path audio_file audio_filepath audio wav "
        "wav_path wav_file"
    ),
    "label": "label emotion labels emotions emotion_label class category",
    "speaker": "speaker speaker_id speakerid speaker_name spk spk_id actor actor_id participant",
    "start": "start start_time start_s start_(s) start_sec start_seconds begin",
    "end": "end end_time end_s end_(s) end_sec end_seconds stop",
}
_NOTHING = frozenset({"", "n/a", "#n/a", "na", "nan", "null", "-", "–", "—", "?"})  # noqa: RUF001
_NOBODY = _NOTHING | {"none", "unknown"}
_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*(?:s|secs?)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d)[\s'](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},)")
_FOREIGN = re.compile(r"[A-Za-z]:[\\/]|\\\\")  # a drive or a network share


def read_manifest(path: Path, source: str, assumed: str | None = None) -> Dataset:
    """`assumed` is the label of the clips that have none."""
    table = read_table(path, " ".join(_HEADERS.values()).split())
    fields = _fields(path, table.columns, labelled=assumed is None)
    others = [name for name in table.columns if name not in fields.values()]
    locate = _locator(path.parent, [row.get(fields["path"], "") for _, row in table.rows])
    _check_separators(path, table.rows, fields)
    spell = cache(lambda label: None if label.lower() in _NOTHING else canonical(plain_word(label)))
    clips, unlabelled, half_timed = [], [], []
    for number, row in table.rows:
        origin = f"row {number} of {path}"
        file, label, speaker, start, end = (row.get(fields.get(name, ""), "") for name in _HEADERS)
        if not spell(label):
            unlabelled.append(number)
        if not (spelled := spell(label) or assumed):
            continue
        if not file or "\0" in file:
            raise BhavaError(f"There is no path in {origin}.")
        who = None if speaker.lower() in _NOBODY else speaker
        times = _times(start, end, origin)
        if times.count(None) == 1 and {"start", "end"} <= fields.keys():
            half_timed.append(number)
        columns = {name: row[name] for name in others if name in row}
        clips.append(Clip(locate(file), spelled, who, source, *times, columns, origin))
    if not clips:
        raise BhavaError(f"{path} lists no labelled clips.")
    return Dataset(clips, warnings=table.warnings + _notices(path, unlabelled, half_timed, assumed))


def _notices(path: Path, unlabelled: list[int], half_timed: list[int], assumed: str | None) -> list[Notice]:
    notices = []
    if unlabelled and assumed:
        notices.append(assumption(len(unlabelled), path, assumed))
    elif unlabelled:
        message = f"{len(unlabelled):,} row(s) of {path} have no label and are left out: {some(unlabelled)}."
        notices.append(Notice("unlabelled_rows", message))
    if half_timed:
        message = f"Row(s) {some(half_timed)} of {path} lack a start or an end; the file's own is taken."
        notices.append(Notice("missing_times", message))
    return notices


def assumption(count: int, path: Path, label: str) -> Notice:
    message = f"Nobody labelled {count:,} clip(s) of {path}: their label {label!r} is an assumption."
    return Notice("assumed_label", message)


def _fields(path: Path, columns: Sequence[str], *, labelled: bool) -> dict[str, str]:
    """Which column holds each field."""
    fields = {
        name: found
        for name, headers in _HEADERS.items()
        if (found := next((header for header in headers.split() if header in columns), None))
    }
    if "path" not in fields:
        raise BhavaError(f"{path} has no `path` column. A manifest needs a header with `path` and `label`.")
    if labelled and "label" not in fields:
        raise BhavaError(
            f"{path} has no `label` column, only: {some(columns, 12)}. "
            "Add one, or give every clip one label with `bhava evaluate --assume LABEL`."
        )
    for column in columns:  # passing over such a column would score whole files without a word
        unit = re.fullmatch(r"(start|end)(?:_time)?_?[(\[]?(?:ms|msec|samples?|frames?)[)\]]?", column)
        if unit and unit[1] not in fields:
            raise BhavaError(f"{path} has a column {column!r}. Give times in seconds, under `{unit[1]}`.")
    return fields


def _locator(folder: Path, written: Sequence[str]) -> Callable[[str], Path]:
    """What turns a manifest's paths into this machine's."""
    root = _foreign_root(folder, [text for text in written if _FOREIGN.match(text)]) if os.name != "nt" else 0

    def locate(text: str) -> Path:
        if root and _FOREIGN.match(text):
            return folder.joinpath(*PureWindowsPath(text).parts[root:])
        path = folder / (os.path.expanduser(text) if text[0] == "~" else text)  # noqa: PTH111 (never raises)
        if text.isascii() and "\\" not in text:
            return path
        # macOS stores accents apart from their letters, and editors join them again.
        slashed = text.replace("\\", "/")
        forms = [folder / unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")]
        return next(filter(os.path.exists, [path, folder / slashed, *forms]), folder / slashed)

    return locate


def _foreign_root(folder: Path, written: Sequence[str]) -> int:
    """How many leading parts of another machine's absolute paths stand for the manifest's folder.

    Only parts that all the paths share are dropped, so two files never become one.
    """
    paths = [PureWindowsPath(text).parts for text in written]
    shared = len(os.path.commonprefix([parts[:-1] for parts in paths]))  # noqa: RUF071 (compares parts)
    fits = (
        count
        for count in range(1, shared + 1)
        if any(os.path.exists(folder.joinpath(*parts[count:])) for parts in paths[:20])  # noqa: PTH110
    )
    return next(fits, 0)


def _check_separators(path: Path, rows: Sequence[Row], fields: dict[str, str]) -> None:
    """`1,250` is a second and a quarter, unless other times show that the comma groups thousands."""
    names = [fields[name] for name in ("start", "end") if name in fields]
    times = [(number, row[name]) for number, row in rows for name in names if name in row]
    for mark, other in (",.", ".,"):
        grouped = re.compile(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")
        marked = [(number, text) for number, text in times if mark in text and other not in text]
        if (
            marked
            and all(grouped.fullmatch(text) for _, text in marked)
            and any(other in t for _, t in times)
        ):
            number, text = marked[0]
            raise BhavaError(
                f"The time {text!r} in row {number} of {path} is ambiguous: other times use {other!r} for "
                "decimals. Write seconds with one kind of decimal mark and no thousands separator."
            )


def _times(start: str, end: str, origin: str) -> tuple[float | None, float | None]:
    first, last = _seconds(start, origin), _seconds(end, origin)
    if last is not None and last <= (first or 0):
        raise BhavaError(f"The clip in {origin} ends at {last:g} s, which is not after its start.")
    return first, last


def _seconds(text: str, origin: str) -> float | None:
    if text.lower() in _NOTHING:
        return None
    plain = _THOUSANDS.sub("", unicodedata.normalize("NFKC", text)).replace(",", ".")
    if found := _CLOCK.fullmatch(plain):
        hours, minutes, seconds, exponent = found.groups("")
        total = 3600 * float(hours or 0) + 60 * float(minutes or 0) + float(seconds + exponent)
        if math.isfinite(total * 1e6):
            return total
    raise BhavaError(f"The time {text!r} in {origin} is neither seconds from 0 nor h:mm:ss.")
