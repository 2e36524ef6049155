"""Temperature scaling: one number that makes confidence match accuracy and changes no label."""

import math

import numpy as np
from numpy.typing import ArrayLike

_COLDEST, _HOTTEST = 1e-3, 1e3


def fit_temperature(logits: ArrayLike, truth: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The divisor of (clips, labels) held-out logits that gives the true labels the highest likelihood.

    As in Platt's method, the targets keep one clip's worth of doubt. Otherwise a few clips that are all
    right would drive the temperature to 0, and every later answer to 100%.
    """
    values = np.asarray(logits, np.float64)
    if not len(values):
        return 1.0
    values = values - values.max(axis=1, keepdims=True)
    possible = np.isfinite(values)  # a fold that lacked a label gives it -inf
    doubt = 1 / (len(values) + 2)
    targets = doubt * possible / possible.sum(axis=1, keepdims=True)
    targets[np.arange(len(values)), np.asarray(truth)] += 1 - doubt
    shares = np.ones(len(values)) if weights is None else np.asarray(weights, np.float64)
    shares = shares * possible[np.arange(len(values)), np.asarray(truth)]
    finite = np.where(possible, values, 0)
    if not finite.any():
        return 1.0

    # The loss is convex in 1 / temperature, so the sign of its slope says on which side the best one lies.
    low, high = math.log(_COLDEST), math.log(_HOTTEST)
    for _ in range(40):
        middle = (low + high) / 2
        odds = np.exp(values / math.exp(middle))
        slope = shares @ ((odds / odds.sum(axis=1, keepdims=True) - targets) * finite).sum(axis=1)
        low, high = (middle, high) if slope > 0 else (low, middle)
    return math.exp((low + high) / 2)
