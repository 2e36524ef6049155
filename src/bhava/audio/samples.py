"""Samples as the rest of Bhava takes them, and the limits on them."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bhava.errors import AudioError, LimitError

# float32. A "block" is (samples, channels); anything called `samples` is mono.
Floats = NDArray[np.float32]

SPEECH_RATE = 16_000
MAX_SECONDS = 100 * 3600.0
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 768_000
_MAX_SAMPLE = 1e12  # far above any integer scale, and its square still fits float32


def check_format(rate: object, channels: int) -> None:
    if not isinstance(rate, Real) or not math.isfinite(rate):
        raise AudioError(f"The sample rate must be a number of Hz, not {rate!r}.")
    if not MIN_RATE <= float(rate) <= MAX_RATE:
        raise LimitError(f"The sample rate is {rate} Hz; Bhava reads {MIN_RATE} to {MAX_RATE} Hz.")
    if not 1 <= channels <= MAX_CHANNELS:
        raise LimitError(f"The audio has {channels} channels; Bhava reads 1 to {MAX_CHANNELS}.")


def check_duration(seconds: float, limit: float) -> None:
    if seconds > limit:
        stated = f"{limit / 3600:g} hours" if limit > 3600 else f"{limit:g} seconds"
        raise LimitError(f"The audio is longer than the limit of {stated}. Split it into parts.")


def as_block(samples: ArrayLike) -> NDArray[Any]:
    """A caller's array as (samples, channels), not yet scaled."""
    try:
        array = np.asarray(samples)
    except (TypeError, ValueError, RuntimeError) as error:
        raise AudioError(f"The samples do not form an array: {error}") from error
    if array.dtype.kind not in "fiu" or (array.dtype.kind != "f" and array.dtype.itemsize > 4):
        raise AudioError(f"Samples must be floats or integers of 8, 16 or 32 bits, not {array.dtype}.")
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or min(array.shape) > MAX_CHANNELS:
        raise AudioError(
            f"Samples must have the shape (samples,) or (samples, channels), with at most {MAX_CHANNELS} "
            f"channels, not {array.shape}."
        )
    # No recording has that many channels, so this is the (channels, samples) of librosa and torchaudio.
    return array.T if array.shape[1] > MAX_CHANNELS and len(array) else array


def to_float(block: NDArray[Any]) -> Floats:
    """Scale integers by their type to -1..1, and refuse what is not a number."""
    if block.dtype.kind == "f":
        if not np.abs(block).max(initial=0).item() < _MAX_SAMPLE:
            raise AudioError("The audio holds non-finite samples (NaN or infinity) or absurdly large ones.")
        return block.astype(np.float32, copy=False)
    scaled: Floats = block.astype(np.float32) * np.float32(2.0 ** (1 - 8 * block.dtype.itemsize))
    return scaled - np.float32(1) if block.dtype.kind == "u" else scaled
