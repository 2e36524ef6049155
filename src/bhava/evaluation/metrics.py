"""Scores of predictions. Labels are integers, and a prediction of -1 (no speech) is wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]

CALIBRATION_BINS = 15


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The share of clips that are right, also called weighted average recall (WAR)."""
    return float(np.mean(np.asarray(truth) == np.asarray(predicted)))


def uar(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Unweighted average recall, over the labels that occur in `truth`."""
    return float(overall(tally(truth, predicted)[0])["uar"])


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean F1 of the labels that occur in `truth`."""
    return float(overall(tally(truth, predicted)[0])["macro_f1"])


def confusion(truth: ArrayLike, predicted: ArrayLike, labels: int) -> NDArray[np.intp]:
    """Counts with a row for each true label, a column for each answer, and a last column for no speech."""
    cells = np.asarray(truth) * (labels + 1) + np.asarray(predicted) % (labels + 1)
    return np.bincount(cells, minlength=labels * (labels + 1)).reshape(labels, labels + 1)


def tally(truth: ArrayLike, predicted: ArrayLike, groups: ArrayLike = 0) -> Doubles:
    """(groups, 3, labels): how often each label was right, was true, and was answered."""
    true, answer, group = np.broadcast_arrays(truth, predicted, groups)
    labels = int(max(true.max(), answer.max())) + 1
    counts = np.zeros((int(group.max()) + 1, 3, labels))
    for row, (label, counted) in enumerate(
        [(true, true == answer), (true, true >= 0), (answer, answer >= 0)]
    ):
        np.add.at(counts[:, row], (group[counted], label[counted]), 1)
    return counts


def per_label(counts: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Precision, recall and F1 from tallies. Each is 0 where it would divide by 0."""
    right, true, answered = np.moveaxis(counts, -2, 0)
    return (
        right / np.maximum(answered, 1),
        right / np.maximum(true, 1),
        2 * right / np.maximum(true + answered, 1),
    )


def overall(counts: Doubles) -> dict[str, Any]:
    """The headline figures of a tally, or of each of a stack of tallies."""
    right, true, _ = np.moveaxis(counts, -2, 0)
    precision, recall, f1 = (figure.mean(axis=-1, where=true > 0) for figure in per_label(counts))
    return {
        "accuracy": right.sum(-1) / true.sum(-1),
        "uar": recall,
        "macro_precision": precision,
        "macro_f1": f1,
    }


def auc(scores: ArrayLike, positive: ArrayLike) -> float | None:
    """The chance that a positive clip scores above a negative one, ties counting half."""
    values, wanted = np.asarray(scores), np.asarray(positive, bool)
    if wanted.all() or not wanted.any():
        return None
    negatives = np.sort(values[~wanted])
    below = np.searchsorted(negatives, values[wanted], "left") + np.searchsorted(
        negatives, values[wanted], "right"
    )
    return float(below.mean() / (2 * len(negatives)))


def reliability(confidence: ArrayLike, correct: ArrayLike) -> tuple[Doubles, Doubles, NDArray[np.intp]]:
    """The mean confidence, the accuracy and the clips of each equal-width bin that holds any."""
    sure = np.asarray(confidence, float)
    bins = np.clip(np.ceil(sure * CALIBRATION_BINS).astype(np.intp) - 1, 0, CALIBRATION_BINS - 1)
    _, bins, clips = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, sure) / clips, np.bincount(bins, np.asarray(correct, float)) / clips, clips


def calibration_error(confidence: ArrayLike, correct: ArrayLike) -> float:
    """Expected calibration error: how far confidence is from accuracy, averaged over the clips."""
    sure, right, clips = reliability(confidence, correct)
    return float(np.abs(sure - right) @ clips / max(clips.sum(), 1))
