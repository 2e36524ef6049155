"""Convolutional blocks under an LSTM and multi-head self-attention."""

from typing import ClassVar

from torch import Tensor, nn

from bhava.training.convolution import Blocks, Convolutional
from bhava.training.layers import Lstm, Outputs, SelfAttention, pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count


class CnnAttention(Convolutional, frozen=True):
    units: Count = 256
    heads: Count = 4
    head_size: Count = 64

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits", "attention.heads")

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape, labels)


class _Module(nn.Module):
    def __init__(self, settings: CnnAttention, shape: tuple[int, ...], labels: int) -> None:
        super().__init__()
        self.blocks = Blocks(settings, shape)
        self.lstm = Lstm(self.blocks.width, settings.units, both_ways=False)
        self.attention = SelfAttention(settings.units, settings.heads, settings.head_size)
        self.head = settings.head(settings.units, labels)

    def forward(self, features: Tensor) -> Outputs:
        states = self.lstm(self.blocks(features))
        mixed, weights = self.attention(states)
        return pooled(self.head(states + mixed)) | {"attention.heads": weights}


FAMILY = CnnAttention
