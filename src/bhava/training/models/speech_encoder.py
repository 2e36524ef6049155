"""wav2vec 2.0 or HuBERT under a linear head, averaged over time."""

from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn.functional import pad

from bhava.audio.samples import SPEECH_RATE
from bhava.errors import BhavaError
from bhava.features.kinds import Waveform
from bhava.training.layers import Outputs, pooled
from bhava.training.pretrained import First, Pretrained
from bhava.training.recipe import Recipe
from bhava.training.settings import Count

_HOP, _FRAME = 320, 400  # samples


class SpeechEncoder(Pretrained, frozen=True):
    layers: Count | None = None  # keep only this many; the last ones of a recogniser hear little but words

    model_types: ClassVar[tuple[str, ...]] = ("wav2vec2", "hubert")

    def check(self, recipe: Recipe) -> None:
        super().check(recipe)
        if not isinstance(recipe.front_end.features, Waveform) or recipe.front_end.rate != SPEECH_RATE:
            raise BhavaError(f"This family hears features of the kind `waveform` at {SPEECH_RATE} Hz.")

    def frame_steps(self, recipe: Recipe) -> dict[str, float]:
        return {"frame_logits": _HOP / SPEECH_RATE}

    def arguments(self, config: Any) -> dict[str, Any]:
        if config.inputs_to_logits_ratio != _HOP:
            raise BhavaError(f"{self.checkpoint} does not have the usual frames of {_HOP} samples.")
        config.mask_time_prob = config.mask_feature_prob = 0.0  # or it wants a weight that some lack
        config.num_hidden_layers = min(config.num_hidden_layers, self.layers or config.num_hidden_layers)
        return {}

    def parts(self, encoder: Any, labels: int) -> tuple[nn.Module, list[nn.Module], nn.Module]:
        # The large models normalise after the last layer, and the base ones before the first.
        norms = [encoder.encoder.layer_norm, nn.Identity()]
        before, after = reversed(norms) if encoder.config.do_stable_layer_norm else norms
        head = nn.Sequential(after, self.new_head(encoder.config.hidden_size, labels), _Pool())
        return _Stem(encoder, before), [First(layer) for layer in encoder.encoder.layers], head


class _Stem(nn.Module):
    def __init__(self, encoder: Any, norm: nn.Module) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*encoder.feature_extractor.conv_layers)
        self.project, self.position = First(encoder.feature_projection), encoder.encoder.pos_conv_embed
        self.norm = norm

    def forward(self, features: Tensor) -> Tensor:
        samples = features.transpose(1, 2)
        samples = samples - samples.mean(2, keepdim=True)
        samples = samples / (samples.square().mean(2, keepdim=True) + 1e-7).sqrt()
        frames = self.project(self.convolutions(pad(samples, (_FRAME // 2, _FRAME // 2))).transpose(1, 2))
        placed: Tensor = self.norm(frames + self.position(frames))
        return placed


class _Pool(nn.Module):
    def forward(self, logits: Tensor) -> Outputs:
        return pooled(logits)


FAMILY = SpeechEncoder
