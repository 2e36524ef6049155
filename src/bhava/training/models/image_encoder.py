"""ViT or Swin under a linear head, shown the log-mel as a picture."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from bhava.errors import BhavaError
from bhava.features.kinds import LogMel
from bhava.training.layers import Outputs
from bhava.training.pretrained import First, Pretrained
from bhava.training.recipe import Recipe
from bhava.training.settings import Positive


class ImageEncoder(Pretrained, frozen=True):
    # Of red, green and blue, as in the checkpoint's preprocessor_config.json.
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    deviation: tuple[Positive, Positive, Positive] = (0.5, 0.5, 0.5)

    model_types: ClassVar[tuple[str, ...]] = ("vit", "swin")

    def check(self, recipe: Recipe) -> None:
        super().check(recipe)
        if not isinstance(recipe.front_end.features, LogMel):
            raise BhavaError("This family hears features of the kind `log-mel`.")

    def arguments(self, config: Any) -> dict[str, Any]:
        return {"add_pooling_layer": False}

    def parts(self, encoder: Any, labels: int) -> tuple[nn.Module, list[nn.Module], nn.Module]:
        # Where the list is kept, and its name, differ between releases of transformers.
        found = next(module for module in encoder.modules() if isinstance(module, nn.ModuleList))
        layers: list[nn.Module] = [First(layer) for layer in found]
        if encoder.config.model_type == "swin":  # a layer is a stage, and each halves the grid
            side = encoder.config.image_size // encoder.config.patch_size
            layers = [First(stage, (-(-side // 2**at),) * 2) for at, stage in enumerate(found)]
        head = nn.Sequential(encoder.layernorm, self.new_head(len(encoder.layernorm.weight), labels), _Pool())
        return (
            nn.Sequential(_Picture(self, encoder.config.image_size), First(encoder.embeddings)),
            layers,
            head,
        )


class _Picture(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: ImageEncoder, side: int) -> None:
        super().__init__()
        self.side = side
        self.register_buffer("mean", torch.tensor(settings.mean)[:, None, None])
        self.register_buffer("deviation", torch.tensor(settings.deviation)[:, None, None])

    def forward(self, features: Tensor) -> Tensor:
        grey: Tensor = interpolate(features.transpose(1, 2).flip(1)[:, None], self.side, mode="bilinear")
        return (grey - self.mean) / self.deviation


class _Pool(nn.Module):
    def forward(self, logits: Tensor) -> Outputs:
        return {"logits": logits.mean(1)}


FAMILY = ImageEncoder
