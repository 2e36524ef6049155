"""What the student learns from: acted corpora, and ordinary speech that nobody labelled."""

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bhava.audio.samples import Floats
from bhava.corpora.dataset import Dataset
from bhava.corpora.groups import Indices
from bhava.corpora.read import read_dataset
from bhava.corpora.splits import inner_folds
from bhava.errors import BhavaError
from bhava.files import read_text
from bhava.inference.folder import Credit
from bhava.training.examples import Examples
from bhava.training.family import Task
from bhava.training.network import cropped, like_lengths
from bhava.training.settings import Count, Settings, Share

ORDINARY, NEUTRAL = "ordinary", "neutral"
_SCRAP = 0.64  # seconds: nothing is learnt from a shorter piece
_FOLDS = 5
_VOTE_COLUMNS = {"angry": "A", "disgusted": "D", "fearful": "F", "happy": "H", NEUTRAL: "N", "sad": "S"}


class Ordinary(Settings, frozen=True):
    manifest: str  # with `path`, `speaker` and `source`
    sources: tuple[Credit, ...]  # the values of `source` to learn from
    neutral: Share = 0.9  # the part of its speech that is to be called so, when the speaker is held out

    def read(self) -> Dataset:
        names = {source.name for source in self.sources}
        clips = [
            c for c in read_dataset([self.manifest], label=NEUTRAL).clips if c.columns.get("source") in names
        ]
        if not clips:
            raise BhavaError(
                f"{self.manifest} has no clip whose `source` is one of: {', '.join(sorted(names))}."
            )
        return Dataset([replace(clip, source=ORDINARY) for clip in clips], list(self.sources))


class Material:
    """The pieces of both kinds of speech, in one numbering."""

    def __init__(self, task: Task, ordinary: Ordinary, repeats: dict[str, Count], votes: str | None) -> None:
        self.labels = task.examples.labels
        if NEUTRAL not in self.labels:
            raise BhavaError(
                'This family takes each emotion as a shift from "neutral", which the data lacks.'
            )
        self.neutral = self.labels.index(NEUTRAL)
        self.ordinary = Examples(ordinary.read(), task.recipe.front_end)
        self._pieces = [(task.examples, int(piece)) for piece in task.examples.pieces_of(task.train)]
        self._pieces += [(self.ordinary, piece) for piece in range(len(self.ordinary))]
        clips = [examples.clips[examples.clip_of[piece]] for examples, piece in self._pieces]
        self.seconds = np.array([examples.seconds[piece] for examples, piece in self._pieces])
        self.corpus = np.array([clip.source for clip in clips])
        self.truth = np.array([self.labels.index(clip.label) for clip in clips])
        self.usable = np.flatnonzero(self.seconds >= _SCRAP)
        # Small corpora come round more often.
        self.epoch = np.repeat(self.usable, [repeats.get(source, 1) for source in self.corpus[self.usable]])
        self.ordinary_folds = self._by_speaker(task.recipe.seed)
        self.acted = sorted(set(self.corpus.tolist()) - {ORDINARY})
        heard = _listener_votes(Path(votes), self.labels) if votes else {}
        intended = np.eye(len(self.labels), dtype=np.float32)[self.truth]
        self.votes = np.array(
            [heard.get(clip.path.stem, row) for clip, row in zip(clips, intended, strict=True)]
        )

    def samples(self, piece: int) -> Floats:
        examples, index = self._pieces[piece]
        return examples.samples(index)

    def batches(self, size: int, random: np.random.Generator) -> list[Indices]:
        return [self.epoch[batch] for batch in like_lengths(self.seconds[self.epoch], size, random)]

    def audio(self, batch: Indices, random: np.random.Generator) -> Tensor:
        return torch.from_numpy(cropped([self.samples(piece) for piece in batch], random))

    def table(self, settings: object, compute: Callable[[Floats], Floats]) -> Floats:
        """`compute` of every piece, cached as in `Examples.table`."""
        tables = {examples: examples.table(settings, compute) for examples in dict(self._pieces)}
        return np.stack([tables[examples][piece] for examples, piece in self._pieces])

    def _by_speaker(self, seed: int) -> list[Indices]:
        """The ordinary pieces, in parts that share no speaker."""
        ordinary, first = self.ordinary, len(self._pieces) - len(self.ordinary)
        heard = np.unique(ordinary.clip_of[ordinary.seconds >= _SCRAP])
        if not (folds := inner_folds(ordinary.clips, ordinary.fingerprints, heard, _FOLDS, seed)):
            raise BhavaError("The ordinary speech needs at least two clips that hold speech.")
        return [np.intersect1d(first + ordinary.pieces_of(fold.test), self.usable) for fold in folds]


def _listener_votes(path: Path, labels: list[str]) -> dict[str, Floats]:
    """Each label's part of the votes in CREMA-D's table. Rows 1xxxxx are for the voice alone."""
    votes = {}
    for row in csv.DictReader(read_text(path).splitlines()):
        if row[""].startswith("1"):
            counts = np.array([row.get(_VOTE_COLUMNS.get(label, "?"), 0) for label in labels], np.float32)
            votes[row["fileName"]] = counts / max(counts.sum(), 1)
    return votes
