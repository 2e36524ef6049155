"""Whether one system really scores above another: paired t-tests, corrected for their number."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations

import msgspec
import numpy as np

FEWEST_PAIRS = 3


class Comparison(msgspec.Struct, frozen=True):
    first: str
    second: str
    pairs: int
    difference: float  # the mean of first less second
    p: float
    p_holm: float


def compare(scores: Mapping[str, Mapping[Hashable, float]]) -> list[Comparison]:
    """Each two systems, by their scores on the test sets that they share, if those are at least three."""
    differences = {}
    for first, second in combinations(scores, 2):
        shared = [
            score - scores[second][key] for key, score in scores[first].items() if key in scores[second]
        ]
        if len(shared) >= FEWEST_PAIRS:
            differences[first, second] = shared
    values = [paired_p(shared) for shared in differences.values()]
    return [
        Comparison(*names, len(shared), float(np.mean(shared)), p, corrected)
        for (names, shared), p, corrected in zip(differences.items(), values, holm(values), strict=True)
    ]


def paired_p(differences: Sequence[float]) -> float:
    """Two-sided."""
    from scipy.special import stdtr  # it comes with the `train` extra

    error = np.std(differences, ddof=1) / np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(np.mean(differences)) / max(error, 1e-12)))


def holm(values: Sequence[float]) -> list[float]:
    """p-values that bound the chance of any false finding among them all (Holm, 1979)."""
    order = np.argsort(values)
    raised = np.maximum.accumulate(np.take(values, order) * np.arange(len(values), 0, -1))
    return [min(float(value), 1.0) for value in raised[np.argsort(order)]]
