"""One block of multi-head self-attention without positions, averaged over time (Donatus, 2025)."""

from typing import ClassVar

from torch import Tensor, nn

from bhava.training.layers import Outputs, SelfAttention, glorot, pooled
from bhava.training.recipe import Recipe
from bhava.training.settings import Count, Share
from bhava.training.spectral import SpectralNetwork


class Transformer(SpectralNetwork, frozen=True):
    heads: Count = 4
    head_size: Count = 64
    dense: Count = 128
    dropout: Share = 0.5

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits", "attention.heads")

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape[1], labels)


class _Module(nn.Module):
    def __init__(self, settings: Transformer, width: int, labels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, eps=1e-3)
        self.attention = SelfAttention(width, settings.heads, settings.head_size)
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Sequential(
            nn.LayerNorm(width, eps=1e-3),
            glorot(nn.Linear(width, settings.dense)),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            glorot(nn.Linear(settings.dense, labels)),
        )

    def forward(self, features: Tensor) -> Outputs:
        frames = self.norm(features)
        mixed, weights = self.attention(frames)
        return pooled(self.head(frames + self.dropout(mixed))) | {"attention.heads": weights}


FAMILY = Transformer
