"""Where a batch's records go: each is written as it comes, and none is ever half there."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path, PurePath
from typing import TextIO

import msgspec

from bhava.errors import BhavaError
from bhava.files import utf8, write_whole
from bhava.inference.result import Result
from bhava.progress import say
from bhava.reports.formats import Format
from bhava.reports.text import one_line


def open_sink(
    place: Path | TextIO, form: Format, labels: Sequence[str], roots: Sequence[str] | None, resume: bool
) -> "RecordStream | RecordFile | TimelineFiles":
    """Given `roots`, the inputs as they were named, `place` is a folder for label files."""
    if not isinstance(place, Path):
        return RecordStream(place, form, labels)
    if form.one_recording:
        return TimelineFiles(place, form, roots)
    return RecordFile(place, form, labels, resume=resume)


class RecordStream:
    def __init__(self, stream: TextIO, form: Format, labels: Sequence[str]) -> None:
        self._stream, self._form, self._labels = stream, form, labels
        stream.write(form.header(labels))

    def write(self, result: Result) -> None:
        self._stream.write(self._form.render(result, self._labels, colour=self._stream.isatty()))
        self._stream.flush()

    def close(self) -> None:
        pass


class RecordFile:
    """Appends each record in one write. If the disk fills, the file still ends at a whole record."""

    def __init__(self, path: Path, form: Format, labels: Sequence[str], *, resume: bool = False) -> None:
        self._path, self._form, self._labels = path, form, labels
        path.parent.mkdir(parents=True, exist_ok=True)
        if not resume and path.is_file() and not path.is_symlink() and path.stat().st_size:
            _set_aside(path, next(_spare_names(path)))  # it may be days of work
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
        self._path, self._form = path, form
        self._roots = None if roots is None else set(map(PurePath, roots))
        self._taken: set[str] = set()

    def write(self, result: Result) -> None:
        path, content = self._place(PurePath(result.file or "audio")), utf8(self._form.render(result, []))
        if self._roots is not None and path.is_file() and path.read_bytes() != content:
            # The user did not name this file: it may be their transcript, subtitles or annotation.
            _set_aside(path, next(spare for spare in _spare_names(path) if not spare.exists()))
        write_whole(path, content, durable=False)

    def close(self) -> None:
        pass

    def _place(self, file: PurePath) -> Path:
        if self._roots is None:
            return self._path
        root = next((above for above in reversed(file.parents) if above in self._roots), file.parent)
        inside = file.relative_to(root).with_suffix("")
        stem = self._path / (inside.name if ".." in inside.parts else inside)
        name, copy = f"{stem}{self._form.suffix}", 1
        while name.lower() in self._taken:  # call.wav and call.mp3 must not overwrite each other
            copy += 1
            name = f"{stem}-{copy}{self._form.suffix}"
        self._taken.add(name.lower())
        return Path(name)


def _spare_names(path: Path) -> Iterator[Path]:
    yield path.with_name(f"{path.name}.previous")
    yield from (path.with_name(f"{path.name}.previous-{number}") for number in count(2))


def _set_aside(path: Path, spare: Path) -> None:
    path.replace(spare)
    say(one_line(f"The earlier {path} is now {spare}."))


class _Written(msgspec.Struct):
    file: str
    status: str
    model: str
    scores: dict[str, float] = {}


def finished_records(path: Path, model: str, labels: Sequence[str]) -> dict[str, str]:
    """The status of each file in an earlier run's JSON Lines. A last line cut short by a kill is removed."""
    finished, whole = {}, 0
    if not path.is_file():
        return {}
    with path.open("r+b") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") and b'{"file": '.startswith(line.strip(b"\0")[:9]):
                file.truncate(whole)
                break
            whole += len(line)
            if not line.strip():
                continue
            try:
                record = msgspec.convert(json.loads(line), _Written)
            except (ValueError, msgspec.ValidationError):
                raise BhavaError(f"Cannot resume: line {number} of {path} is not a Bhava record.") from None
            if record.model != model:
                raise BhavaError(f"Cannot resume: {path} was written by {record.model}, and this is {model}.")
            if record.scores and set(record.scores) != set(labels):
                raise BhavaError(
                    f"Cannot resume: {path} was written with --labels {','.join(record.scores)}."
                )
            finished[record.file] = record.status
    return finished
