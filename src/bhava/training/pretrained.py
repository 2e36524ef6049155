"""Fine-tuning a checkpoint from transformers, wholly or above frozen layers whose output is cached."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import msgspec
import torch
from torch import Tensor, nn

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.errors import BhavaError
from bhava.training.devices import accelerator
from bhava.training.family import Task
from bhava.training.layers import Outputs
from bhava.training.network import Network
from bhava.training.recipe import Recipe
from bhava.training.settings import Positive
from bhava.training.storage import Shelf, digest

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

# Checkpoints whose shape is their model type's default, so that they can be counted without a download.
_DEFAULT_SHAPES = {
    "facebook/wav2vec2-base": "wav2vec2",
    "facebook/wav2vec2-base-960h": "wav2vec2",
    "facebook/hubert-base-ls960": "hubert",
    "google/vit-base-patch16-224": "vit",
    "microsoft/swin-tiny-patch4-window7-224": "swin",
}


class Stack(nn.Module):
    """An encoder as a stem, layers and a head. While `cached`, its input is the frozen part's output."""

    def __init__(self, stem: nn.Module, layers: nn.ModuleList, head: nn.Module, frozen: int | None) -> None:
        super().__init__()
        if (frozen or 0) > len(layers):
            raise BhavaError(f"`frozen` is {frozen}, but the checkpoint has only {len(layers)} layers.")
        self.lower = nn.Sequential(stem, *layers[: frozen or 0]).requires_grad_(frozen is None)
        self.upper = nn.Sequential(*layers[frozen or 0 :], head)
        self.cached = False

    def forward(self, features: Tensor) -> Outputs:
        outputs: Outputs = self.upper(features if self.cached else self.lower(features))
        return outputs


class Pretrained(Network, frozen=True, kw_only=True):
    checkpoint: str  # a name on the Hugging Face hub, or a folder
    frozen: Annotated[int, msgspec.Meta(ge=0)] | None = None  # layers that stay as they are, with the stem
    head_rate: Positive = 100.0  # how many times faster the new head learns

    model_types: ClassVar[tuple[str, ...]]

    def arguments(self, config: "PreTrainedConfig") -> dict[str, Any]:
        """For the encoder's constructor. It may also change `config`."""
        return {}

    def parts(self, encoder: Any, labels: int) -> tuple[nn.Module, list[nn.Module], nn.Module]:
        """The stem, the layers, each from one tensor to one tensor, and the head."""
        raise NotImplementedError

    def check(self, recipe: Recipe) -> None:
        super().check(recipe)
        if self.frozen is not None and recipe.augment.wgan:
            raise BhavaError("[augment.wgan] makes features, which `frozen` layers would never hear.")

    def parameters(self, recipe: Recipe, labels: int) -> int | None:
        known = self.checkpoint in _DEFAULT_SHAPES or Path(self.checkpoint).is_dir()
        return super().parameters(recipe, labels) if known else None

    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        """With random weights."""
        from transformers import AutoConfig, AutoModel

        known = _DEFAULT_SHAPES.get(self.checkpoint)
        config = AutoConfig.for_model(known) if known else self._config()
        arguments = self.arguments(config)
        return self._stack(AutoModel.from_config(config, **arguments), labels)

    def start(self, task: Task, clips: Indices) -> nn.Module:
        from transformers import AutoModel, logging

        config = self._config()
        arguments = self.arguments(config)
        logging.set_verbosity_error()  # it would list the old head, which is dropped on purpose
        logging.disable_progress_bar()
        try:
            encoder, report = AutoModel.from_pretrained(
                self.checkpoint, config=config, dtype=torch.float32, output_loading_info=True, **arguments
            )
        except (OSError, RuntimeError) as error:
            raise self._unloadable(error) from error
        if missing := sorted(report["missing_keys"]):
            raise BhavaError(f"The checkpoint {self.checkpoint} lacks weights, such as {missing[0]}.")
        return self._stack(encoder, len(task.examples.labels))

    def table(self, task: Task, network: nn.Module) -> Shelf:
        if self.frozen is None:
            return super().table(task, network)
        assert isinstance(network, Stack)
        weights = hashlib.sha256()
        for tensor in network.lower.state_dict().values():
            weights.update(tensor.contiguous().numpy().data)
        device = accelerator().device
        lower, network.cached = network.lower.to(device).eval(), True

        @torch.no_grad()
        def below(samples: Floats) -> Floats:
            features = torch.from_numpy(task.recipe.front_end.extract(samples))
            states: Floats = lower(features[None].to(device))[0].cpu().numpy()
            return states

        settings = digest(weights.hexdigest(), msgspec.structs.replace(self, checkpoint="", head_rate=1.0))
        return task.examples.table(settings, below, task.recipe.augment)

    def export(self, network: nn.Module, recipe: Recipe) -> bytes:
        assert isinstance(network, Stack)
        network.cached = False
        return super().export(network, recipe)

    def new_head(self, width: int, labels: int) -> nn.Linear:
        head = nn.Linear(width, labels)
        head.rate_scale = self.head_rate  # type: ignore[assignment]
        return head

    def _stack(self, encoder: Any, labels: int) -> Stack:
        stem, layers, head = self.parts(encoder, labels)
        return Stack(stem, nn.ModuleList(layers), head, self.frozen)

    def _config(self) -> "PreTrainedConfig":
        from transformers import AutoConfig

        try:
            config: PreTrainedConfig = AutoConfig.from_pretrained(self.checkpoint, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise self._unloadable(error) from error
        if config.model_type not in self.model_types:
            kinds = " or ".join(self.model_types)
            raise BhavaError(f"{self.checkpoint} is a {config.model_type} model; this family takes {kinds}.")
        return config

    def _unloadable(self, error: Exception) -> BhavaError:
        cause = str(error).strip().partition("\n")[0]
        return BhavaError(f"The checkpoint {self.checkpoint} could not be loaded: {cause}")


class First(nn.Module):
    """A module of transformers, which may give a tuple, as one that gives a tensor."""

    def __init__(self, module: nn.Module, *arguments: object) -> None:
        super().__init__()
        self.module, self._arguments = module, arguments

    def forward(self, states: Tensor) -> Tensor:
        outputs = self.module(states, *self._arguments)
        first: Tensor = outputs[0] if isinstance(outputs, tuple) else outputs
        return first
