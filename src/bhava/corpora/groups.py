"""Clips as arrays of speakers, labels and recordings, from which folds are made that do not leak."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bhava.corpora.dataset import Clip
from bhava.errors import BhavaError

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Fold:
    """Positions among the clips. `validation` is there only where the protocol defines one."""

    name: str
    train: Indices
    test: Indices
    validation: Indices | None = None


def codes(values: Sequence[str | None]) -> tuple[list[str], Indices]:
    """The distinct values, in order (2 before 10), and each value's position among them: -1 for None."""
    names = sorted({value for value in values if value is not None}, key=_natural)
    positions: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    return names, np.array([positions.get(value, -1) for value in values], np.intp)


def _natural(name: str) -> tuple[str, int, str]:
    stem = name.rstrip("0123456789")
    return stem, len(name), name


class Groups:
    def __init__(self, clips: Sequence[Clip], fingerprints: Sequence[str], seed: int) -> None:
        if len(fingerprints) != len(clips):
            raise ValueError("Each clip needs one fingerprint.")
        self.clips = clips
        self.speakers, self.people = codes([clip.person for clip in clips])
        self.speaker_count = len(self.speakers)
        self.label_names, self.labels = codes([clip.label for clip in clips])
        # Numbered as they come, so that a split does not depend on the hashes or on the audio format.
        numbers: dict[str, int] = {}
        self._audio = np.array([numbers.setdefault(each, len(numbers)) for each in fingerprints], np.intp)
        self._random = np.random.default_rng(seed)
        self.withheld = np.zeros(len(clips), bool)  # clips that some fold used for nothing

    def fold(
        self, name: str, test: Mask, validation: Mask | None = None, *, whole_speakers: bool = False
    ) -> Fold:
        """Train on the rest, less any copy of a held-out clip. The test clips stay as the protocol says."""
        barred = self._copies(test)
        if whole_speakers:
            barred |= np.isin(self.people, self.people[test]) & (self.people >= 0)
        checked = np.zeros_like(test) if validation is None else validation & ~barred
        train = ~barred & ~self._copies(checked) & (True if validation is None else ~validation)
        self.withheld |= ~(train | test | checked)
        return Fold(
            name,
            np.flatnonzero(train),
            np.flatnonzero(test),
            np.flatnonzero(checked) if checked.any() else None,
        )

    def speaker_order(self) -> Indices:
        """Speakers at random within their kind: corpus, sex, and label for those who have only one."""
        labels, kinds = defaultdict(set), {}
        for person, clip in zip(self.people.tolist(), self.clips, strict=True):
            labels[person].add(clip.label)
            kinds[person] = clip.source, clip.columns.get("sex") or clip.columns.get("gender", "")
        shuffled = self._random.permutation(self.speaker_count).tolist()
        shuffled.sort(
            key=lambda person: (min(labels[person]) if len(labels[person]) == 1 else "", kinds[person])
        )
        return np.array(shuffled, np.intp)

    def deal_speakers(self, count: int) -> Indices:
        """Each clip's fold. A clip without a speaker gets -1: it is never tested."""
        return np.where(self.people >= 0, _deal(self.speaker_order(), count)[self.people], -1)

    def deal_clips(self, count: int) -> Indices:
        """Each clip's fold, with each label spread evenly and copies of one recording together."""
        _, first = np.unique(self._audio, return_index=True)
        if len(first) < 2:
            raise BhavaError("There are too few different clips to hold any out.")
        order = np.lexsort((self._random.permutation(len(first)), self.labels[first]))
        return _deal(order, count)[self._audio]

    def _copies(self, chosen: Mask) -> Mask:
        held = np.zeros(len(self._audio), bool)
        held[self._audio[chosen]] = True
        return held[self._audio]


def _deal(order: Indices, count: int) -> Indices:
    dealt = np.empty_like(order)
    dealt[order] = np.arange(len(order)) % count
    return dealt
