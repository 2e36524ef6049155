"""What a model family is. Each lives in one file of `models/`, which names its class `FAMILY`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.corpora.splits import Fold, inner_folds
from bhava.errors import BhavaError
from bhava.inference.folder import Calibration, Spec, VoiceSupport
from bhava.inference.model import Model
from bhava.parallel import ordered_map
from bhava.training.examples import Examples
from bhava.training.recipe import Recipe
from bhava.training.settings import Settings

History = list[dict[str, float]]  # an entry an epoch: `loss`, `accuracy`, and the same as `validation_*`


@dataclass(frozen=True)
class Task:
    """One fit. Labels, statistics and choices may come from the `train` and `validation` clips only."""

    recipe: Recipe
    examples: Examples
    train: Indices
    work: Path  # a folder of this fit's own, for checkpoints
    validation: Indices | None = None  # where the protocol names such clips
    by_speaker: bool = True

    def inner_folds(self, count: int) -> list[Fold]:
        """Folds within the training clips, for choosing and calibrating."""
        clips, marks = self.examples.clips, self.examples.fingerprints
        return inner_folds(clips, marks, self.train, count, self.recipe.seed, by_speaker=self.by_speaker)

    def held_out(self) -> tuple[Indices, Indices | None]:
        """Clips to fit on and clips to validate on: the protocol's, or a fifth of the training clips."""
        if self.validation is not None:
            return self.train, self.validation
        folds = self.inner_folds(5)
        return (folds[0].train, folds[0].test) if folds else (self.train, None)


@dataclass(kw_only=True)
class Fitted(ABC):
    task: Task
    parameters: int  # trainable
    temperature: float | None = None  # None: there was nothing to calibrate on
    frame_steps: dict[str, float] = field(default_factory=dict)
    voice: VoiceSupport | None = None
    history: History = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)  # whatever else was measured on the way
    also_heard: list[Examples] = field(default_factory=list)  # beside the task's clips, for the leak check

    @abstractmethod
    def graph(self) -> bytes:
        """The model as ONNX, checked against what was trained."""

    @cached_property
    def model(self) -> Model:
        spec = Spec(
            name=self.task.recipe.name,
            labels=self.task.examples.labels,
            front_end=self.task.recipe.front_end,
            calibration=Calibration(temperature=self.temperature or 1.0),
            frame_steps=self.frame_steps,
            voice=self.voice,
        )
        return Model(spec, self.graph())

    def logits(self, pieces: Indices) -> Floats:
        """From the exported model, so that a reported score is the one that users get."""
        model, examples = self.model, self.task.examples
        rows = list(ordered_map(lambda piece: model.run(examples.samples(piece))[0], pieces))
        return np.array(rows, np.float32).reshape(len(pieces), len(examples.labels))

    def probabilities(self, clips: Indices) -> Floats:
        examples = self.task.examples
        return examples.by_clip(
            clips, self.logits(examples.pieces_of(clips)) / np.float32(self.temperature or 1)
        )


class Family(Settings, frozen=True):
    """A family's settings, as under [model] in a recipe, and how it learns."""

    def check(self, recipe: Recipe) -> None:
        """Raise `BhavaError` if the rest of the recipe does not suit this family."""
        if recipe.schedule:
            raise BhavaError("This family has no epochs, so it takes no [schedule].")
        if recipe.augment.wgan:
            raise BhavaError("This family cannot learn from generated features: leave out [augment.wgan].")

    def parameters(self, recipe: Recipe, labels: int) -> int | None:
        """Trainable parameters, counted without downloading anything. None where the data decides."""
        raise NotImplementedError

    def fit(self, task: Task) -> Fitted:
        raise NotImplementedError
