"""Distillation: the student hears degraded speech, and learns what a teacher made of the clean speech.

No label is used. This is where it learns to hear through rooms, microphones and noise.
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bhava.training import whisper
from bhava.training.checkpoint import finished
from bhava.training.devices import accelerator
from bhava.training.loop import Lesson, train
from bhava.training.recipe import Recipe
from bhava.training.settings import Count, Positive, Settings, Share
from bhava.training.student.degrade import Degrader
from bhava.training.student.hearing import Hearing, excerpt, mel_of, other_pace, other_pitch
from bhava.training.student.material import Material
from bhava.training.student.network import Student


class Distillation(Settings, frozen=True):
    teacher: str
    teacher_layers: tuple[Count, Count]  # the first and last of those whose average is the target
    student: str  # the checkpoint that it starts from
    student_layers: Count
    damped_from: Count  # from this layer on, the checkpoint hears words more than voices: start them quiet
    pooled_weight: Positive = 2.0  # of a piece's mean, which is what the head sees, against its frames
    voice_change: Share = 0.2  # teacher and student both hear pitch and pace changed by up to this part
    voice_jitter: Share = 0.02  # the student alone hears the pitch changed by up to this part more


class Teacher(nn.Module):
    """The average of some layers at the student's frame rate, each value scaled by how its mean varies."""

    centre: Tensor
    spread: Tensor

    def __init__(self, encoder: whisper.Encoder, first: int) -> None:
        super().__init__()
        self.encoder, self._first = encoder.requires_grad_(False), first

    def layers(self, mel: Tensor) -> Tensor:
        with torch.autocast(mel.device.type, torch.float16, enabled=mel.is_cuda):
            frames = torch.stack(self.encoder(mel)[self._first - 1 :])
        # Otherwise a frame's place would outweigh its sound, and a few huge frames all the others.
        frames = frames - self.encoder.positions[: frames.shape[2]]
        frames = functional.layer_norm(frames, [self.encoder.width])
        return (frames[:, :, ::2] + frames[:, :, 1::2]) / 2

    def calibrate(self, mels: list[Tensor]) -> None:
        means = torch.cat([self.layers(mel).mean(2) for mel in mels], dim=1)
        self.spread, self.centre = torch.std_mean(means[:, :, None], dim=1, keepdim=True)

    def forward(self, mel: Tensor) -> Tensor:
        return ((self.layers(mel) - self.centre) / (self.spread + 1e-6)).mean(0)


def distil(
    settings: Distillation, recipe: Recipe, material: Material, degrader: Degrader, checkpoint: Path
) -> Student:
    assert recipe.schedule
    device = accelerator().device
    first, last = settings.teacher_layers
    teacher = Teacher(whisper.load_encoder(settings.teacher, last, recipe.front_end), first).to(device)
    student = _new_student(settings, recipe, teacher.encoder.width).to(device)
    hear, degrader = Hearing(student.encoder.bands).to(device), degrader.to(device)
    batches = partial(material.batches, recipe.schedule.batch_size)

    def step(network: nn.Module, clean: Tensor) -> dict[str, Tensor]:
        clean = _spliced(clean)
        frames, pitch = other_pace(clean, settings.voice_change), other_pitch(clean, settings.voice_change)
        with torch.no_grad():
            target = teacher(hear(clean, frames, pitch))
            heard = hear(degrader(clean), frames, pitch * other_pitch(clean, settings.voice_jitter))
        part = excerpt(frames, shortest=16, chance=0.5)
        error = network(mel_of(heard, part)) - target[:, part]
        by_frame, pooled = error.square().mean() / 8, error.mean(1).square().mean()
        return {"loss": by_frame + settings.pooled_weight * pooled, "frames": by_frame, "pooled": pooled}

    if not finished(checkpoint):
        random = np.random.default_rng(recipe.seed)
        sample = [material.audio(batch, random).to(device) for batch in batches(random)[:32]]
        mels = [hear(clips, other_pace(clips, 0), other_pitch(clips, 0)) for clips in sample]
        teacher.calibrate(mels)
        _aim(student, mels, [teacher(mel) for mel in mels])
    lesson = Lesson(batches, lambda batch, random: (material.audio(batch, random),), step)
    train(student, lesson, recipe.schedule, checkpoint, recipe.seed)
    return student


def _new_student(settings: Distillation, recipe: Recipe, teacher_width: int) -> Student:
    encoder = whisper.load_encoder(settings.student, settings.student_layers, recipe.front_end)
    for name, parameter in encoder.layers[settings.damped_from - 1 :].named_parameters():
        if "out_proj" in name or "fc2" in name:
            parameter.data *= 0.1
    return Student(encoder, teacher_width)


@torch.no_grad()
def _aim(student: Student, mels: list[Tensor], targets: list[Tensor]) -> None:
    """Start the projection at its least-squares fit, so that early errors do not wreck the layers."""
    hidden = functional.pad(torch.cat([student.hidden(mel).flatten(0, 1) for mel in mels]), (0, 1), value=1)
    ridge = 0.01 * len(hidden) * torch.eye(hidden.shape[1], device=hidden.device)
    wanted = torch.cat([target.flatten(0, 1) for target in targets])
    solved = torch.linalg.solve(hidden.T @ hidden + ridge, hidden.T @ wanted)
    student.project.weight.copy_(solved[:-1].T)
    student.project.bias.copy_(solved[-1])


def _spliced(audio: Tensor) -> Tensor:
    """A quarter of the clips run on into another, which makes new contexts out of few sentences."""
    audio = functional.normalize(audio, dim=1)
    joins = 4 * audio.shape[1] * torch.rand(len(audio), 1, device=audio.device)
    fade = ((torch.arange(audio.shape[1], device=audio.device) - joins) / 320).clamp(0, 1)
    return torch.lerp(audio, audio.roll(1, 0), fade)
