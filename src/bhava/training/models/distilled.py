"""The default model's family: a small student of Whisper that is made for corpora it never heard."""

from dataclasses import dataclass, replace

import torch

from bhava.audio.decode import read_samples
from bhava.audio.samples import Floats
from bhava.errors import AudioError, BhavaError
from bhava.training import whisper
from bhava.training.discriminant import Linear
from bhava.training.export import with_weights
from bhava.training.family import Family, Fitted, Task
from bhava.training.network import count_parameters
from bhava.training.pooling import embedder, export_pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count
from bhava.training.student.calibrate import balanced_head, unseen_temperature, voice_baselines
from bhava.training.student.clarity import fit_clarity
from bhava.training.student.degrade import Degrader
from bhava.training.student.distil import Distillation, distil
from bhava.training.student.material import Material, Ordinary
from bhava.training.student.network import STEP, Listener
from bhava.training.student.shifts import Shifts, syllable_covariance


class Distilled(Family, frozen=True):
    distillation: Distillation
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
        listener, name = Listener(student, len(material.labels)), whisper.encoder_name(student)
        graph = export_pooled(listener, recipe.front_end, student.encoder.width)
        embed = embedder(graph, recipe.front_end, material.labels)
        embeddings = material.table(name, embed)
        # The head is fitted in the teacher's space, where values that the student made up count for little.
        project = student.project.weight.detach().numpy().T
        shifts = Shifts(
            material, embeddings @ project, syllable_covariance(student, material, recipe.front_end)
        )
        head = balanced_head(shifts, material.usable, self.ordinary.neutral)
        head = replace(head, weight=project @ head.weight)
        return FittedListener(
            task=task,
            encoder=graph,
            head=head,
            clarity=fit_clarity(material, degrader.cpu(), embed, recipe.seed),
            parameters=count_parameters(listener),
            temperature=unseen_temperature(shifts, self.ordinary.neutral),
            frame_steps={"frame_logits": STEP},
            voice=voice_baselines(material, embeddings, head, name),
            also_heard=[material.ordinary],
        )


@dataclass(kw_only=True)
class FittedListener(Fitted):
    encoder: bytes
    head: Linear
    clarity: Linear

    def graph(self) -> bytes:
        return with_weights(self.encoder, self.head.named("head.") | self.clarity.named("head.clarity_"))


def _noise(path: str) -> Floats:
    try:
        return read_samples(path)
    except AudioError as error:
        raise AudioError(f"{path}: {error}") from error


FAMILY = Distilled
