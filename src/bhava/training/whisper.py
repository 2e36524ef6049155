"""The first layers of Whisper's encoder, run on a piece's own length instead of 30 s of padding."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from bhava.errors import BhavaError
from bhava.features.frontend import FrontEnd
from bhava.features.kinds import WhisperMel

STEP = 0.02  # seconds a frame
POSITIONS = 256  # frames: a little more than the longest piece
_HEAD = 64
_WEIGHTS = "model.safetensors"
_WIDTHS = {"tiny": 384, "base": 512, "small": 768, "medium": 1024, "large": 1280}


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.heads = width // _HEAD

    def forward(self, frames: Tensor) -> Tensor:
        projected = self.qkv(self.self_attn_layer_norm(frames)).reshape(
            *frames.shape[:2], 3 * self.heads, _HEAD
        )
        attended = functional.scaled_dot_product_attention(
            *projected.transpose(1, 2).split(self.heads, dim=1)
        )
        frames = frames + self.out_proj(attended.transpose(1, 2).flatten(2))
        changed: Tensor = frames + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(frames))))
        return changed


class Encoder(nn.Module):
    """Its two convolutions are written as matrix products, which are all that int8 can speed up."""

    positions: Tensor

    def __init__(self, width: int, layers: int, bands: int = 80) -> None:
        super().__init__()
        self.width, self.bands = width, bands
        self.conv1, self.conv2 = nn.Linear(3 * bands, width), nn.Linear(3 * width, width)
        self.register_buffer("positions", torch.zeros(POSITIONS, width))
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))

    def stem(self, mel: Tensor) -> Tensor:
        return functional.gelu(self.conv2(_windows(functional.gelu(self.conv1(_windows(mel, 1))), 2)))

    def forward(self, mel: Tensor) -> list[Tensor]:
        """Each layer's (batch, frames, width)."""
        frames = self.stem(mel)
        outputs = [frames + self.positions[: frames.shape[1]]]
        for layer in self.layers:
            outputs.append(layer(outputs[-1]))
        return outputs[1:]


def _windows(frames: Tensor, stride: int) -> Tensor:
    edge = torch.zeros_like(frames[:, :1])
    padded = torch.cat([edge, frames, edge], dim=1)
    return torch.cat([padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]], dim=2)


def check_settings(front_end: FrontEnd, layers: tuple[int, int]) -> None:
    if layers[0] > layers[1]:
        raise BhavaError(f"Layers are given as [first, last], not {list(layers)}.")
    fits = (front_end.window or 0) <= POSITIONS * STEP * front_end.rate
    if not (isinstance(front_end.features, WhisperMel) and front_end.rate == 16_000 and fits):
        raise BhavaError(
            'Whisper needs features of kind "whisper-mel", at 16000 Hz, in windows of at most 5 s.'
        )


def known_width(checkpoint: str) -> int | None:
    """From the name, or from a folder's configuration: nothing is downloaded."""
    if (config := Path(checkpoint, "config.json")).is_file():
        return int(json.loads(config.read_bytes())["d_model"])
    return next(
        (width for size, width in _WIDTHS.items() if checkpoint.startswith(f"openai/whisper-{size}")), None
    )


def load_encoder(checkpoint: str, layers: int, front_end: FrontEnd) -> Encoder:
    """From a Hugging Face name or a folder. Strict: a missing weight is an error, never a random one."""
    try:
        with safe_open(_weights_file(checkpoint), "pt") as file:
            names = {key.partition("encoder.")[2]: key for key in file.keys() if "encoder." in key}  # noqa: SIM118
            state = _renamed(lambda name: file.get_tensor(names[name]).float(), layers)
    except SafetensorError as error:
        raise BhavaError(f"The weights of {checkpoint} are damaged: {error}.") from error
    except KeyError as error:
        raise BhavaError(
            f"{checkpoint} is not a Whisper checkpoint with {layers} encoder layers: it lacks {error}."
        ) from error
    width, bands = len(state["conv1.weight"]), state["conv1.weight"].shape[1] // 3
    if front_end.features != WhisperMel(bands=bands):
        raise BhavaError(f"{checkpoint} hears {bands} bands. Set bands = {bands} in the recipe's features.")
    with torch.device("meta"):
        encoder = Encoder(width, layers, bands)
    encoder.load_state_dict(state, assign=True)
    return encoder.eval()


def encoder_name(module: nn.Module, *settings: object) -> str:
    """A digest of all that makes an embedding. Voice files hold it, so no release may change it."""
    summed = hashlib.sha256(msgspec.json.encode(settings))
    for tensor in module.state_dict().values():
        summed.update(tensor.contiguous().numpy().data)
    return summed.hexdigest()[:24]


def _weights_file(checkpoint: str) -> str:
    if Path(checkpoint).is_dir():
        if not (path := Path(checkpoint, _WEIGHTS)).is_file():
            raise BhavaError(f"The checkpoint folder {checkpoint} holds no {_WEIGHTS}.")
        return str(path)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        return str(hf_hub_download(checkpoint, _WEIGHTS))
    except Exception as error:  # the hub's and its HTTP client's errors share no narrower base
        raise BhavaError(
            f"The checkpoint {checkpoint} is not a folder, and could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the network, or name a folder that holds it."
        ) from error


def _renamed(read: Callable[[str], Tensor], layers: int) -> dict[str, Tensor]:
    state = {"positions": read("embed_positions.weight")[:POSITIONS].clone()}
    for conv in ("conv1", "conv2"):
        state[f"{conv}.weight"] = read(f"{conv}.weight").transpose(1, 2).flatten(1)
        state[f"{conv}.bias"] = read(f"{conv}.bias")
    for at in (f"layers.{index}." for index in range(layers)):
        for part in ("self_attn_layer_norm", "self_attn.out_proj", "final_layer_norm", "fc1", "fc2"):
            for kind in ("weight", "bias"):
                state[f"{at}{part.rpartition('.')[2]}.{kind}"] = read(f"{at}{part}.{kind}")
        state[f"{at}qkv.weight"] = torch.cat([read(f"{at}self_attn.{part}_proj.weight") for part in "qkv"])
        query, value = (read(f"{at}self_attn.{part}_proj.bias") for part in "qv")
        state[f"{at}qkv.bias"] = torch.cat([query, torch.zeros_like(query), value])  # keys have no bias
    return state
