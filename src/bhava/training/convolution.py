"""The convolutional blocks and the dense head of study C's three networks."""

from typing import ClassVar

from torch import Tensor, nn

from bhava.training.settings import Count, Share
from bhava.training.spectral import SpectralNetwork


class Convolutional(SpectralNetwork, frozen=True, kw_only=True):
    channels: tuple[Count, Count, Count] = (32, 64, 128)
    dense: Count = 512
    dropout: Share = 0.3

    stride: ClassVar[int] = 8

    def head(self, width: int, labels: int) -> nn.Module:
        """Each frame's logits."""
        return nn.Sequential(
            nn.Linear(width, self.dense), nn.ReLU(), nn.Dropout(self.dropout), nn.Linear(self.dense, labels)
        )


class Blocks(nn.Module):
    """Each halves time and frequency. Gives (batch, frames, width)."""

    def __init__(self, settings: Convolutional, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.frames, bands = (-(-size // settings.stride) for size in shape)
        self.width = settings.channels[-1] * bands
        self.layers = nn.Sequential()
        for before, after in zip((1, *settings.channels), settings.channels, strict=False):
            # Pooling first leaves the normalisation a quarter of the work.
            self.layers.extend(
                [
                    nn.Conv2d(before, after, 3, padding=1),
                    nn.MaxPool2d(2, ceil_mode=True),
                    nn.BatchNorm2d(after),
                    nn.ReLU(),
                ]
            )
        self.layers.append(nn.Dropout(settings.dropout))

    def forward(self, features: Tensor) -> Tensor:
        # With the channels last in memory, pooling is ten times faster.
        maps: Tensor = self.layers(features[..., None].permute(0, 3, 1, 2))
        return maps.transpose(1, 2).flatten(2)
