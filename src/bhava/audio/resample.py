"""Changing the sample rate of a stream."""

import numpy as np
import soxr

from bhava.audio.samples import Floats


class Resampler:
    """Takes blocks of any size; the output does not depend on how they were cut."""

    def __init__(self, source: float, target: int, channels: int) -> None:
        self._nothing = np.empty((0, channels), np.float32)
        self._stream = None if source == target else soxr.ResampleStream(source, target, channels)

    def push(self, block: Floats, *, last: bool = False) -> Floats:
        if self._stream is None:
            return block
        resampled: Floats = self._stream.resample_chunk(np.ascontiguousarray(block), last=last)
        return resampled

    def flush(self) -> Floats:
        return self.push(self._nothing, last=True)
