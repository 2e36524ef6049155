"""TIM-Net (Ye et al., 2023), written from the paper, with or without TWM's multi-head attention."""

from typing import Annotated, ClassVar

import msgspec
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from bhava.training.layers import Outputs, SelfAttention, full_precision, glorot, pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count, Share
from bhava.training.spectral import SpectralNetwork


class Timnet(SpectralNetwork, frozen=True):
    filters: Count = 39
    levels: Annotated[int, msgspec.Meta(ge=1, le=12)] = 8  # each has twice the dilation of the one before
    kernel: Count = 2
    dropout: Share = 0.1
    heads: Count | None = None  # of attention between the levels' means; between frames, it overfits
    head_size: Count = 32

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits", "attention.gates")

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape[1], labels)


class _Causal(nn.Module):
    """A dilated causal convolution of (batch, frames, filters), batch norm, ReLU and spatial dropout."""

    def __init__(self, settings: Timnet, dilation: int) -> None:
        super().__init__()
        self.convolution = glorot(nn.Conv1d(settings.filters, settings.filters, settings.kernel))
        self.delays = range(dilation, dilation * settings.kernel, dilation)
        self.norm, self.dropout = nn.BatchNorm1d(settings.filters, eps=1e-3), nn.Dropout(settings.dropout)

    def forward(self, frames: Tensor) -> Tensor:
        # As one matrix product, which a processor does faster than a convolution with so few filters.
        taps = [frames, *(pad(frames, (0, 0, delay, 0))[:, :-delay] for delay in self.delays)]
        weight, bias = self.convolution.weight.transpose(1, 2).flatten(1), self.convolution.bias
        heard = self.norm(linear(torch.cat(taps, 2).flatten(0, 1), weight, bias)).relu_()
        kept: Tensor = heard.view_as(frames) * self.dropout(torch.ones_like(frames[:, :1]))
        return kept


def block(settings: Timnet, dilation: int) -> nn.Module:
    """A temporal-aware block's gate."""
    return nn.Sequential(_Causal(settings, dilation), _Causal(settings, dilation), nn.Sigmoid())


class _Direction(nn.Module):
    def __init__(self, settings: Timnet, values: int) -> None:
        super().__init__()
        self.entry = glorot(nn.Linear(values, settings.filters))
        self.blocks = nn.ModuleList(block(settings, 2**level) for level in range(settings.levels))

    def forward(self, features: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each level's (batch, frames, filters), and its gate."""
        frames, levels, gates = self.entry(features), [], []
        for gate in self.blocks:
            gates.append(gate(frames))
            levels.append(frames := frames * gates[-1])
        return levels, gates


class _Module(nn.Module):
    def __init__(self, settings: Timnet, values: int, labels: int) -> None:
        super().__init__()
        width = settings.filters
        self.onward, self.back = _Direction(settings, values), _Direction(settings, values)
        self.level_weights = nn.Parameter(torch.empty(settings.levels).uniform_(-0.05, 0.05))
        self.head = glorot(nn.Linear(width, labels))
        # Last, so that a seed starts the rest alike with and without attention: the start matters much.
        self.attention = SelfAttention(width, settings.heads, settings.head_size) if settings.heads else None
        self.norm = nn.LayerNorm(width) if settings.heads else nn.Identity()
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, features: Tensor) -> Outputs:
        with full_precision(features):  # raw cepstra run into the hundreds
            (onward, onward_gates), (back, back_gates) = self.onward(features), self.back(features.flip(1))
            if self.training:  # it needs no frame's part, only the mean
                levels, shown = _mean(onward) + _mean(back), {}
            else:
                levels = torch.stack(onward, 2) + torch.stack(back, 2).flip(1)
                gates = torch.stack([*onward_gates, *(gate.flip(1) for gate in back_gates)], 1)
                weights = self.level_weights.expand(levels.shape[0], -1)
                shown = {"attention.gates": gates.mean(3), "attention.levels": weights}
            if self.attention:
                mixed, heads = self.attention(self.norm(levels.mean(1)))
                levels = levels + self.dropout(mixed)[:, None]
                shown["attention.between_levels"] = heads.mean((1, 2))
            return pooled(self.head((levels * self.level_weights[:, None]).sum(2))) | shown


def _mean(levels: list[Tensor]) -> Tensor:
    return torch.stack([level.mean(1, keepdim=True) for level in levels], 2)


FAMILY = Timnet
