"""Mixing channels without losing any of them."""

import numpy as np

from bhava.audio.samples import Floats

_OPPOSED = -0.4  # correlation; two people on two channels stay near 0


def mix(block: Floats) -> Floats:
    """Average the last axis, flipping a channel that would cancel the others.

    Takes (samples, channels), or (stretches, samples, channels) to decide for each stretch apart.
    """
    total = block[..., 0]
    for index in range(1, block.shape[-1]):
        channel = block[..., index]
        scale = np.sqrt(_dot(total, total)) * np.sqrt(_dot(channel, channel))
        total = total + np.where(_dot(total, channel) < _OPPOSED * scale, -channel, channel)
    return total / np.float32(block.shape[-1])


def _dot(a: Floats, b: Floats) -> Floats:
    product: Floats = (a * b).sum(axis=-1, keepdims=True)
    return product
