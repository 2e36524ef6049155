"""Many recordings: a record for each, in order, whatever happens to the others."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event

from bhava.audio.decode import Recording, Source, name_of
from bhava.audio.find import find_recordings
from bhava.errors import BhavaError
from bhava.inference.pipeline import Pipeline, Watch
from bhava.inference.result import Result
from bhava.parallel import ordered_map

STDIN = "-"


def expand(inputs: Iterable[Source]) -> Iterator[Source]:
    """Each folder replaced by its recordings. One with none stays, so that it gets an error record."""
    for source in inputs:
        if is_folder(source):
            found = find_recordings(str(source))
            yield next(found, source)
            yield from found
        else:
            yield source


def predict_one(
    pipeline: Pipeline,
    source: Source,
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
    alone: bool = False,
) -> Result:
    """A record even if the recording cannot be read."""
    name = name_of(source)
    try:
        if is_folder(source) and os.access(str(source), os.R_OK):
            raise BhavaError("The folder holds no audio or video files.")
        audio = sys.stdin.buffer if isinstance(source, str) and source == STDIN else source
        recording = Recording(audio, pipeline.model.spec.front_end.rate, name=name)
        return pipeline.run(recording, jobs=jobs, watch=watch, alone=alone)
    except BhavaError as error:
        return failure(pipeline, name, str(error))


def failure(pipeline: Pipeline, name: str | None, cause: str) -> Result:
    return Result(file=name, status="error", model=pipeline.model.id, error=cause)


def predict_all(
    pipeline: Pipeline,
    sources: Iterable[Source],
    *,
    jobs: int | None = None,
    watch: Watch | None = None,
    alone: bool = False,
) -> Generator[Result]:
    stopped = Event()

    def on_block(recording: Recording) -> None:
        if stopped.is_set():  # or Ctrl-C would wait for a three-hour file
            raise CancelledError
        if watch:
            watch(recording)

    try:
        yield from ordered_map(
            lambda source: predict_one(pipeline, source, jobs=jobs, watch=on_block, alone=alone),
            sources,
            jobs,
        )
    finally:
        stopped.set()


def is_folder(source: Source) -> bool:
    return isinstance(source, str | Path) and os.path.isdir(source)  # noqa: PTH112 (never raises)
