"""The state of a training loop in one safetensors file, which holds no pickle."""

import json
from collections import defaultdict
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from bhava.files import write_whole
from bhava.training.family import History


def finished(path: Path) -> bool:
    """Whether the training that writes this checkpoint has ended, so that nothing need be prepared for it."""
    if not path.exists():
        return False
    with safe_open(path, "pt") as file:
        return bool(json.loads(file.metadata()["finished"]))


class Checkpoint:
    """Restores the network and optimiser from `path`, if an earlier run got that far."""

    def __init__(self, path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self._path, self._network, self._optimiser = path, network, optimiser
        self.history: History = []
        self.best: dict[str, Tensor] = {}
        if path.exists():
            self._restore()

    def save(self, *, finished: bool) -> None:
        parts = {"network": self._network.state_dict(), "best": self.best}
        if not finished:
            parts |= {str(index): state for index, state in self._optimiser.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous().clone()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        notes = {"history": json.dumps(self.history), "finished": json.dumps(finished)}
        write_whole(self._path, save(tensors, notes))

    def _restore(self) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(self._path, "pt") as file:
            self.history = json.loads(file.metadata()["history"])
            for key in file.keys():  # noqa: SIM118 (not a dict)
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key)
        self._network.load_state_dict(parts.pop("network"))
        self.best = parts.pop("best", {})
        moments = {int(index): state for index, state in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
