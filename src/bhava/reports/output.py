"""Where a batch's records go: each is written as it comes, and none is ever half there."""

import json
import os
from collections.abc import Sequence
from pathlib import Path, PurePath

import msgspec

from bhava.errors import BhavaError
from bhava.files import utf8, write_whole
from bhava.inference.result import Result
from bhava.reports.formats import Format


class RecordFile:
    """Appends each record in one write. If the disk fills, the file still ends at a whole record."""

    def __init__(self, path: Path, form: Format, labels: Sequence[str], *, resume: bool = False) -> None:
        self._path, self._form, self._labels = path, form, labels
        self.kept: Path | None = None
        path.parent.mkdir(parents=True, exist_ok=True)
        if not resume and path.is_file() and not path.is_symlink() and path.stat().st_size:
            self.kept = path.replace(path.with_name(f"{path.name}.previous"))  # it may be days of work
        self._file = path.open("ab" if resume else "wb", buffering=0)
        self._append(form.header(labels))

    def write(self, result: Result) -> None:
        self._append(self._form.render(result, self._labels))

    def close(self) -> None:
        self._file.close()

    def _append(self, text: str) -> None:
        size, data = os.fstat(self._file.fileno()).st_size, utf8(text)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            if self._path.is_file():
                self._file.truncate(size)
            advice = " Make room, then run again with --resume." * (self._form is Format.JSONL)
            message = f"{error.strerror}. The records written so far are kept.{advice}"
            raise OSError(error.errno, message, str(self._path)) from error


class TimelineFiles:
    """A label file for each recording: at `path`, or given `roots`, inside it, laid out as the inputs are."""

    def __init__(self, path: Path, form: Format, roots: Sequence[str] | None = None) -> None:
        self._path, self._form, self._roots = path, form, roots
        self._taken: set[str] = set()

    def write(self, result: Result) -> None:
        if result.status != "error":
            write_whole(self._place(PurePath(result.file or "audio")), self._form.render(result, []))

    def close(self) -> None:
        pass

    def _place(self, file: PurePath) -> Path:
        if self._roots is None:
            return self._path
        root = next((root for root in map(PurePath, self._roots) if root in file.parents), file.parent)
        stem = self._path / file.relative_to(root).with_suffix("")
        name, copy = f"{stem}{self._form.suffix}", 1
        while name.lower() in self._taken:  # call.wav and call.mp3 must not overwrite each other
            copy += 1
            name = f"{stem}-{copy}{self._form.suffix}"
        self._taken.add(name.lower())
        return Path(name)


class _Written(msgspec.Struct):
    file: str
    status: str
    model: str


def finished_records(path: Path, model: str) -> dict[str, str]:
    """The status of each file in an earlier run's JSON Lines. A last line cut short by a kill is removed."""
    finished, whole = {}, 0
    if not path.is_file():
        return {}
    with path.open("r+b") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") and b'{"file": '.startswith(line.strip(b"\0")[:9]):
                file.truncate(whole)
                break
            try:
                record = msgspec.convert(json.loads(line), _Written)
            except (ValueError, msgspec.ValidationError):
                raise BhavaError(f"Cannot resume: line {number} of {path} is not a Bhava record.") from None
            if record.model != model:
                raise BhavaError(f"Cannot resume: {path} was written by {record.model}, and this is {model}.")
            finished[record.file] = record.status
            whole += len(line)
    return finished
