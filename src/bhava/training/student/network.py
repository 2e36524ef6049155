"""The default model's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bhava.audio.samples import Floats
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
        self.project = nn.Linear(encoder.width, teacher_width)  # later folded into the head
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


def sureness(seconds: Floats) -> Floats:
    """What the head multiplies the logits of a piece of this length by."""
    return seconds / (seconds + _DOUBT * STEP)


class MeanHead(nn.Module):
    """Linear in the frames' mean. Their deviation helps within a corpus, but does not carry to another."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        # Set after the export. Random until then: the exporter would merge parameters that are equal.
        self.weight, self.bias, self.clarity_weight, self.clarity_bias = (
            nn.Parameter(torch.randn(shape) * 1e-6) for shape in ((width, labels), labels, (width, 1), 1)
        )

    def forward(self, frames: Tensor, voice: Tensor) -> dict[str, Tensor]:
        mean = frames.mean(1, keepdim=True)
        share = torch.sigmoid(mean @ self.clarity_weight + self.clarity_bias) / (frames.shape[1] + _DOUBT)
        frame_logits = ((frames - voice[:, None]) @ self.weight + self.bias) * share
        return {"logits": frame_logits.sum(1), "embedding": mean[:, 0], "frame_logits": frame_logits}


class Listener(nn.Module):
    def __init__(self, student: Student, labels: int) -> None:
        super().__init__()
        self.student, self.head = student, MeanHead(student.encoder.width, labels)

    def forward(self, features: Tensor, voice: Tensor) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = self.head(self.student.hidden(features), voice)
        return outputs
