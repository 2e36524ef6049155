"""The default model's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bhava.training import whisper

STEP = 2 * whisper.STEP  # seconds a frame
HOPS = 4  # mel frames to a frame
LONGEST = whisper.POSITIONS // 2  # frames
_DOUBT = 5  # frames that say nothing, added to every piece: a short one cannot be as sure as a long one


class Student(nn.Module):
    """Whisper's layers at half its frame rate, which halves their cost."""

    def __init__(self, encoder: whisper.Encoder, teacher_width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.merge = nn.Linear(2 * encoder.width, encoder.width, bias=False)
        self.merge.weight.data = torch.eye(encoder.width).repeat(1, 2) / 2
        self.project = nn.Linear(encoder.width, teacher_width)  # for training only
        self.project.rate_scale = 10.0  # type: ignore[assignment]

    def hidden(self, mel: Tensor) -> Tensor:
        frames = self.encoder.stem(mel)
        frames = self.merge(torch.cat([frames[:, :-1:2], frames[:, 1::2]], dim=2))
        places = self.encoder.positions.unflatten(0, (-1, 2)).mean(1)[: frames.shape[1]]
        frames = frames + places
        for layer in self.encoder.layers:
            frames = layer(frames)
        return functional.layer_norm(frames - places, [self.encoder.width])

    def forward(self, mel: Tensor) -> Tensor:
        projected: Tensor = self.project(self.hidden(mel))
        return projected


class MeanHead(nn.Module):
    """Linear in the frames' mean. Their deviation helps within a corpus, but does not carry to another."""

    centre: Tensor

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, labels))
        self.bias = nn.Parameter(torch.zeros(labels))
        self.register_buffer("centre", torch.zeros(width))
        self.rate_scale = 80.0

    def logits_at(self, embedding: Tensor) -> Tensor:
        """Those of a long piece with this mean."""
        return (embedding - self.centre) @ self.weight + self.bias

    def forward(self, frames: Tensor, voice: Tensor | None) -> dict[str, Tensor]:
        with torch.autocast(frames.device.type, enabled=False):
            frames = frames.float()
            origin = self.centre if voice is None else self.centre + voice[:, None]
            kept = (frames - origin) * functional.dropout(torch.ones_like(frames[:, :1]), 0.1, self.training)
            frame_logits = (kept @ self.weight + self.bias) / (frames.shape[1] + _DOUBT)
        return {"logits": frame_logits.sum(1), "embedding": frames.mean(1), "frame_logits": frame_logits}


class Listener(nn.Module):
    def __init__(self, student: Student, labels: int) -> None:
        super().__init__()
        self.student, self.head = student, MeanHead(student.encoder.width, labels)

    def forward(self, features: Tensor, voice: Tensor | None = None) -> dict[str, Tensor]:
        frames = self.student.hidden(features)
        outputs: dict[str, Tensor] = self.head(frames, voice)
        return outputs | {"projected": self.student.project(frames)} if self.training else outputs
