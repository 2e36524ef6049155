"""Layers that several families share. They start as Keras's do, which the studies used."""

from typing import TypeVar

import torch
from torch import Tensor, nn

Outputs = dict[str, Tensor]
Layer = TypeVar("Layer", nn.Linear, nn.Conv1d)


def glorot(layer: Layer) -> Layer:
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def full_precision(like: Tensor) -> torch.autocast:
    """For layers so small that casting costs more than it saves, or that half floats would hurt."""
    return torch.autocast(like.device.type, enabled=False)


class Lstm(nn.Module):
    """With one bias to a gate. PyTorch's second stays at zero."""

    def __init__(self, inputs: int, units: int, *, both_ways: bool) -> None:
        super().__init__()
        self.cells = nn.LSTM(inputs, units, batch_first=True, bidirectional=both_ways)
        for name, parameter in self.cells.named_parameters():
            if name.startswith("weight_ih"):
                nn.init.xavier_uniform_(parameter)
            elif name.startswith("weight_hh"):
                nn.init.orthogonal_(parameter)
            else:
                nn.init.zeros_(parameter).requires_grad_(name.startswith("bias_ih"))
                if parameter.requires_grad:
                    nn.init.ones_(parameter[units : 2 * units])  # the forget gate starts open

    def forward(self, frames: Tensor) -> Tensor:
        with full_precision(frames):
            states: Tensor = self.cells(frames.float())[0]
        return states


class TemporalAttention(nn.Module):
    """A weight for each frame, from its content and a bias for its position. They sum to 1."""

    def __init__(self, width: int, frames: int) -> None:
        super().__init__()
        self.score = glorot(nn.Linear(width, 1, bias=False))
        self.bias = nn.Parameter(torch.zeros(frames))

    def forward(self, frames: Tensor) -> Tensor:
        return torch.tanh(self.score(frames)[..., 0] + self.bias).softmax(1)


class SelfAttention(nn.Module):
    """Heads of any size, which `nn.MultiheadAttention` ties to the input's width."""

    def __init__(self, width: int, heads: int, size: int) -> None:
        super().__init__()
        self.heads, self.size = heads, size
        self.project = glorot(nn.Linear(width, 3 * heads * size))
        self.merge = glorot(nn.Linear(heads * size, width))

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed frames, and the (batch, heads, from, to) weights."""
        parts = self.project(frames).reshape(*frames.shape[:2], 3, self.heads, self.size)
        query, key, value = parts.permute(2, 0, 3, 1, 4).unbind()
        weights = (query * self.size**-0.5 @ key.transpose(2, 3)).softmax(-1)
        return self.merge((weights @ value).transpose(1, 2).flatten(2)), weights


def pooled(logits: Tensor, weights: Tensor | None = None) -> Outputs:
    """The mean of each frame's logits, or their sum under `weights`, with each frame's exact part in it."""
    parts = logits / logits.shape[1] if weights is None else logits * weights[..., None]
    return {"logits": parts.sum(1), "frame_logits": parts}
