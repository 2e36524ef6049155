"""How readily the head names each label, and how sure it may be. All of it is set on held-out speech."""

import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.evaluation.calibration import fit_temperature
from bhava.evaluation.metrics import uar
from bhava.inference.folder import Baseline, VoiceSupport
from bhava.progress import say
from bhava.training.discriminant import ABSENT, Linear
from bhava.training.student.material import ORDINARY, Material
from bhava.training.student.network import sureness
from bhava.training.student.shifts import Shifts

_EVENNESS = 0.5  # 1 would let every emotion claim ordinary speech equally often
_CALM_LEAD = 0.5  # the part of neutral's lead in strangers' ordinary speech that a known person's keeps


def balanced_head(shifts: Shifts, pieces: Indices, share: float) -> Linear:
    """A head fitted on `pieces` that calls `share` of new speakers' ordinary speech neutral.

    An emotion that ordinary speech is often taken for, as "sad" is, gives way more than the others.
    """
    material, head = shifts.material, shifts.discriminant(pieces)
    emotions = np.setdiff1d(np.flatnonzero(head.bias != ABSENT), material.neutral)
    if not len(emotions):
        return head
    folds = material.ordinary_folds
    leads = np.concatenate(
        [shifts.discriminant(np.setdiff1d(pieces, fold))(shifts.embeddings[fold]) for fold in folds]
    )[:, emotions]
    moves = -_EVENNESS * np.quantile(leads, 0.95, axis=0)
    seconds = material.seconds[np.concatenate(folds)]
    moves -= np.quantile((leads + moves).max(1), share, weights=seconds, method="inverted_cdf")
    head.bias[emotions] += moves
    return head


def unseen_temperature(shifts: Shifts, share: float) -> float | None:
    """The highest that any corpus needs under a head fitted without it: a stranger may be as hard."""
    material, temperatures = shifts.material, []
    for corpus in material.acted if len(material.acted) > 1 else []:
        own = material.corpus[material.usable] == corpus
        head, pieces = balanced_head(shifts, material.usable[~own], share), material.usable[own]
        labels = np.intersect1d(material.truth[pieces], np.flatnonzero(head.bias != ABSENT))
        if len(labels) < 2:
            continue
        pieces = pieces[np.isin(material.truth[pieces], labels)]
        truth, seconds = material.truth[pieces], material.seconds[pieces]
        logits = head(shifts.embeddings[pieces]) * sureness(seconds)[:, None]
        logits[:, head.bias == ABSENT] = -np.inf
        temperatures.append(fit_temperature(logits, truth, seconds / np.bincount(truth, seconds)[truth]))
        answers = labels[logits[:, labels].argmax(1)]
        say(f"With the labels of {corpus} left out, its pieces have a UAR of {uar(truth, answers):.1%}")
    return max(temperatures, default=None)


def voice_baselines(material: Material, embeddings: Floats, head: Linear, encoder: str) -> VoiceSupport:
    """Where a person's mean embedding is moved to. With their baseline known, neutral needs less favour."""
    centre = embeddings[material.corpus == ORDINARY].mean(0)

    def keeping(lead: float) -> Baseline:
        moved = centre - (1 - lead) * head(centre) @ np.linalg.pinv(head.weight)
        return Baseline(centre=moved.astype(np.float64).round(5).tolist())

    return VoiceSupport(encoder=encoder, varied=keeping(0), neutral=keeping(_CALM_LEAD))
