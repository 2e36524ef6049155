"""The work of the local pool, on a Ray cluster."""

import logging
import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
import ray.cloudpickle
from ray.exceptions import RayError, RayTaskError

from bhava import __version__
from bhava.audio.decode import Source, name_of
from bhava.errors import BhavaError
from bhava.inference.batch import STDIN, failure, predict_one
from bhava.inference.pipeline import Pipeline
from bhava.inference.result import Result

In = TypeVar("In")
Out = TypeVar("Out")

_RETRIES = 3
_RUNNING, _HELD = 2, 64  # for each CPU: items sent and unfinished, and results waiting behind a slow one
_CONNECT_SECONDS = 5
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0"


def cluster_map(
    address: str,
    work: Callable[[In], Out],
    items: Iterable[In],
    *,
    lost: Callable[[In, str], Out] | None = None,
) -> Generator[Out]:
    """Like `map`, with one CPU of the cluster for each item. Connects at once, and reads few items ahead.

    `work` is pickled once, and unpickled once by each worker. An item whose worker dies is tried again;
    if it keeps killing them, `lost` gives its result from the cause. What `work` raises is raised here.
    Ray prints its news to `sys.stdout`, which therefore points to stderr until the map ends.
    """
    results = _results(address, work, items, lost)
    next(results)  # so that a wrong address fails before the caller opens its output
    return results


def predict_on_cluster(
    address: str, pipeline: Pipeline, sources: Iterable[Source], *, alone: bool = False
) -> Generator[Result]:
    """`predict_all` on a cluster. Each file's bytes travel with its task, so no shared disk is needed."""

    def lost(parcel: _Parcel, cause: str) -> Result:
        return failure(pipeline, parcel.name, cause)

    parcels = (_pack(pipeline, source, alone) for source in sources)
    return cluster_map(address, partial(_predict, pipeline, alone), parcels, lost=lost)


@dataclass(frozen=True)
class _Parcel:
    name: str | None
    content: "ray.ObjectRef[Any] | Result"  # a file's bytes, or the record of one that cannot be sent


def _pack(pipeline: Pipeline, source: Source, alone: bool) -> _Parcel:
    name = name_of(source)
    if isinstance(source, str | os.PathLike) and name != STDIN and os.path.isfile(source):  # noqa: PTH113
        with suppress(OSError, ValueError):
            # Mapped, so that the bytes go from the disk to Ray's object store without filling our memory.
            return _Parcel(name, ray.put(np.asarray(np.memmap(source, np.uint8, "r"))))
    # A missing or empty file gets the same words as in a local run, and a pipe is heard here.
    return _Parcel(name, predict_one(pipeline, source, alone=alone))


def _predict(pipeline: Pipeline, alone: bool, parcel: _Parcel) -> Result:
    if isinstance(parcel.content, Result):
        return parcel.content
    file: Any = _SharedFile(parcel.name, ray.get(parcel.content))
    return predict_one(pipeline, file, jobs=1, alone=alone)


class _SharedFile:
    """Reads bytes where they lie in the object store. `io.BytesIO` would copy them all."""

    def __init__(self, name: str | None, content: NDArray[np.uint8]) -> None:
        self.name, self._content, self._at = name, content, 0

    def read(self, size: int) -> bytes:
        data = self._content[self._at : self._at + size].tobytes()
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        at = offset + (0, self._at, len(self._content))[whence]
        if at < 0:
            raise ValueError("negative position")
        self._at = at

    def tell(self) -> int:
        return self._at

    def seekable(self) -> bool:
        return True


@dataclass
class _Task:
    item: Any
    future: "ray.ObjectRef[Any] | None"
    result: Any = None


def _results(
    address: str, work: Callable[[Any], Any], items: Iterable[Any], lost: Callable[[Any, str], Any] | None
) -> Generator[Any]:
    with _connected(address):
        remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run)
        # In a tuple, a reference reaches the worker as it is, and is fetched only the first time.
        shipped = (ray.put(ray.cloudpickle.dumps(work)),)  # type: ignore[no-untyped-call]
        queue: deque[_Task] = deque()
        running: dict[Any, _Task] = {}
        items = iter(items)
        yield None
        while True:
            cpus = _cpus()
            for item in islice(items, max(min(_RUNNING * cpus - len(running), _HELD * cpus - len(queue)), 0)):
                queue.append(_Task(item, remote.remote(__version__, shipped, item)))
                running[queue[-1].future] = queue[-1]
            if not running:
                return
            (future,), _ = ray.wait(list(running))
            task = running.pop(future)
            task.result = _collect(task, lost)
            task.item = task.future = None  # which frees the audio
            while queue and queue[0].future is None:
                yield queue.popleft().result


def _collect(task: _Task, lost: Callable[[Any, str], Any] | None) -> Any:
    try:
        result, raised = ray.get(task.future)  # type: ignore[arg-type]
    except RayTaskError as error:
        said = str(error.cause).strip().rpartition("\n")[2] or type(error.cause).__name__
        raise BhavaError(
            f"A worker failed: {said}. Every node needs Bhava {__version__}, with this one's extras."
        ) from error
    except RayError as error:
        cause = f"The cluster lost this work {_RETRIES + 1} times ({type(error).__name__})."
        if lost is None:
            raise ChildProcessError(cause) from error
        return lost(task.item, cause)
    if raised:
        raise raised
    return result


def _run(version: str, shipped: tuple[Any], item: Any) -> tuple[Any, Exception | None]:
    if version != __version__:
        raise BhavaError(f"this node has Bhava {__version__}")
    try:
        return _unpacked(*shipped)(item), None
    except (BhavaError, OSError) as error:  # Ray would wrap the message in a traceback
        return None, error


@lru_cache(maxsize=1)
def _unpacked(reference: Any) -> Any:
    return pickle.loads(ray.get(reference))


def _cpus() -> int:
    return max(int(ray.cluster_resources().get("CPU", 0)), 1)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    if ray.is_initialized():  # the caller's own connection
        yield
        return
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise BhavaError(f"No Ray cluster can be joined at {address}: {cause.rstrip('.')}.") from error
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray would try a dead address, or another program's port, for minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if not (place.hostname and place.port):
        raise ValueError("give HOST:PORT, ray://HOST:PORT or auto")
    with socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS) as connection:
        if os.environ.get("RAY_USE_TLS", "0").lower() in ("0", "false"):
            connection.sendall(_HTTP2_GREETING)
            if connection.recv(4)[3:] != b"\x04":  # gRPC answers with its SETTINGS frame
                raise ValueError("the program at that port is not Ray's head (usually at 6379)")
