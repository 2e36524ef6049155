"""Linear discriminants, one for each layer of an encoder, fitted from sums that are gathered in chunks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.training.examples import Examples
from bhava.training.storage import Shelf

_CHUNK = 512
ABSENT = -1e4  # the logit of a label that has no training clip


@dataclass(frozen=True)
class Linear:
    weight: Floats  # (embedding, labels)
    bias: Floats

    def __call__(self, embeddings: Floats) -> Floats:
        return embeddings @ self.weight + self.bias

    def logits(self, embeddings: Shelf, rows: Indices) -> Floats:
        parts = [self(embeddings.stack(chunk)) for chunk in chunks(rows)]
        return np.concatenate([np.empty((0, len(self.bias)), np.float32), *parts])

    def named(self, prefix: str) -> dict[str, Floats]:
        return {f"{prefix}weight": self.weight, f"{prefix}bias": self.bias}

    def humbled(self, means: Floats) -> "Linear":
        """Scaled until a label leads by one logit at its mean, for when no held-out clip can calibrate."""
        known = self.bias != ABSENT
        logits = np.sort(self(means)[np.ix_(known, known)], axis=1)
        scale = max(float(np.diff(logits[:, -2:]).mean()), 1.0) if known.sum() > 1 else 1.0
        return Linear(self.weight / scale, np.where(known, self.bias / scale, self.bias))


class Discriminants:
    """Labels count alike however many clips they have, and pieces count by their duration."""

    def __init__(self, examples: Examples, embeddings: Shelf, rows: Indices, layers: int) -> None:
        self._layers = layers
        labels, width = len(examples.labels), embeddings.shapes[0][0]
        totals, seconds = np.zeros((labels, width)), np.zeros(labels)
        for chunk in chunks(rows):
            weights = (
                np.eye(labels)[examples.truth[chunk % len(examples)]].T
                * examples.seconds[chunk % len(examples)]
            )
            totals += weights @ embeddings.stack(chunk)
            seconds += weights.sum(1)
        self._present = seconds > 0
        self.means = (totals / seconds.clip(1e-9)[:, None]).astype(np.float32)
        self.means[~self._present] = self._centre = self.means[self._present].mean(0)
        self._within = torch.zeros(layers, width // layers, width // layers)
        for chunk in chunks(rows):
            pieces = chunk % len(examples)
            shares = np.sqrt(examples.seconds[pieces, None] / seconds.sum(), dtype=np.float32)
            residuals = self._by_layer(
                (embeddings.stack(chunk) - self.means[examples.truth[pieces]]) * shares
            )
            self._within.baddbmm_(residuals.mT, residuals)

    def solve(self, shrinkage: float) -> Linear:
        """The average of the layers' discriminants, each covariance shrunk towards its values' variances."""
        shifts = self._by_layer(self.means - self._centre)
        covariance = self._within.clone()
        variances = covariance.diagonal(dim1=1, dim2=2)
        variances += shrinkage * (variances + shifts.square().mean(1)) + 1e-10
        solved = torch.cholesky_solve(shifts.mT, torch.linalg.cholesky(covariance)) / self._layers
        weight = solved.unflatten(1, (2, -1)).transpose(0, 1).flatten(0, 2).numpy()
        bias = -((self.means + self._centre) / 2 * weight.T).sum(1)
        return Linear(weight, np.where(self._present, bias, ABSENT).astype(np.float32))

    def _by_layer(self, rows: Floats) -> Tensor:
        """(rows, embedding) as (layers, rows, that layer's means and deviations)."""
        return torch.from_numpy(rows).reshape(len(rows), 2, self._layers, -1).permute(2, 0, 1, 3).flatten(2)


def chunks(rows: Indices) -> Iterator[Indices]:
    return (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
