"""How far a score could move with other speakers."""

import numpy as np

from bhava.evaluation.metrics import Doubles, overall

RESAMPLES = 1000


def intervals(tallies: Doubles, seed: int) -> dict[str, tuple[float, float]]:
    """95% percentile intervals of the headline figures, from drawing groups (speakers) with replacement."""
    # Drawing among the distinct tallies is the same thing, and stays quick when each clip is a group.
    kinds, counts = np.unique(tallies.reshape(len(tallies), -1), axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    draws = [
        random.multinomial(len(tallies), counts / len(tallies), RESAMPLES // 10) @ kinds for _ in range(10)
    ]
    figures = overall(np.concatenate(draws).reshape(-1, *tallies.shape[1:]))
    return {
        name: (float(np.quantile(values, 0.025)), float(np.quantile(values, 0.975)))
        for name, values in figures.items()
    }
