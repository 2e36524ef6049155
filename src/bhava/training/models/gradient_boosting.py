"""Gradient-boosted trees, on binned values."""

from typing import Annotated, Any

import msgspec

from bhava.training.classical import Classical
from bhava.training.settings import Count, Positive


class GradientBoosting(Classical, frozen=True):
    estimators: Count = 500  # rounds, each of a tree for each label
    learning_rate: Positive = 0.1
    depth: Count = 3
    leaf: Count = 1  # the fewest rows in one
    values: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0  # the share of them that each split may use

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=self.estimators,
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            min_samples_leaf=self.leaf,
            max_features=self.values,
            early_stopping=False,  # it would validate on changed copies of training clips
            random_state=seed,
        )

    def size(self, estimator: Any) -> int:
        return sum(len(tree.nodes) for trees in estimator._predictors for tree in trees)


FAMILY = GradientBoosting
