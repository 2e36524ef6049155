"""Three convolutional blocks and a dense layer, averaged over time."""

from torch import Tensor, nn

from bhava.training.convolution import Blocks, Convolutional
from bhava.training.layers import Outputs, pooled
from bhava.training.recipe import Recipe


class Cnn(Convolutional, frozen=True):
    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        return _Module(self, shape, labels)


class _Module(nn.Module):
    def __init__(self, settings: Cnn, shape: tuple[int, ...], labels: int) -> None:
        super().__init__()
        self.blocks = Blocks(settings, shape)
        self.head = settings.head(self.blocks.width, labels)

    def forward(self, features: Tensor) -> Outputs:
        return pooled(self.head(self.blocks(features)))


FAMILY = Cnn
