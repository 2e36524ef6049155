"""TIM-Net (Ye et al., 2023), written from the paper, with or without TWM's multi-head attention."""

from typing import Annotated, ClassVar

import msgspec
import torch
from torch import Tensor, nn

from bhava.training.layers import Outputs, SelfAttention, full_precision, glorot, pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count, Share
from bhava.training.spectral import SpectralNetwork


class Timnet(SpectralNetwork, frozen=True):
    filters: Count = 39
    levels: Annotated[int, msgspec.Meta(ge=1, le=12)] = 8  # each has twice the dilation of the one before
    kernel: Count = 2
    dropout: Share = 0.1
    heads: Count | None = None  # of attention between the frames, each with the features of all levels
    head_size: Count = 32

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits", "attention.gates", "attention.heads")

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape[1], labels)

    def frame_steps(self, recipe: Recipe) -> dict[str, float]:
        steps = super().frame_steps(recipe)
        return {name: step for name, step in steps.items() if self.heads or name != "attention.heads"}


class Block(nn.Module):
    """A temporal-aware block's gate. The two directions are two groups of channels, which never mix."""

    def __init__(self, settings: Timnet, dilation: int) -> None:
        super().__init__()
        width, self.layers = 2 * settings.filters, nn.Sequential()
        for _ in range(2):
            self.layers.extend(
                [
                    nn.ConstantPad1d((dilation * (settings.kernel - 1), 0), 0.0),  # on the left only: causal
                    glorot(nn.Conv1d(width, width, settings.kernel, dilation=dilation, groups=2)),
                    nn.BatchNorm1d(width, eps=1e-3),
                    nn.ReLU(),
                    nn.Dropout1d(settings.dropout),
                ]
            )

    def forward(self, frames: Tensor) -> Tensor:
        return torch.sigmoid(self.layers(frames))


class _Module(nn.Module):
    def __init__(self, settings: Timnet, values: int, labels: int) -> None:
        super().__init__()
        self.filters, width = settings.filters, settings.levels * settings.filters
        self.entry = glorot(nn.Conv1d(2 * values, 2 * self.filters, 1, groups=2))
        self.blocks = nn.ModuleList(Block(settings, 2**level) for level in range(settings.levels))
        self.attention = SelfAttention(width, settings.heads, settings.head_size) if settings.heads else None
        self.norm = nn.LayerNorm(width) if settings.heads else nn.Identity()
        self.level_weights = nn.Parameter(torch.empty(settings.levels).uniform_(-0.05, 0.05))
        self.head = glorot(nn.Linear(self.filters, labels))

    def forward(self, features: Tensor) -> Outputs:
        with full_precision(features):  # raw cepstra run into the hundreds
            levels, attention = self._levels(features.transpose(1, 2))
            if self.attention:
                mixed, attention["attention.heads"] = self.attention(self.norm(levels.flatten(2)))
                levels = levels + mixed.reshape(levels.shape)
            return pooled(self.head((levels * self.level_weights[:, None]).sum(2))) | attention

    def _levels(self, frames: Tensor) -> tuple[Tensor, Outputs]:
        """(batch, frames, levels, filters), with the two directions added."""
        frames, levels, gates = self.entry(torch.cat([frames, frames.flip(2)], 1)), [], []
        for block in self.blocks:
            gates.append(block(frames))
            levels.append(frames := frames * gates[-1])
        added = torch.add(*self._directions(levels)).permute(0, 3, 1, 2)
        if self.training:
            return added, {}
        return added, {
            "attention.gates": torch.cat(self._directions(gates), 1).mean(2),
            "attention.levels": self.level_weights.expand(added.shape[0], -1),
        }

    def _directions(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The forward and the backward stack, both in the recording's order of time."""
        forward, backward = torch.stack(levels, 1).split(self.filters, 2)
        return forward, backward.flip(3)


FAMILY = Timnet
