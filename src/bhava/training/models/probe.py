"""A frozen Whisper encoder under a linear head. Training hears the very int8 encoder that is shipped."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.errors import BhavaError
from bhava.evaluation.calibration import fit_temperature
from bhava.features.frontend import FrontEnd
from bhava.files import write_whole
from bhava.inference.pipeline import softmax
from bhava.training import whisper
from bhava.training.discriminant import ABSENT, Discriminants, Linear
from bhava.training.export import with_weights
from bhava.training.family import Family, Fitted, Task
from bhava.training.pooling import PooledLayers, embedder, export_pooled, voice_support
from bhava.training.recipe import Recipe
from bhava.training.settings import Count
from bhava.training.storage import Shelf, cache_folder, digest

# Below this, rounding can leave a covariance from few clips without an inverse.
Shrinkage = Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)]


class Probe(Family, frozen=True):
    checkpoint: str
    layers: tuple[Count, Count]  # the first and last that the head hears
    shrinkage: tuple[Shrinkage, ...] = (0.1, 0.4, 1.5)  # the best on the inner folds is used
    inner_folds: Annotated[int, msgspec.Meta(ge=2)] = 3

    def check(self, recipe: Recipe) -> None:
        super().check(recipe)
        whisper.check_settings(recipe.front_end, self.layers)
        if not self.shrinkage:
            raise BhavaError("`shrinkage` needs at least one value.")

    def parameters(self, recipe: Recipe, labels: int) -> int | None:
        width = whisper.known_width(self.checkpoint)
        return width and (2 * width * self.depth + 1) * labels

    def fit(self, task: Task) -> Fitted:
        name, graph = _encoder(self.checkpoint, self.layers, task.recipe.front_end, len(task.examples.labels))
        return fit_head(self, task, name, graph)

    @property
    def depth(self) -> int:
        return self.layers[1] - self.layers[0] + 1


@dataclass(kw_only=True)
class FittedProbe(Fitted):
    encoder: bytes
    head: Linear
    embeddings: Shelf

    def graph(self) -> bytes:
        return with_weights(self.encoder, self.head.named("head."))

    def logits(self, pieces: Indices) -> Floats:
        """The graph's own arithmetic, without running it again."""
        return self.head.logits(self.embeddings, pieces)


def fit_head(settings: Probe, task: Task, name: str, graph: bytes) -> FittedProbe:
    examples, depth = task.examples, settings.depth
    embeddings = examples.table(
        name, embedder(graph, task.recipe.front_end, examples.labels), task.recipe.augment
    )

    def discriminants(clips: Indices) -> Discriminants:
        return Discriminants(
            examples, embeddings, examples.with_copies(examples.pieces_of(clips), embeddings), depth
        )

    tried: dict[float, list[Floats]] = {shrinkage: [] for shrinkage in settings.shrinkage}
    checked = []
    for fold in task.inner_folds(settings.inner_folds):
        learnt, pieces = examples.pieces_of(fold.train), examples.pieces_of(fold.test)
        pieces = pieces[np.isin(examples.truth[pieces], examples.truth[learnt])]
        if len(pieces):
            checked.append(pieces)
            inner = discriminants(fold.train)
            for shrinkage, logits in tried.items():
                logits.append(inner.solve(shrinkage).logits(embeddings, pieces))
    shrinkage, temperature = max(settings.shrinkage), None
    if checked:
        pieces = np.concatenate(checked)
        shrinkage, temperature = _best(tried, examples.truth[pieces], examples.seconds[pieces])
    final = discriminants(task.train if task.validation is None else np.union1d(task.train, task.validation))
    head = final.solve(shrinkage)
    if temperature in (None, 1):
        head = head.humbled(final.means)
    return FittedProbe(
        task=task,
        encoder=graph,
        head=head,
        embeddings=embeddings,
        parameters=head.weight.size + head.bias.size,
        temperature=temperature,
        frame_steps={"frame_logits": whisper.STEP},
        voice=voice_support(name, examples.labels, final.means),
    )


def _best(tried: dict[float, list[Floats]], truth: Indices, seconds: Floats) -> tuple[float, float]:
    """The shrinkage, and its temperature, under which the held-out pieces are likeliest."""
    weights = seconds / np.bincount(truth, seconds)[truth]
    ranked = []
    for shrinkage, parts in tried.items():
        logits = np.concatenate(parts)
        logits[logits < ABSENT / 2] = -np.inf
        temperature = fit_temperature(logits, truth, weights)
        right = softmax(logits / np.float32(temperature))[np.arange(len(truth)), truth]
        ranked.append((-weights @ np.log(right + 1e-9), shrinkage, temperature))
    return min(ranked)[1:]


@lru_cache(1)
def _encoder(checkpoint: str, layers: tuple[int, int], front_end: FrontEnd, labels: int) -> tuple[str, bytes]:
    """The encoder's name, which is a digest of all that makes its embedding, and its graph."""
    network = PooledLayers(whisper.load_encoder(checkpoint, layers[1], front_end), layers[0], labels)
    name = whisper.encoder_name(network.encoder, layers, front_end.rate, front_end.gain, front_end.window)
    path = cache_folder() / "encoders" / f"{digest(name, labels)}.onnx"
    if not path.exists():
        write_whole(path, export_pooled(network, front_end, len(network.head.weight)))
    return name, path.read_bytes()


FAMILY = Probe
