"""Decoding clips: each file once, on several threads, in bounded memory."""

import hashlib
import math
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TypeVar

import numpy as np

from bhava.audio.channels import mix
from bhava.audio.decode import Recording
from bhava.audio.samples import MAX_SECONDS, SPEECH_RATE, Floats
from bhava.corpora.dataset import Clip
from bhava.errors import AudioError, Notice
from bhava.parallel import ordered_map
from bhava.progress import track

T = TypeVar("T")

MAX_CLIP_SECONDS = 3600.0  # a clip is held in memory whole; the file that it is cut from may be longer
_END_SLACK = 1.0  # seconds by which a rounded `end` may pass the end of the file
_LISTED = 200


@dataclass(frozen=True, slots=True)
class Unreadable:
    cause: str


def map_clips(
    work: Callable[[Clip, Floats], T],
    clips: Sequence[Clip],
    rate: int = SPEECH_RATE,
    *,
    description: str,
    jobs: int | None = None,
    warnings: list[Notice] | None = None,
) -> list[T]:
    """`work` on each clip's (samples, channels) block, in the clips' order. One error names all bad files.

    A file that was only partly readable is noted in `warnings`.
    """
    _refuse(clips, [None if os.path.exists(c.path) else Unreadable("There is no such file.") for c in clips])  # noqa: PTH110 (never raises)
    results = try_clips(
        work, clips, rate, description=description, jobs=jobs, warnings=warnings, keep_working=False
    )
    _refuse(clips, results)
    return [result for result in results if not isinstance(result, Unreadable)]


def try_clips(
    work: Callable[[Clip, Floats], T],
    clips: Sequence[Clip],
    rate: int = SPEECH_RATE,
    *,
    description: str,
    jobs: int | None = None,
    warnings: list[Notice] | None = None,
    keep_working: bool = True,
) -> list[T | Unreadable]:
    """As `map_clips`, with an `Unreadable` in place of each failure.

    Without `keep_working`, the clips after a failure are decoded only to find the other failures.
    """
    failed = Event()
    losses: dict[Path, list[Notice]] = {}

    def run(task: tuple[int, Floats | Unreadable | None]) -> tuple[int, T | Unreadable]:
        index, block = task
        if block is None:
            _, block = next(_cut(clips, [index], rate, losses))
        if isinstance(block, Unreadable):
            failed.set()
            return index, block
        return index, Unreadable("") if failed.is_set() and not keep_working else work(clips[index], block)

    results = dict(track(ordered_map(run, _tasks(clips, rate, losses), jobs), description, len(clips)))
    if warnings is not None:
        warnings += [Notice(n.code, f"{path}: {n.message}") for path in sorted(losses) for n in losses[path]]
    return [results[index] for index in range(len(clips))]


def fingerprint(block: Floats) -> str:
    """A hash of 16 kHz samples, the same in any lossless format. Model folders store it: never change it."""
    samples = np.rint(mix(block).astype(np.float64).clip(-65_535, 65_535) * 32_768).astype("<i4")
    return hashlib.sha256(samples.tobytes()).hexdigest()[:16]


def fingerprints(clips: Sequence[Clip], *, jobs: int | None = None) -> list[str]:
    return map_clips(lambda _, block: fingerprint(block), clips, description="Reading audio", jobs=jobs)


def _tasks(
    clips: Sequence[Clip], rate: int, losses: dict[Path, list[Notice]]
) -> Iterator[tuple[int, Floats | Unreadable | None]]:
    """A file with one row is left for a worker to decode; one with many is cut here as they are needed."""
    rows = defaultdict(list)
    for index, clip in enumerate(clips):
        rows[clip.path].append(index)
    for indices in rows.values():
        if len(indices) == 1:
            yield indices[0], None
        else:
            yield from _cut(clips, indices, rate, losses)


def _cut(
    clips: Sequence[Clip], indices: list[int], rate: int, losses: dict[Path, list[Notice]]
) -> Iterator[tuple[int, Floats | Unreadable]]:
    """The rows of one file, each as soon as the stream has passed its end."""
    waiting = deque(sorted(indices, key=lambda index: clips[index].start or 0))
    begun: dict[int, list[Floats]] = {}
    whole = all(clips[index].start is None and clips[index].end is None for index in indices)
    recording = Recording(
        clips[indices[0]].path, rate, max_seconds=MAX_CLIP_SECONDS if whole else MAX_SECONDS
    )
    heard = 0
    try:
        for block in recording:
            offset, heard = heard, heard + len(block)
            while waiting and _span(clips[waiting[0]], rate)[0] < heard:
                begun[waiting.popleft()] = []
            for index in list(begun):
                start, end = _span(clips[index], rate)
                begun[index].append(block[max(start - offset, 0) : int(min(end, heard)) - offset])
                if min(end, heard) - start > MAX_CLIP_SECONDS * rate:
                    del begun[index]
                    yield index, Unreadable("The clip is longer than the limit of one hour.")
                elif end <= heard:
                    yield index, np.concatenate(begun.pop(index))
            if not waiting and not begun:
                return
    except AudioError as error:
        yield from ((index, Unreadable(str(error))) for index in [*begun, *waiting])
        return
    if recording.warnings:
        losses[clips[indices[0]].path] = recording.warnings
    for index in [*begun, *waiting]:
        yield index, _last_part(clips[index], begun.pop(index, []), heard / rate)


def _span(clip: Clip, rate: int) -> tuple[int, float]:
    return round((clip.start or 0) * rate), math.inf if clip.end is None else round(clip.end * rate)


def _last_part(clip: Clip, parts: list[Floats], duration: float) -> Floats | Unreadable:
    if (clip.start and not parts) or (clip.end or 0) > duration + _END_SLACK:
        return Unreadable(f"The row's times, read as seconds, pass the end of the file at {duration:.2f} s.")
    return np.concatenate(parts) if parts else np.empty((0, 1), np.float32)


def _refuse(clips: Sequence[Clip], results: Sequence[object]) -> None:
    faults = [
        f"  {clip.place}: {result.cause}"
        for clip, result in zip(clips, results, strict=True)
        if isinstance(result, Unreadable) and result.cause
    ]
    if faults:
        rest = ["  `bhava inspect --format json` lists the rest."] * (len(faults) > _LISTED)
        raise AudioError("\n".join([f"{len(faults):,} clip(s) cannot be read:", *faults[:_LISTED], *rest]))
