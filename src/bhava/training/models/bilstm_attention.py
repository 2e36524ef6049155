"""A bidirectional LSTM, pooled by temporal attention (Donatus, 2025)."""

from typing import ClassVar

from torch import Tensor, nn

from bhava.training.layers import Lstm, Outputs, TemporalAttention, glorot, pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count, Share
from bhava.training.spectral import SpectralNetwork


class BilstmAttention(SpectralNetwork, frozen=True):
    units: Count = 128  # each way
    dropout: Share = 0.5

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits", "attention.temporal")
    needs_window: ClassVar[bool] = True

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape, labels)


class _Module(nn.Module):
    def __init__(self, settings: BilstmAttention, shape: tuple[int, ...], labels: int) -> None:
        super().__init__()
        self.lstm = Lstm(shape[1], settings.units, both_ways=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.attention = TemporalAttention(2 * settings.units, shape[0])
        self.head = glorot(nn.Linear(2 * settings.units, labels))

    def forward(self, features: Tensor) -> Outputs:
        states = self.dropout(self.lstm(features))
        weights = self.attention(states)
        return pooled(self.head(states), weights) | {"attention.temporal": weights}


FAMILY = BilstmAttention
