"""A short tuning on labels, in degraded speech and changed voices, tied to the distilled features."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.training.checkpoint import finished
from bhava.training.devices import accelerator
from bhava.training.discriminant import ABSENT
from bhava.training.loop import Lesson, train
from bhava.training.recipe import Schedule
from bhava.training.settings import Positive, Settings, Share
from bhava.training.student.degrade import Degrader
from bhava.training.student.guide import guide
from bhava.training.student.hearing import Hearing, excerpt, mel_of, other_pace, other_pitch
from bhava.training.student.material import ORDINARY, Material
from bhava.training.student.network import Listener, Student


class Tuning(Settings, frozen=True):
    schedule: Schedule
    tie: Positive = 0.3  # the weight of staying near the distilled features
    votes: Share = 0.3  # listeners' part in a clip's target, beside the emotion that was asked for
    guide_neutral: Share = 0.95  # the part of ordinary speech whose soft label favours neutral
    voice_change: Share = 0.25
    drowned: Share = 0.03  # clips replaced by their background, for which every label is as good


@dataclass(frozen=True)
class Tuner:
    settings: Tuning
    student: Student
    material: Material
    degrader: Degrader
    seed: int

    def tune(self, corpora: list[str], checkpoint: Path) -> Listener:
        """A copy of the student under a head, tuned on these acted corpora and on ordinary speech."""
        material, device = self.material, accelerator().device
        pieces = np.flatnonzero(np.isin(material.corpus, [*corpora, ORDINARY]) & ~material.held_out)
        listener = Listener(deepcopy(self.student), len(material.labels))
        self.student.to(device)
        targets = material.votes
        if not finished(checkpoint):
            targets = self._targets(pieces)
            listener.head.centre = torch.from_numpy(self._means[pieces].mean(0))
        hear, degrader = Hearing(self.student.encoder.bands).to(device), self.degrader.to(device)

        def load(batch: Indices, random: np.random.Generator) -> tuple[Tensor, ...]:
            return material.audio(batch, random), torch.from_numpy(targets[batch])

        batches = partial(material.batches, pieces, self.settings.schedule.batch_size)
        lesson = Lesson(batches, load, partial(self._step, hear, degrader))
        train(listener, lesson, self.settings.schedule, checkpoint, self.seed)
        return listener

    def _step(
        self, hear: Hearing, degrader: Degrader, network: nn.Module, clean: Tensor, target: Tensor
    ) -> dict[str, Tensor]:
        settings, asked = self.settings, target > 0
        with torch.no_grad():
            drowned = torch.rand(len(clean), 1, device=clean.device) < settings.drowned
            target = torch.where(drowned, asked / asked.sum(1, keepdim=True), target)
            audio = torch.where(drowned, degrader.background(clean), degrader(clean))
            frames = other_pace(clean, settings.voice_change)
            mel = hear(audio, frames, other_pitch(clean, settings.voice_change))
            mel = mel_of(mel, excerpt(frames, shortest=10, chance=0.25))
            with torch.autocast(mel.device.type, torch.bfloat16, enabled=mel.is_cuda):
                distilled = self.student(mel)
        outputs = network(mel)
        labels = nn.functional.cross_entropy(outputs["logits"].masked_fill(~asked, ABSENT), target)
        return {
            "loss": labels + settings.tie * (outputs["projected"] - distilled).square().mean(),
            "labels": labels,
        }

    def _targets(self, pieces: Indices) -> Floats:
        """Zero only for a label that the clip's corpus lacks: its actors never had to avoid it."""
        material, smoothing = self.material, max(self.settings.schedule.label_smoothing, 1e-6)
        intended = np.eye(len(material.labels), dtype=np.float32)[material.truth]
        targets = intended + self.settings.votes * (material.votes - intended)
        projected = self._means @ self.student.project.weight.detach().cpu().numpy().T
        ordinary = material.corpus == ORDINARY
        targets[ordinary] = guide(material, projected, pieces, self.settings.guide_neutral)[ordinary]
        for corpus in np.unique(material.corpus[pieces]):
            own = material.corpus == corpus
            asked = intended[pieces if corpus == ORDINARY else own].any(0)
            targets[own] = (1 - smoothing) * targets[own] * asked + smoothing * asked / asked.sum()
        normalised: Floats = targets / targets.sum(1, keepdims=True)
        return normalised

    @cached_property
    def _means(self) -> Floats:
        return self.material.through(
            lambda mel: self.student.hidden(mel).mean(1), np.arange(len(self.material.truth))
        )
