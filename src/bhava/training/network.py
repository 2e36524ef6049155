"""Families that are a torch network trained on labels. One of them needs only to say how it is built."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.errors import BhavaError
from bhava.evaluation.calibration import fit_temperature
from bhava.evaluation.metrics import accuracy, macro_f1
from bhava.training.devices import accelerator
from bhava.training.export import export_network, probe_batches
from bhava.training.family import Family, Fitted, Task
from bhava.training.loop import Lesson, train
from bhava.training.recipe import Recipe, Schedule
from bhava.training.rows import Rows
from bhava.training.storage import Shelf
from bhava.training.wgan import with_generated


class Network(Family, frozen=True):
    def build(self, recipe: Recipe, shape: tuple[int, ...], labels: int) -> nn.Module:
        """A module from (batch, *shape) features to its outputs by name, `logits` among them."""
        raise NotImplementedError

    def frame_steps(self, recipe: Recipe) -> dict[str, float]:
        """Seconds a frame, for each output that runs over time."""
        return {}

    def start(self, task: Task, clips: Indices) -> nn.Module:
        """The network before training. It may take statistics from `clips`."""
        return self.build(task.recipe, input_shape(task.recipe), len(task.examples.labels))

    def table(self, task: Task, network: nn.Module) -> Shelf:
        """What the network takes for each piece and its changed copies."""
        return task.examples.features(task.recipe.augment)

    def export(self, network: nn.Module, recipe: Recipe) -> bytes:
        return export_network(network, recipe.front_end)

    def check(self, recipe: Recipe) -> None:
        if recipe.schedule is None:
            raise BhavaError("This family trains in epochs, so it needs a [schedule].")
        if recipe.augment.wgan and (not recipe.front_end.window or input_shape(recipe)[1] == 1):
            raise BhavaError("[augment.wgan] needs spectral features and a fixed `window` under [front_end].")

    def parameters(self, recipe: Recipe, labels: int) -> int | None:
        with torch.device("meta"):
            return count_parameters(self.build(recipe, input_shape(recipe), labels))

    def fit(self, task: Task) -> Fitted:
        recipe, examples = task.recipe, task.examples
        assert recipe.schedule
        fit_clips, check_clips = (
            task.held_out() if recipe.schedule.patience else (task.train, task.validation)
        )
        torch.manual_seed(recipe.seed)
        network = self.start(task, fit_clips)
        table = self.table(task, network)
        rows = examples.with_copies(examples.pieces_of(fit_clips), table)
        checks = rows[:0] if check_clips is None else examples.pieces_of(check_clips)
        learn = Rows.of(table, rows, examples.truth[rows % len(examples)])
        check = Rows.of(table, checks, examples.truth[checks]) if len(checks) else None
        learn, figures = with_generated(learn, task) if recipe.augment.wgan else (learn, {})
        lesson = classification(learn, check, recipe.schedule, len(examples.labels))
        history = train(network, lesson, recipe.schedule, task.work / "network.safetensors", recipe.seed)
        temperature = (
            fit_temperature(predict(network.to(accelerator().device), check), check.truth) if check else None
        )
        return FittedNetwork(
            task=task,
            family=self,
            network=network.cpu(),
            parameters=count_parameters(network),
            temperature=temperature,
            frame_steps=self.frame_steps(recipe),
            history=history,
            figures=figures,
        )


@dataclass(kw_only=True)
class FittedNetwork(Fitted):
    family: Network
    network: nn.Module

    def graph(self) -> bytes:
        return self.family.export(self.network, self.task.recipe)


def classification(learn: Rows, check: Rows | None, schedule: Schedule, labels: int) -> Lesson:
    lengths = np.array([shape[0] for shape in learn.shapes])
    counts = np.bincount(learn.truth, minlength=labels).clip(1)
    weights = torch.tensor(counts.mean() / counts, dtype=torch.float32) if schedule.balance else None

    def load(batch: Indices, random: np.random.Generator) -> tuple[Tensor, ...]:
        features = cropped([learn[row] for row in batch], random)
        return torch.from_numpy(features), torch.from_numpy(learn.truth[batch])

    def step(network: nn.Module, features: Tensor, truth: Tensor) -> dict[str, Tensor]:
        logits, weight = network(features)["logits"], None if weights is None else weights.to(truth.device)
        loss = cross_entropy(logits, truth, weight, label_smoothing=schedule.label_smoothing)
        return {"loss": loss, "accuracy": (logits.argmax(1) == truth).float().mean()}

    def validate(network: nn.Module) -> dict[str, float]:
        assert check
        logits = predict(network, check)
        loss = cross_entropy(torch.from_numpy(logits), torch.from_numpy(check.truth)).item()
        answers = logits.argmax(1)
        return {
            "loss": loss,
            "accuracy": accuracy(check.truth, answers),
            "macro_f1": macro_f1(check.truth, answers),
        }

    return Lesson(
        partial(like_lengths, lengths, schedule.batch_size), load, step, validate if check else None
    )


def like_lengths(lengths: Indices, size: int, random: np.random.Generator) -> list[Indices]:
    """Shuffled batches of similar length. They are cropped to their shortest, so no network needs a mask."""
    order = np.argsort(lengths * random.uniform(0.92, 1.08, len(lengths)))
    # A last batch of one would break batch normalisation.
    batches = np.array_split(order, max(min(-(-len(order) // size), len(order) // 2), 1))
    return [batches[index] for index in random.permutation(len(batches))]


def cropped(arrays: list[Floats], random: np.random.Generator) -> Floats:
    length = min(map(len, arrays))
    starts = random.integers([len(array) - length + 1 for array in arrays])
    return np.stack([array[start : start + length] for array, start in zip(arrays, starts, strict=True)])


@torch.no_grad()
def predict(network: nn.Module, given: Rows) -> Floats:
    """Logits, batching only the rows that have exactly the same length."""
    device = next(network.parameters()).device
    logits: dict[int, Floats] = {}
    shapes = given.shapes
    for _, group in groupby(sorted(range(len(given)), key=shapes.__getitem__), shapes.__getitem__):
        rows = list(group)
        for batch in (rows[start : start + 32] for start in range(0, len(rows), 32)):
            outputs = network(torch.from_numpy(given.stack(batch)).to(device))["logits"]
            logits |= dict(zip(batch, outputs.float().cpu().numpy(), strict=True))
    return np.stack([logits[row] for row in range(len(given))])


def input_shape(recipe: Recipe) -> tuple[int, ...]:
    """(frames, values). The frames hold for every piece only if the front end has a fixed window."""
    return tuple(probe_batches(recipe.front_end)[0].shape[1:])


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad)
