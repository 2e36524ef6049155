"""Distillation: a small student hears degraded speech, and learns what a teacher made of the clean speech.

No label is used. Fine-tuning on labels teaches the corpora's microphones; this teaches to ignore them.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.features.frontend import RMS
from bhava.features.spectrum import mel_filters
from bhava.training.degrade import Degrader
from bhava.training.devices import accelerator
from bhava.training.examples import Indices
from bhava.training.family import History
from bhava.training.loop import Lesson, train
from bhava.training.network import cropped, like_lengths
from bhava.training.recipe import Schedule
from bhava.training.settings import Count, Positive, Settings, Share
from bhava.training.whisper import STEP, Encoder

STUDENT_STEP = 2 * STEP
_HOPS = 4  # mel frames to a frame of the student
_SHORTEST = 16  # frames of the student


class Distillation(Settings, frozen=True):
    teacher: str
    teacher_layers: tuple[Count, Count]  # the first and last of those whose average is the target
    student: str  # the checkpoint that it starts from
    student_layers: Count
    pooled_weight: Positive = 1.0  # of a piece's mean, which is what the head sees, against its frames
    voice_change: Share = 0.15  # teacher and student both hear pitch and pace changed by up to this part
    voice_jitter: Share = 0.0  # the student alone hears the pitch changed by up to this part more


class Student(nn.Module):
    """Whisper's layers at half its frame rate, which halves their cost."""

    def __init__(self, encoder: Encoder, width: int) -> None:
        super().__init__()
        self.encoder, self.width = encoder, width
        self.merge = nn.Linear(2 * encoder.width, encoder.width, bias=False)
        self.merge.weight.data = torch.eye(encoder.width).repeat(1, 2) / 2
        self.norm, self.project = nn.LayerNorm(encoder.width), nn.Linear(encoder.width, width)

    def forward(self, mel: Tensor) -> Tensor:
        frames = self.encoder.stem(mel)
        frames = self.merge(torch.cat([frames[:, :-1:2], frames[:, 1::2]], dim=2))
        for layer in self.encoder.layers:
            frames = layer(frames)
        projected: Tensor = self.project(self.norm(frames))
        return projected


class Teacher(nn.Module):
    """The average of some layers at the student's frame rate, each value scaled by how its mean varies."""

    centre: Tensor
    spread: Tensor

    def __init__(self, encoder: Encoder, first: int) -> None:
        super().__init__()
        self.encoder, self._first = encoder.requires_grad_(False), first

    def layers(self, mel: Tensor) -> Tensor:
        with torch.autocast(mel.device.type, torch.float16, enabled=mel.is_cuda):
            frames = torch.stack(self.encoder(mel)[self._first - 1 :]).float()
        return frames.unflatten(2, (-1, 2)).mean(3)

    def calibrate(self, mels: list[Tensor]) -> None:
        means = torch.cat([self.layers(mel).mean(2) for mel in mels], dim=1)
        self.spread, self.centre = torch.std_mean(means[:, :, None], dim=1, keepdim=True)

    def forward(self, mel: Tensor) -> Tensor:
        return ((self.layers(mel) - self.centre) / (self.spread + 1e-6)).mean(0)


class Hearing(nn.Module):
    """The front end's log-mel for a batch on the device, with pitch and pace changed on the way."""

    filters: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.register_buffer("filters", torch.tensor(mel_filters(SPEECH_RATE, 400, bands)))

    def forward(self, audio: Tensor, frames: int, pitch: Tensor) -> Tensor:
        """Stretches each clip to `frames`, and multiplies its frequencies by its `pitch`."""
        deviation, mean = torch.std_mean(audio, dim=1, keepdim=True, correction=0)
        audio = (audio - mean) * RMS / deviation.clamp(min=1e-12)
        window = torch.hann_window(400, device=audio.device)
        power = torch.stft(audio, 400, 160, window=window, return_complex=True)[..., :-1].abs() ** 2
        # Each clip gets filters of its own, read off the usual ones at the changed frequencies.
        place = (torch.arange(201, device=audio.device) * pitch[:, None]).clamp(max=200)
        filters = torch.lerp(
            self.filters.T[place.floor().long()], self.filters.T[place.ceil().long()], place.frac()[..., None]
        )
        logs = (filters.transpose(1, 2) @ power).clamp(min=1e-10).log10()
        logs = torch.maximum(logs, logs.amax((1, 2), keepdim=True) - 8)
        return (functional.interpolate(logs, frames, mode="nearest-exact").transpose(1, 2) + 4) / 4


def distil(
    student: Student,
    teacher: Teacher,
    degrader: Degrader,
    samples: Callable[[int], Floats],
    lengths: Indices,
    settings: Distillation,
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
) -> History:
    """Train the student on the pieces `samples(0)`, `samples(1)`..., whose `lengths` are in samples."""
    device = accelerator().device
    hear = Hearing(student.encoder.conv1.in_features // 3).to(device)
    teacher, degrader = teacher.to(device), degrader.to(device)
    usable = np.flatnonzero(lengths >= _SHORTEST * STUDENT_STEP * SPEECH_RATE)

    def batches(random: np.random.Generator) -> list[Indices]:
        return [usable[batch] for batch in like_lengths(lengths[usable], schedule.batch_size, random)]

    def load(batch: Indices, random: np.random.Generator) -> tuple[Tensor, ...]:
        return (torch.from_numpy(cropped([samples(piece) for piece in batch], random)),)

    def changed(audio: Tensor, by: float) -> Tensor:
        return (1 + by) ** torch.empty(len(audio), device=device).uniform_(-1, 1)

    def step(network: nn.Module, clean: Tensor) -> dict[str, Tensor]:
        pace = (1 + settings.voice_change) ** torch.empty(()).uniform_(-1, 1).item()
        frames = min(
            round(clean.shape[1] / SPEECH_RATE / STUDENT_STEP * pace), len(student.encoder.positions) // 2
        )
        pitch = changed(clean, settings.voice_change)
        with torch.no_grad():
            target = teacher(hear(clean, frames * _HOPS, pitch))
            heard = hear(degrader(clean), frames * _HOPS, pitch * changed(clean, settings.voice_jitter))
        start, end = _excerpt(frames)
        error = network(heard[:, start * _HOPS : end * _HOPS]) - target[:, start:end]
        by_frame = functional.smooth_l1_loss(error, torch.zeros_like(error), beta=4.0)
        pooled = error.mean(1).square().mean()
        return {"loss": by_frame + settings.pooled_weight * pooled, "frames": by_frame, "pooled": pooled}

    random = np.random.default_rng(seed)
    sample = [load(batch, random)[0].to(device) for batch in batches(random)[:16]]
    teacher.calibrate([hear(clips, clips.shape[1] // 640 * _HOPS, changed(clips, 0)) for clips in sample])
    return train(student, Lesson(batches, load, step), schedule, checkpoint, seed)


def _excerpt(frames: int) -> tuple[int, int]:
    """Half the time the student hears only a part, so that its features do not drift with the length."""
    if frames <= _SHORTEST or torch.rand(()) < 0.5:
        return 0, frames
    length = int(torch.randint(_SHORTEST, frames, ()))
    start = int(torch.randint(frames - length + 1, ()))
    return start, start + length
