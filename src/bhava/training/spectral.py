"""What the networks that hear MFCCs or log-mels have in common."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from bhava.corpora.groups import Indices
from bhava.errors import BhavaError
from bhava.features.kinds import Spectral
from bhava.training.family import Task
from bhava.training.layers import Outputs
from bhava.training.network import Network
from bhava.training.recipe import Recipe
from bhava.training.rows import Rows


class SpectralNetwork(Network, frozen=True, kw_only=True):
    standardise: bool = False  # by each value's mean and deviation in the training clips

    over_time: ClassVar[tuple[str, ...]] = ("frame_logits",)
    stride: ClassVar[int] = 1  # input frames to each of theirs
    needs_window: ClassVar[bool] = False

    def check(self, recipe: Recipe) -> None:
        super().check(recipe)
        if not isinstance(recipe.front_end.features, Spectral):
            raise BhavaError("This family hears features of the kind `mfcc` or `log-mel`.")
        if self.needs_window and not recipe.front_end.window:
            raise BhavaError("This family learns a bias for each position, so it needs a fixed `window`.")

    def frame_steps(self, recipe: Recipe) -> dict[str, float]:
        features = recipe.front_end.features
        assert isinstance(features, Spectral)
        return dict.fromkeys(self.over_time, self.stride * features.hop / recipe.front_end.rate)

    def start(self, task: Task, clips: Indices) -> nn.Module:
        network = super().start(task, clips)
        if not self.standardise:
            return network
        pieces = task.examples.pieces_of(clips)
        rows = Rows.of(self.table(task, network), pieces, task.examples.truth[pieces])
        return Standardised(network, *map(torch.from_numpy, rows.statistics()))


class Standardised(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, network: nn.Module, centre: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("centre", centre)
        self.register_buffer("spread", spread)

    def forward(self, features: Tensor) -> Outputs:
        outputs: Outputs = self.network((features - self.centre) / self.spread)
        return outputs
