"""The default model's family: a small student of Whisper that is made for corpora it never heard."""

from dataclasses import dataclass

import numpy as np
import torch

from bhava.audio.decode import read_samples
from bhava.audio.samples import Floats
from bhava.errors import AudioError, BhavaError
from bhava.training import whisper
from bhava.training.devices import accelerator
from bhava.training.family import Family, Fitted, Task
from bhava.training.network import count_parameters
from bhava.training.pooling import export_pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count
from bhava.training.student.calibrate import favour_neutral, unseen_temperature, voice_baselines
from bhava.training.student.degrade import Degrader
from bhava.training.student.distil import Distillation, distil
from bhava.training.student.material import Material, Ordinary
from bhava.training.student.network import STEP, Listener
from bhava.training.student.tune import Tuner, Tuning


class Distilled(Family, frozen=True):
    distillation: Distillation
    tuning: Tuning
    ordinary: Ordinary
    noise: tuple[str, ...] = ()
    votes: str | None = None
    repeats: dict[str, Count] = {}  # noqa: RUF012 (msgspec copies it)

    def check(self, recipe: Recipe) -> None:
        if recipe.schedule is None or recipe.augment.changes():
            raise BhavaError(
                "This family needs a [schedule], and augments in its own way, without [augment]."
            )
        whisper.check_settings(recipe.front_end, self.distillation.teacher_layers)

    def fit(self, task: Task) -> Fitted:
        recipe, degrader = task.recipe, Degrader([_noise(path) for path in self.noise])
        material = Material(task, self.ordinary, self.repeats, self.votes)
        torch.manual_seed(recipe.seed)
        student = distil(self.distillation, recipe, material, degrader, task.work / "student.safetensors")
        tuner = Tuner(self.tuning, student, material, degrader, recipe.seed)
        listener = tuner.tune(material.acted, task.work / "listener.safetensors")
        temperature = unseen_temperature(tuner, self.ordinary.neutral, task.work)
        every = np.arange(len(material.labels))
        moves = favour_neutral(listener.to(accelerator().device), material, self.ordinary.neutral, every)
        return FittedListener(
            task=task,
            listener=listener,
            parameters=count_parameters(listener),
            temperature=temperature,
            frame_steps={"frame_logits": STEP},
            voice=voice_baselines(listener, material.neutral, moves),
            also_heard=[material.ordinary],
        )


@dataclass(kw_only=True)
class FittedListener(Fitted):
    listener: Listener

    def graph(self) -> bytes:
        return export_pooled(self.listener, self.task.recipe.front_end, len(self.listener.head.weight))


def _noise(path: str) -> Floats:
    try:
        return read_samples(path)
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from error


FAMILY = Distilled
