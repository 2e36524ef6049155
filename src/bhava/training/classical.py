"""Families that are a scikit-learn estimator of one z-scored vector for each piece."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bhava.audio.samples import Floats
from bhava.errors import BhavaError
from bhava.evaluation.calibration import fit_temperature
from bhava.features.kinds import Acoustic
from bhava.training.discriminant import ABSENT
from bhava.training.export import check_graph, probe_batches
from bhava.training.family import Family, Fitted, Task
from bhava.training.recipe import Recipe
from bhava.training.rows import Rows

_FLOOR = np.float32(1e-3)  # a forest gives many labels no vote at all


class Classical(Family, frozen=True):
    def estimator(self, seed: int) -> Any:
        raise NotImplementedError

    def size(self, estimator: Any) -> int:
        """The numbers that it learnt."""
        raise NotImplementedError

    def scores(self, estimator: Any, vectors: Floats) -> Floats:
        """What skl2onnx's graph of the estimator gives."""
        probabilities: Floats = estimator.predict_proba(vectors)
        return probabilities

    def link(self, classes: int) -> tuple[str, Floats]:
        """From scores to logits: an ONNX function, `Log` or `Tanh`, and then a matrix."""
        return "Log", np.eye(classes, dtype=np.float32)

    def check(self, recipe: Recipe) -> None:
        super().check(recipe)
        if not isinstance(recipe.front_end.features, Acoustic):
            raise BhavaError("This family hears features of the kind `acoustic`.")

    def parameters(self, recipe: Recipe, labels: int) -> int | None:
        return None

    def fit(self, task: Task) -> Fitted:
        examples = task.examples
        table = examples.features(task.recipe.augment)
        copies = examples.with_copies(examples.pieces_of(task.train), table)
        rows = Rows.of(table, copies, examples.truth[copies % len(examples)])
        if len(set(rows.truth)) < 2:
            raise BhavaError(
                "The training clips of a fold have only one label, so there is nothing to learn."
            )
        centre, spread = rows.statistics()
        vectors = (rows.stack(range(len(rows)))[:, 0] - centre) / spread
        estimator = self.estimator(task.recipe.seed).fit(vectors, rows.truth)
        fitted = FittedClassical(
            task=task,
            family=self,
            estimator=estimator,
            centre=centre,
            spread=spread,
            parameters=self.size(estimator),
        )
        if task.validation is not None and len(checks := examples.pieces_of(task.validation)):
            fitted.temperature = fit_temperature(fitted.decide(table.stack(checks)), examples.truth[checks])
        return fitted


@dataclass(kw_only=True)
class FittedClassical(Fitted):
    family: Classical
    estimator: Any
    centre: Floats
    spread: Floats

    def decide(self, features: Floats) -> Floats:
        """Logits from the estimator itself."""
        function, weight, bias = self._head()
        scores = self.family.scores(self.estimator, (features[:, 0] - self.centre) / self.spread) + _FLOOR
        logits: Floats = (getattr(np, function.lower())(scores) @ weight + bias).astype(np.float32)
        return logits

    def graph(self) -> bytes:
        from skl2onnx import to_onnx

        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # from inside skl2onnx
            model = to_onnx(self.estimator, self.centre[None], options={"zipmap": False})
        graph, (function, weight, bias) = model.graph, self._head()
        constants = {"centre": self.centre, "spread": self.spread, "floor": _FLOOR, "w": weight, "b": bias}
        graph.initializer.extend(numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items())
        before = [
            helper.make_node("Flatten", ["features"], ["vector"]),
            helper.make_node("Sub", ["vector", "centre"], ["centred"]),
            helper.make_node("Div", ["centred", "spread"], [graph.input[0].name]),
        ]
        for node in reversed(before):
            graph.node.insert(0, node)
        graph.node.extend(
            [
                helper.make_node("Add", [graph.output[1].name, "floor"], ["raised"]),
                helper.make_node(function, ["raised"], ["linked"]),
                helper.make_node("Gemm", ["linked", "w", "b"], ["logits"]),
            ]
        )
        del graph.input[:], graph.output[:], model.opset_import[:]
        shape: list[str | int] = ["batch", 1, len(self.centre)]
        graph.input.append(helper.make_tensor_value_info("features", TensorProto.FLOAT, shape))
        graph.output.append(helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", len(bias)]))
        model.opset_import.extend([helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)])
        graph.name = "classical"  # in place of a random one, so that the same fit gives the same file
        exported: bytes = model.SerializeToString()
        heard = self.task.examples.features(self.task.recipe.augment)
        batches = [*probe_batches(self.task.recipe.front_end), heard.stack(range(min(len(heard), 16)))]
        expected = [{"logits": self.decide(batch)} for batch in batches]
        # A threshold rounded to float32 can send a value down the other branch of one tree.
        check_graph(exported, [{"features": batch} for batch in batches], expected, tolerance=0.02)
        return exported

    def _head(self) -> tuple[str, Floats, Floats]:
        """The link, spread over all labels: the fold may have lacked some."""
        learnt = np.eye(len(self.task.examples.labels), dtype=np.float32)[self.estimator.classes_]
        function, weight = self.family.link(len(learnt))
        return function, weight @ learnt, (1 - learnt.sum(axis=0)) * np.float32(ABSENT)
