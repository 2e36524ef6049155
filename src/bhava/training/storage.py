"""Arrays kept on disk, so that memory does not grow with the hours of audio."""

import hashlib
import io
import math
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock

import msgspec
import numpy as np
import platformdirs

from bhava import __version__
from bhava.audio.samples import Floats
from bhava.files import write_whole


def cache_folder() -> Path:
    folder = Path(os.environ.get("BHAVA_CACHE") or platformdirs.user_cache_dir("bhava"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # features tell who is speaking
    return folder


def digest(*settings: object) -> str:
    """A key for anything that JSON can hold, this release included: its code may compute otherwise."""
    return hashlib.sha256(msgspec.json.encode([__version__, *settings], order="sorted")).hexdigest()[:24]


def cached(key: str, samples: Floats, compute: Callable[[Floats], Floats]) -> Floats:
    """`compute(samples)`, remembered under the samples themselves and `key`, a digest of the settings."""
    path = cache_folder() / "features" / key / f"{hashlib.sha256(samples.tobytes()).hexdigest()[:32]}.npy"
    try:
        values: Floats = np.load(path)
    except (OSError, ValueError, EOFError):
        values, content = compute(samples), io.BytesIO()
        np.save(content, values)
        write_whole(path, content.getvalue(), durable=False)
    return values


class Shelf:
    """A list of float arrays in a nameless temporary file, which not even a kill leaves behind."""

    def __init__(self, arrays: Iterable[Floats] = ()) -> None:
        # Not the system's temporary folder, which may be held in memory.
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
        self._lock = Lock()
        self._offsets: list[int] = []
        self.shapes: list[tuple[int, ...]] = []
        for array in arrays:
            self.add(array)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> Floats:
        array = np.empty(math.prod(self.shapes[index]), np.float32)
        with self._lock:
            self._file.seek(self._offsets[index])
            self._file.readinto(array.data)
        return array.reshape(self.shapes[index])

    def add(self, array: Floats) -> int:
        with self._lock:
            self._offsets.append(self._file.seek(0, os.SEEK_END))
            self._file.write(np.ascontiguousarray(array, np.float32).tobytes())
            self.shapes.append(array.shape)
            return len(self.shapes) - 1

    def stack(self, indices: Iterable[int]) -> Floats:
        return np.stack([self[index] for index in indices])
