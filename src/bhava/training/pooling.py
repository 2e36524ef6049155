"""A linear head on the mean and deviation of an encoder's frames, in which each frame has its share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from bhava.audio.samples import Floats
from bhava.features.frontend import FrontEnd
from bhava.inference.folder import Baseline, Spec, VoiceSupport
from bhava.inference.model import Model
from bhava.labels import position
from bhava.training.export import export_network, quantise
from bhava.training.whisper import Encoder


class PooledHead(nn.Module):
    """The embedding is (2, width), flattened: the frames' means, then their deviations."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        # Small and random: the exporter would merge parameters that are equal.
        self.weight = nn.Parameter(torch.randn(2 * width, labels) * 1e-6)
        self.bias = nn.Parameter(torch.randn(labels) * 1e-6)

    def forward(self, frames: Tensor, voice: Tensor | None = None) -> dict[str, Tensor]:
        mean = frames.mean(1, keepdim=True)
        squares = (frames - mean) * (frames - mean) + 1e-8
        deviation = squares.mean(1, keepdim=True).sqrt()
        # These terms average to the deviation exactly, and each moves as its frame would move it.
        terms = torch.cat([frames, (squares / deviation + deviation) / 2], dim=2)
        offset = self.bias if voice is None else (self.bias - voice @ self.weight)[:, None]
        frame_logits = (terms @ self.weight + offset) / frames.shape[1]
        embedding = torch.cat([mean, deviation], dim=2)[:, 0]
        return {"logits": frame_logits.sum(1), "embedding": embedding, "frame_logits": frame_logits}


class PooledLayers(nn.Module):
    """Whisper's layers from `first` on, side by side under one head."""

    def __init__(self, encoder: Encoder, first: int, labels: int) -> None:
        super().__init__()
        self.encoder, self._first = encoder, first
        self.head = PooledHead(encoder.width * (len(encoder.layers) - first + 1), labels)

    def forward(self, features: Tensor, voice: Tensor | None = None) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = self.head(
            torch.cat(self.encoder(features)[self._first - 1 :], dim=2), voice
        )
        return outputs


def export_pooled(network: nn.Module, front_end: FrontEnd, embedding: int) -> bytes:
    """An int8 encoder under a `head` that stays exact."""
    graph = export_network(network, front_end, voice=embedding)
    return quantise(graph, front_end, check="embedding", keep=lambda node: "/head/" in node)


def embedder(graph: bytes, front_end: FrontEnd, labels: list[str]) -> Callable[[Floats], Floats]:
    """From a piece's samples to its embedding, by an exported encoder whose head does not matter yet."""
    model = Model(Spec(name="encoder", labels=labels, front_end=front_end), graph)
    return lambda samples: model.run(samples, ["embedding"])[0]


def voice_support(encoder: str, labels: list[str], means: Floats) -> VoiceSupport:
    """From each label's mean embedding."""

    def baseline(centre: Floats) -> Baseline:
        return Baseline(centre=centre.astype(np.float64).round(5).tolist())

    neutral = position("neutral", labels)
    calm = None if neutral is None else baseline(means[neutral])
    return VoiceSupport(encoder=encoder, varied=baseline(means.mean(0)), neutral=calm)
