"""The one training loop: seeded, resumable at each epoch, on any number of devices."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from bhava.corpora.groups import Indices
from bhava.errors import BhavaError
from bhava.parallel import ordered_map
from bhava.progress import bar
from bhava.training.checkpoint import Checkpoint
from bhava.training.devices import accelerator, from_first
from bhava.training.family import History
from bhava.training.recipe import Schedule

_SAVE_EVERY = 20.0  # seconds; a small model's epoch is shorter than writing its checkpoint


@dataclass(frozen=True)
class Lesson:
    """What is learnt. The loop knows nothing of audio or labels."""

    batches: Callable[[np.random.Generator], Sequence[Indices]]  # of one epoch
    load: Callable[[Indices, np.random.Generator], tuple[Tensor, ...]]  # runs ahead, on other threads
    step: Callable[..., dict[str, Tensor]]  # takes the network and those tensors; gives at least `loss`
    validate: Callable[[nn.Module], dict[str, float]] | None = None  # has `loss` and `macro_f1`


def train(network: nn.Module, lesson: Lesson, schedule: Schedule, checkpoint: Path, seed: int) -> History:
    """Train in place. The network ends on the CPU, ready to export."""
    devices = accelerator()
    optimiser = _optimiser(network.to(devices.device), schedule)
    state = Checkpoint(checkpoint, network, optimiser)
    history = state.history
    wrapped, optimiser = devices.prepare(network, optimiser)
    saved = monotonic()
    with bar("Training", schedule.epochs) as update:
        while not _finished(history, schedule):
            totals: dict[str, Any] = defaultdict(float)
            wrapped.train()
            for part, count, tensors in _epoch(lesson, devices, seed, len(history)):
                for group in optimiser.param_groups:
                    group["lr"] = group["scale"] * _learning_rate(
                        schedule, (len(history) + part) / schedule.epochs
                    )
                figures = lesson.step(wrapped, *tensors)
                devices.backward(figures["loss"])
                if schedule.clip_norm:
                    devices.clip_grad_norm_(network.parameters(), schedule.clip_norm)
                optimiser.step()
                optimiser.zero_grad()
                for name, value in figures.items():
                    totals[name] += value.detach() / count
                update(completed=len(history) + part)
            history.append(from_first(_review(network, lesson, totals)))
            if schedule.patience and best_epoch(history, schedule) == len(history) - 1:
                state.best = {
                    name: value.detach().cpu().clone() for name, value in network.state_dict().items()
                }
            if devices.is_main_process and (
                monotonic() - saved > _SAVE_EVERY or _finished(history, schedule)
            ):
                state.save(finished=_finished(history, schedule))
                saved = monotonic()
    devices.unwrap_model(wrapped, keep_fp32_wrapper=False)
    devices.free_memory()
    if state.best:
        network.load_state_dict(state.best)
    network.cpu().eval()
    return history


def _epoch(
    lesson: Lesson, devices: Accelerator, seed: int, epoch: int
) -> Iterator[tuple[float, int, list[Tensor]]]:
    """The part of the epoch that is done, its number of batches, and this process's share of the next one."""
    # Seeded by epoch, so that a resumed run is the same as one that was never stopped.
    batches, rank = lesson.batches(np.random.default_rng([seed, epoch])), devices.process_index
    torch.manual_seed(int(np.random.default_rng([seed, epoch, rank + 1]).integers(2**62)))
    on_gpu = devices.device.type == "cuda"

    def load(number: int) -> list[Tensor]:
        share = batches[number][rank % len(batches[number]) :: devices.num_processes]
        tensors = lesson.load(share, np.random.default_rng([seed, epoch, rank + 1, number + 1]))
        return [tensor.pin_memory() if on_gpu else tensor for tensor in tensors]

    for number, tensors in enumerate(ordered_map(load, range(len(batches)), jobs=2 if on_gpu else 1)):
        yield (
            (number + 0.5) / len(batches),
            len(batches),
            [t.to(devices.device, non_blocking=True) for t in tensors],
        )


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    """A module with a `rate_scale` attribute learns that many times faster, as a new head should."""
    scales = {
        p: module.rate_scale
        for module in network.modules()
        if hasattr(module, "rate_scale")
        for p in module.parameters()
    }
    groups = defaultdict(list)
    for parameter in network.parameters():
        if parameter.requires_grad:
            groups[scales.get(parameter, 1.0)].append(parameter)
    return torch.optim.AdamW(
        [{"params": parameters, "scale": scale} for scale, parameters in groups.items()],
        betas=schedule.betas,
        weight_decay=schedule.weight_decay,
        fused=True,
    )


def _learning_rate(schedule: Schedule, progress: float) -> float:
    warm = min(progress / schedule.warmup, 1.0) if schedule.warmup else 1.0
    cool = (1 + math.cos(math.pi * progress)) / 2 if schedule.decay == "cosine" else 1.0
    return schedule.learning_rate * warm * cool


def _review(network: nn.Module, lesson: Lesson, totals: dict[str, Tensor]) -> dict[str, float]:
    figures = {name: float(total) for name, total in totals.items()}
    if not math.isfinite(figures["loss"]):
        raise BhavaError("Training diverged: the loss is not finite. Lower the recipe's learning_rate.")
    if lesson.validate:
        with torch.no_grad():
            figures |= {
                f"validation_{name}": value for name, value in lesson.validate(network.eval()).items()
            }
    return figures


def best_epoch(history: History, schedule: Schedule) -> int:
    sign = 1 if schedule.monitor == "loss" else -1
    # With nothing to validate on, each epoch is the best so far.
    return int(
        np.argmin(
            [
                sign * epoch.get(f"validation_{schedule.monitor}", -sign * at)
                for at, epoch in enumerate(history)
            ]
        )
    )


def _finished(history: History, schedule: Schedule) -> bool:
    if (
        schedule.patience
        and history
        and len(history) - 1 - best_epoch(history, schedule) >= schedule.patience
    ):
        return True
    return len(history) >= schedule.epochs
