"""Soft labels for ordinary speech, from a linear discriminant on the distilled features.

Calling all ordinary speech neutral teaches a shortcut: an unfamiliar microphone or language means neutral.
The discriminant cannot learn it. It takes each emotion as a shift from the same corpus's neutral, and
counts the differences between corpora, and between ordinary speakers, as noise.
"""

import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.inference.pipeline import softmax
from bhava.training.discriminant import ABSENT
from bhava.training.student.material import ORDINARY, Material

_ORDINARY_WEIGHT = 0.6  # of its covariance, against that within the acted labels
_SHRINKAGE = 1.0
_EVENNESS = 0.75  # 1 would give every emotion's shift the same size, however loudly it was acted
_TEMPERATURE = 1.5


def guide(material: Material, embeddings: Floats, pieces: Indices, neutral_share: float) -> Floats:
    """Probabilities for every piece, from a discriminant that is fitted on `pieces`."""
    values = (embeddings - embeddings[pieces].mean(0)) / (embeddings[pieces].std(0) + 1e-9)
    ordinary = pieces[material.corpus[pieces] == ORDINARY]
    centre = values[ordinary].mean(0)
    shifts, neutrals, residuals = _acted(material, values, pieces[material.corpus[pieces] != ORDINARY])
    between = np.cov(np.vstack([neutrals, centre]).T, bias=True)
    noise = residuals.T @ residuals + _ORDINARY_WEIGHT * np.cov(values[ordinary].T) + between
    weights = np.linalg.solve(noise / (1 + _ORDINARY_WEIGHT) + _SHRINKAGE * np.eye(len(noise)), shifts.T)
    sizes = np.sqrt((shifts * weights.T).sum(1).clip(0))
    known = sizes > 1e-6
    scales = (sizes[known].mean() / sizes.clip(1e-6)) ** _EVENNESS
    logits = np.where(known, (values - centre) @ weights * scales - (sizes * scales) ** 2 / 2, ABSENT)
    logits[:, material.neutral] = 0
    held = material.held_out
    logits[:, material.neutral] = neutral_offset(
        logits[held], material.seconds[held], material.neutral, neutral_share
    )
    return softmax(logits.astype(np.float32) / np.float32(_TEMPERATURE))


def neutral_offset(logits: Floats, seconds: Floats, neutral: int, share: float) -> float:
    """What to add to the neutral logit for `share` of this speech to be called neutral."""
    lead = np.delete(logits, neutral, axis=1).max(1) - logits[:, neutral]
    return float(np.quantile(lead, share, weights=seconds, method="inverted_cdf"))


def _acted(material: Material, values: Floats, pieces: Indices) -> tuple[Floats, Floats, Floats]:
    """Each label's shift, each corpus's neutral, and the weighted residuals within a corpus's labels."""
    corpora, corpus_of, counts = np.unique(material.corpus[pieces], return_inverse=True, return_counts=True)
    shares, labels = np.sqrt(counts) / np.sqrt(counts).sum(), len(material.labels)
    design, means, residuals = [], [], []
    for corpus, label in np.unique(np.c_[corpus_of, material.truth[pieces]], axis=0):
        cell = pieces[(corpus_of == corpus) & (material.truth[pieces] == label)]
        recognised = (material.votes[cell, label] + 0.02) ** 2  # clips that listeners recognised count most
        row = np.r_[np.eye(len(corpora))[corpus], np.eye(labels)[label] * (label != material.neutral)]
        design.append(np.sqrt(shares[corpus]) * row)
        means.append(np.sqrt(shares[corpus]) * np.average(values[cell], axis=0, weights=recognised))
        residuals.append((values[cell] - values[cell].mean(0)) * np.sqrt(shares[corpus] / counts[corpus]))
    effects = np.linalg.lstsq(np.array(design), np.array(means))[0]
    return effects[len(corpora) :], effects[: len(corpora)], np.concatenate(residuals)
