"""A dataset as a model hears it: each clip cut into the pieces that prediction would score."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.corpora.audio import fingerprint, fingerprints, map_clips
from bhava.corpora.dataset import Clip, Dataset
from bhava.corpora.groups import Indices
from bhava.features.frontend import FrontEnd
from bhava.inference.pipeline import softmax
from bhava.parallel import ordered_map
from bhava.progress import track
from bhava.training.augment import Augment, Change
from bhava.training.storage import Shelf, cached, digest


class Examples:
    """Clips are numbered as in the dataset. Pieces have numbers of their own, in the clips' order."""

    def __init__(self, dataset: Dataset, front_end: FrontEnd) -> None:
        self.dataset, self.front_end = dataset, front_end
        self.clips, self.labels = dataset.clips, dataset.labels
        self._audio = Shelf()
        self._tables: dict[str, Shelf] = {}
        self.warnings = list(dataset.warnings)
        cut = map_clips(self._cut, self.clips, front_end.rate, description="Reading", warnings=self.warnings)
        same_rate = front_end.rate == SPEECH_RATE
        self.fingerprints = [mark for mark, _ in cut] if same_rate else fingerprints(self.clips)
        self._places = [place for _, places in cut for place in places]
        self.clip_of = np.repeat(np.arange(len(cut)), [len(places) for _, places in cut])
        self.seconds = np.array([self._audio.shapes[place][0] / front_end.rate for place in self._places])
        self.clip_truth = np.searchsorted(self.labels, [clip.label for clip in self.clips])
        self.truth = self.clip_truth[self.clip_of]

    def __len__(self) -> int:
        return len(self._places)

    def samples(self, piece: int) -> Floats:
        return self._audio[self._places[piece]]

    def pieces_of(self, clips: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.clip_of, clips))

    def table(
        self, settings: object, compute: Callable[[Floats], Floats], augment: Augment | None = None
    ) -> Shelf:
        """`compute` of every piece, then of each changed copy of every piece (see `with_copies`).

        `settings` must say all that `compute` depends on beside the samples and the front end.
        """
        changes: dict[str, Change | None] = {"": None, **(augment.changes() if augment else {})}
        name = digest(settings, list(changes))
        if name not in self._tables:
            keys = {digest(self.front_end, settings, name): change for name, change in changes.items()}
            works = (
                partial(self._compute, key, compute, change, piece)
                for key, change in keys.items()
                for piece in range(len(self))
            )
            rows = ordered_map(lambda work: work(), works)
            self._tables[name] = Shelf(track(rows, "Computing features", len(self) * len(keys)))
        return self._tables[name]

    def features(self, augment: Augment | None = None) -> Shelf:
        return self.table("front end", self.front_end.extract, augment)

    def with_copies(self, pieces: Indices, table: Shelf) -> Indices:
        """A table's rows for these pieces and their copies. Row `r` is of piece `r % len(self)`."""
        return (np.arange(0, len(table), len(self))[:, None] + pieces).ravel()

    def by_clip(self, clips: Indices, logits: Floats) -> Floats:
        """Clips' probabilities from the logits of `pieces_of(clips)`, by duration. NaN is for no speech."""
        pieces = self.pieces_of(clips)
        totals = np.zeros((len(self.clips), logits.shape[1]))
        np.add.at(totals, self.clip_of[pieces], softmax(logits) * self.seconds[pieces, None])
        with np.errstate(invalid="ignore"):
            scores: Floats = (totals / totals.sum(axis=1, keepdims=True))[clips].astype(np.float32)
        return scores

    def _cut(self, _: Clip, block: Floats) -> tuple[str, list[int]]:
        return fingerprint(block), [
            self._audio.add(piece.samples) for piece in self.front_end.tracks().cut([block])
        ]

    def _compute(
        self, key: str, compute: Callable[[Floats], Floats], change: Change | None, piece: int
    ) -> Floats:
        def changed(samples: Floats) -> Floats:
            random = np.random.default_rng(zlib.crc32(samples.tobytes()))
            return compute(change(samples, self.front_end.rate, random) if change else samples)

        return cached(key, self.samples(piece), changed)
