"""A recording's sound, kept to draw and play: a pipe cannot be read twice, and hours outgrow memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from bhava.audio.channels import mix
from bhava.audio.decode import Recording
from bhava.audio.samples import Floats

_IN_MEMORY = 32 << 20  # bytes, or 17 minutes at 16 kHz; more goes to a temporary file that has no name
_FULL_SCALE = 32_767


class Tape:
    """Mono samples at 16 bits. They play back with the loudest at 1, so a faint recording can be heard."""

    def __init__(self, rate: int) -> None:
        self.rate, self.length = rate, 0
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed with the tape)
        self._blocks: list[tuple[int, int, float]] = []  # start, length and peak
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, block: Floats) -> None:
        if len(block):
            samples = mix(block)
            peak = max(float(np.abs(samples).max()), 1e-20)
            self._file.write(np.rint(samples * (_FULL_SCALE / peak)).astype(np.int16).tobytes())
            self._blocks.append((self.length, len(samples), peak))
            self.length += len(samples)

    def __iter__(self) -> Iterator[Floats]:
        loudest = max((peak for *_, peak in self._blocks), default=1.0)
        for start, length, peak in self._blocks:
            with self._lock:
                self._file.seek(2 * start)
                stored = np.frombuffer(self._file.read(2 * length), np.int16)
            yield stored.astype(np.float32) * np.float32(peak / loudest / _FULL_SCALE)


class Taped(Recording):
    """Stands in for a recording, and copies each block that is read from it to a tape."""

    def __init__(self, recording: Recording, tape: Tape) -> None:
        self._recording, self._tape = recording, tape

    def __getattr__(self, name: str) -> Any:
        return getattr(self._recording, name)

    def __iter__(self) -> Iterator[Floats]:
        for block in self._recording:
            self._tape.add(block)
            yield block
