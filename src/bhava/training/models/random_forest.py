"""A random forest."""

from typing import Any

from bhava.parallel import usable_cores
from bhava.training.classical import Classical
from bhava.training.settings import Count


class RandomForest(Classical, frozen=True):
    trees: Count = 300
    leaf: Count = 1  # the fewest rows in one

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(
            self.trees, min_samples_leaf=self.leaf, random_state=seed, n_jobs=usable_cores()
        )

    def size(self, estimator: Any) -> int:
        return sum(tree.tree_.node_count for tree in estimator.estimators_)


FAMILY = RandomForest
