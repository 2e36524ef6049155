"""Support vector machines with a radial kernel, one for each pair of labels."""

from itertools import combinations
from typing import Any

import numpy as np

from bhava.audio.samples import Floats
from bhava.training.classical import Classical
from bhava.training.settings import Positive


class Svm(Classical, frozen=True):
    gamma: Positive = 0.01
    cost: Positive = 1.0  # C

    def estimator(self, seed: int) -> Any:
        from sklearn.svm import SVC

        return SVC(C=self.cost, gamma=self.gamma, decision_function_shape="ovo")

    def size(self, estimator: Any) -> int:
        return int(estimator.support_vectors_.size + estimator.dual_coef_.size + estimator.intercept_.size)

    def scores(self, estimator: Any, vectors: Floats) -> Floats:
        margins: Floats = estimator.decision_function(vectors)
        return margins if margins.ndim == 2 else np.stack([margins, -margins], axis=1)

    def link(self, classes: int) -> tuple[str, Floats]:
        """Each pair casts a soft vote. Hard ones would leave explanations no slope to measure."""
        labels = np.eye(classes, dtype=np.float32)
        if classes == 2:  # scikit-learn turns this one margin round
            return "Tanh", labels[::-1]
        return "Tanh", np.array([first - second for first, second in combinations(labels, 2)])


FAMILY = Svm
