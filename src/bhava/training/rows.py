"""The inputs that a network learns from or is checked on, read from disk as they are needed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.training.storage import Shelf


@dataclass(frozen=True)
class Rows:
    places: list[tuple[Shelf, int]]
    truth: Indices

    @classmethod
    def of(cls, table: Shelf, rows: Iterable[int], truth: Indices) -> Self:
        return cls([(table, row) for row in rows], truth)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Floats:
        table, row = self.places[index]
        return table[row]

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(self.places + other.places, np.concatenate([self.truth, other.truth]))

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [table.shapes[row] for table, row in self.places]

    def stack(self, indices: Iterable[int]) -> Floats:
        return np.stack([self[index] for index in indices])

    def statistics(self) -> tuple[Floats, Floats]:
        """The mean and the deviation of each value, over all frames."""
        count, total, squares = 0, np.zeros(1), np.zeros(1)
        for index in range(len(self)):
            frames = self[index].astype(np.float64)
            count, total = count + len(frames), total + frames.sum(axis=0)
            squares = squares + np.square(frames).sum(axis=0)
        deviation = np.sqrt((squares / count - np.square(total / count)).clip(0))
        return (total / count).astype(np.float32), np.where(deviation > 1e-6, deviation, 1).astype(np.float32)
