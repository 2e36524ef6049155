"""A gauge of whether speech stands out of its background. Where it does not, the head must not be sure."""

from collections.abc import Callable

import numpy as np
import torch

from bhava.audio.samples import Floats
from bhava.parallel import ordered_map
from bhava.progress import track
from bhava.training.discriminant import Linear
from bhava.training.student.degrade import Degrader
from bhava.training.student.material import Material

_PIECES = 1500
_RANGE = (-35.0, 45.0)  # dB of speech over its background
_DROWNED = -5.0


def fit_clarity(
    material: Material, degrader: Degrader, embed: Callable[[Floats], Floats], seed: int
) -> Linear:
    """The log-odds, from a piece's embedding, that its speech is not drowned."""
    from sklearn.linear_model import LogisticRegression

    torch.manual_seed(seed)
    pieces = np.random.default_rng(seed).permutation(material.epoch)[:_PIECES]
    levels = np.linspace(*_RANGE, len(pieces))

    def mixed(piece: int, level: float) -> Floats:
        clean = torch.from_numpy(material.samples(piece))[None]
        samples: Floats = (degrader(clean) * 10 ** (level / 20) + degrader.background(clean))[0].numpy()
        return samples

    heard = ordered_map(embed, map(mixed, pieces.tolist(), levels))
    embeddings = np.array(list(track(heard, "Hearing drowned speech", len(pieces))))
    centre, spread = embeddings.mean(0), embeddings.std(0) + 1e-9
    fitted = LogisticRegression(C=0.03, max_iter=500).fit((embeddings - centre) / spread, levels > _DROWNED)
    weight = fitted.coef_.T / spread[:, None]
    return Linear(weight, fitted.intercept_ - centre @ weight)
