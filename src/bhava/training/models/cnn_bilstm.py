"""Convolutional blocks under a bidirectional LSTM, pooled by temporal attention."""

from typing import ClassVar

from torch import Tensor, nn

from bhava.training.convolution import Blocks, Convolutional
from bhava.training.layers import Lstm, Outputs, TemporalAttention, pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count


class CnnBilstm(Convolutional, frozen=True):
    units: Count = 128  # each way

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits", "attention.temporal")
    needs_window: ClassVar[bool] = True

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape, labels)


class _Module(nn.Module):
    def __init__(self, settings: CnnBilstm, shape: tuple[int, ...], labels: int) -> None:
        super().__init__()
        self.blocks = Blocks(settings, shape)
        self.lstm = Lstm(self.blocks.width, settings.units, both_ways=True)
        self.attention = TemporalAttention(2 * settings.units, self.blocks.frames)
        self.head = settings.head(2 * settings.units, labels)

    def forward(self, features: Tensor) -> Outputs:
        states = self.lstm(self.blocks(features))
        weights = self.attention(states)
        return pooled(self.head(states), weights) | {"attention.temporal": weights}


FAMILY = CnnBilstm
