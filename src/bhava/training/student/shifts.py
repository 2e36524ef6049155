"""The head: a linear discriminant that takes each emotion as a shift from the same corpus's neutral.

Training a classifier on ordinary speech as neutral teaches a shortcut: an unfamiliar microphone or language
means neutral. This cannot learn it. Ordinary speech only shows it where neutral lies, and what to ignore.
"""

from dataclasses import dataclass

import numpy as np
import torch

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.features.frontend import FrontEnd
from bhava.training.discriminant import ABSENT, Linear
from bhava.training.student.material import ORDINARY, Material
from bhava.training.student.network import Student

_ORDINARY_WEIGHT = 0.6  # of its covariance, against that within the acted labels
_SYLLABLE_WEIGHT = 0.03  # without it, evidence swings with the sounds of the words
_SHRINKAGE = 0.5
_EVENNESS = 0.75  # 1 would give every emotion's shift the same size, however loudly it was acted
_SYLLABLE = 5  # frames
_SAMPLED = 500  # pieces


@dataclass(frozen=True)
class Shifts:
    material: Material
    embeddings: Floats  # of each piece
    syllables: Floats  # the covariance within a piece

    def discriminant(self, pieces: Indices) -> Linear:
        """Fitted on `pieces`. Neutral's logit is always 0."""
        is_ordinary = self.material.corpus[pieces] == ORDINARY
        ordinary, spread = self.embeddings[pieces[is_ordinary]], self.embeddings[pieces].std(0) + 1e-9
        shifts, within = self._acted(pieces[~is_ordinary])
        noise = within + _ORDINARY_WEIGHT * np.cov(ordinary.T, bias=True) + _SYLLABLE_WEIGHT * self.syllables
        weight = np.linalg.solve(noise / (1 + _ORDINARY_WEIGHT) + _SHRINKAGE * np.diag(spread**2), shifts.T)
        sizes = np.sqrt((shifts * weight.T).sum(1).clip(0))
        known = sizes > 1e-6
        scales = known * (sizes.sum() / max(known.sum(), 1) / sizes.clip(1e-6)) ** _EVENNESS
        weight *= scales
        known[self.material.neutral] = True
        bias = np.where(known, -ordinary.mean(0) @ weight - (sizes * scales) ** 2 / 2, ABSENT)
        return Linear(weight.astype(np.float32), bias.astype(np.float32))

    def _acted(self, pieces: Indices) -> tuple[Floats, Floats]:
        """Each label's shift, and the covariance within a corpus's labels."""
        material, labels = self.material, len(self.material.labels)
        corpora, corpus_of, counts = np.unique(
            material.corpus[pieces], return_inverse=True, return_counts=True
        )
        shares = np.sqrt(counts) / np.sqrt(counts).sum()
        design, means, within = [], [], np.zeros_like(self.syllables)
        for corpus, label in np.unique(np.c_[corpus_of, material.truth[pieces]], axis=0):
            cell = pieces[(corpus_of == corpus) & (material.truth[pieces] == label)]
            values = self.embeddings[cell]
            recognised = (
                material.votes[cell, label] + 0.02
            ) ** 2  # clips that listeners recognised count most
            row = np.r_[np.eye(len(corpora))[corpus], np.eye(labels)[label] * (label != material.neutral)]
            design.append(np.sqrt(shares[corpus]) * row)
            means.append(np.sqrt(shares[corpus]) * np.average(values, axis=0, weights=recognised))
            within += np.cov(values.T, bias=True) * shares[corpus] * len(cell) / counts[corpus]
        effects = np.linalg.lstsq(np.array(design), np.array(means))[0]
        return effects[len(corpora) :], within


@torch.no_grad()
def syllable_covariance(student: Student, material: Material, front_end: FrontEnd) -> Floats:
    """How the student's output varies from one syllable's length to the next, in ordinary speech."""
    pieces, deviations = np.concatenate(material.ordinary_folds), []
    for piece in pieces[:: len(pieces) // _SAMPLED + 1]:
        frames = student(torch.from_numpy(front_end.extract(material.samples(piece)))[None])[0]
        deviations.append(frames.unfold(0, _SYLLABLE, _SYLLABLE).mean(2) - frames.mean(0))
    return torch.cat(deviations).T.cov().numpy()
