"""A class-conditional WGAN-GP (Gulrajani et al., 2017) that makes more feature matrices to learn from."""

from itertools import count

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from bhava.audio.samples import Floats
from bhava.corpora.groups import Indices
from bhava.training.augment import Wgan
from bhava.training.family import Task
from bhava.training.layers import Outputs, full_precision
from bhava.training.loop import Lesson, train
from bhava.training.recipe import Schedule
from bhava.training.rows import Rows
from bhava.training.storage import Shelf

_NOISE = 32  # values for a whole sample, and as many again for each eighth frame
_BATCH = 32
_ROUND = 10  # generator steps to an epoch of the loop
_EXAMINED = 512  # rows of each kind


def with_generated(real: Rows, task: Task) -> tuple[Rows, dict[str, float]]:
    """`real` with generated rows beside them, and measures of those. The generator sees nothing else."""
    settings, schedule, seed = task.recipe.augment.wgan, task.recipe.schedule, task.recipe.seed
    assert settings and schedule
    gan = Gan(settings, real, len(task.examples.labels))
    rounds = Schedule(
        epochs=-(-settings.steps * schedule.epochs // _ROUND),
        learning_rate=settings.learning_rate,
        betas=(0.5, 0.9),
    )
    steps = min(settings.steps * schedule.epochs, _ROUND) * settings.critic_steps
    lesson = _lesson(real, settings, steps, min(schedule.batch_size, _BATCH))
    train(gan, lesson, rounds, task.work / "wgan.safetensors", seed)
    # Evenly through the sorted labels, so that each keeps its share.
    picked = np.linspace(0, len(real) - 1, max(round(settings.share * len(real)), 1)).astype(np.intp)
    truth = np.sort(real.truth)[picked]
    torch.manual_seed(seed)
    batches = (gan.sample(batch) for batch in torch.from_numpy(truth).split(_BATCH))
    made = Rows.of(Shelf(row for batch in batches for row in batch), range(len(truth)), truth)
    return real + made, examine(real, made, gan.centre.numpy(), gan.spread.numpy())


class Generator(nn.Module):
    """It learns only the pattern by which a clip differs from its label's mean.

    The size of that difference is the label's own. Left free, it overshoots for hundreds of steps.
    """

    means: Tensor
    deviations: Tensor

    def __init__(self, width: int, means: Tensor, deviations: Tensor) -> None:
        super().__init__()
        labels, self.frames, values = means.shape
        self.register_buffer("means", means)
        self.register_buffer("deviations", deviations)
        self.label = nn.Embedding(labels, _NOISE)
        self.start = nn.Linear(2 * _NOISE, width * -(-self.frames // 8))
        self.width, self.layers = width, nn.Sequential()
        for inputs in (width + _NOISE, width, width):
            self.layers.extend(
                [nn.Upsample(scale_factor=2), nn.Conv1d(inputs, width, 5, padding=2), nn.ReLU()]
            )
        self.finish = nn.Conv1d(width + values, values, 3, padding=1)

    def forward(self, truth: Tensor) -> Tensor:
        label, means = self.label(truth), self.means[truth]
        coarse = self.start(torch.cat([label, torch.randn_like(label)], 1)).unflatten(1, (self.width, -1))
        local = torch.randn(len(truth), _NOISE, coarse.shape[2], device=truth.device)
        course = self.layers(torch.cat([coarse, local], 1))[..., : self.frames]
        pattern = self.finish(torch.cat([course, torch.randn_like(means).transpose(1, 2)], 1)).transpose(1, 2)
        made: Tensor = means + self.deviations[truth] * pattern / pattern.square().mean((1, 2), True).sqrt()
        return made


class Critic(nn.Module):
    """Scores a matrix along its label's own direction. No batch norm: the penalty is for single samples."""

    def __init__(self, width: int, labels: int, frames: int, values: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for inputs in (values, width, width):
            self.layers.extend([nn.Conv1d(inputs, width, 5, stride=2, padding=2), nn.LeakyReLU(0.2)])
        self.score = nn.Linear(width * -(-frames // 8), 1 + labels)

    def forward(self, features: Tensor, truth: Tensor) -> Tensor:
        scores: Tensor = self.score(self.layers(features.transpose(1, 2)).flatten(1))
        return scores[:, 0] + scores.gather(1, truth[:, None] + 1)[:, 0]


class Gan(nn.Module):
    """Works on standardised values."""

    centre: Tensor
    spread: Tensor

    def __init__(self, settings: Wgan, real: Rows, labels: int) -> None:
        super().__init__()
        centre, spread = real.statistics()
        self.register_buffer("centre", torch.from_numpy(centre))
        self.register_buffer("spread", torch.from_numpy(spread))
        means, squares = torch.zeros(2, labels, *real[0].shape)
        clips = np.bincount(real.truth).tolist()
        for index, label in enumerate(real.truth):
            row = torch.from_numpy((real[index] - centre) / spread)
            means[label] += row / clips[label]
            squares[label] += row.square() / clips[label]
        self.generator = Generator(settings.width, means.clone(), (squares - means.square()).clamp(0).sqrt())
        self.critic = Critic(settings.width, *means.shape)
        self.penalty = settings.penalty

    def forward(self, features: Tensor, truth: Tensor, teach_generator: bool) -> Outputs:
        """One loss for both: each network's part reaches only its own weights."""
        with full_precision(features):  # half floats are too coarse for a gradient's norm
            real = (features - self.centre) / self.spread
            with torch.set_grad_enabled(teach_generator):
                fake = self.generator(truth)
            scores = self.critic(torch.cat([real, fake.detach()]), truth.repeat(2))
            distance = scores[: len(real)].mean() - scores[len(real) :].mean()
            loss = self.penalty * self._steepness(real, fake.detach(), truth) - distance
            if teach_generator:
                fixed = {name: weight.detach() for name, weight in self.critic.named_parameters()}
                loss = loss - functional_call(self.critic, fixed, (fake, truth)).mean()
        return {"loss": loss, "distance": distance}

    @torch.no_grad()
    def sample(self, truth: Tensor) -> Floats:
        made: Floats = (self.generator(truth) * self.spread + self.centre).numpy()
        return made

    def _steepness(self, real: Tensor, fake: Tensor, truth: Tensor) -> Tensor:
        between = torch.lerp(real, fake, torch.rand_like(real[:, :1, :1])).requires_grad_()
        (slope,) = torch.autograd.grad(self.critic(between, truth).sum(), between, create_graph=True)
        penalty: Tensor = (slope.flatten(1).norm(dim=1) - 1).square().mean()
        return penalty


def _lesson(real: Rows, settings: Wgan, steps: int, size: int) -> Lesson:
    taken = count(1)  # an epoch is a whole number of turns, so a resumed run counts alike

    def batches(random: np.random.Generator) -> list[Indices]:
        return [random.choice(len(real), min(size, len(real)), replace=False) for _ in range(steps)]

    def load(batch: Indices, _: np.random.Generator) -> tuple[Tensor, ...]:
        return torch.from_numpy(real.stack(batch)), torch.from_numpy(real.truth[batch])

    def step(gan: nn.Module, features: Tensor, truth: Tensor) -> Outputs:
        figures: Outputs = gan(features, truth, next(taken) % settings.critic_steps == 0)
        return figures

    return Lesson(batches, load, step)


def examine(real: Rows, made: Rows, centre: Floats, spread: Floats) -> dict[str, float]:
    """Whether generated rows carry their label, are copies, or are all alike.

    `generated_accuracy` is the share whose label a linear classifier of real rows finds. The other two are
    distances to the nearest real row and to the nearest other generated one, as parts of the mean distance
    from a real row to its nearest neighbour: 0 is a copy.
    """
    from sklearn.linear_model import RidgeClassifier

    def sample(rows: Rows) -> tuple[Floats, Indices]:
        picked = np.random.default_rng(0).permutation(len(rows))[:_EXAMINED]
        return (rows.stack(picked) - centre) / spread, rows.truth[picked]

    def nearest(rows: Floats, among: Floats) -> Tensor:
        distances = torch.cdist(torch.from_numpy(rows).flatten(1), torch.from_numpy(among).flatten(1))
        return (distances.fill_diagonal_(torch.inf) if rows is among else distances).min(1).values

    (true, truth), (fake, wanted) = sample(real), sample(made)
    usual = nearest(true, true).mean()
    figures = {
        "generated_accuracy": RidgeClassifier()
        .fit(true.mean(axis=1), truth)
        .score(fake.mean(axis=1), wanted),
        "generated_closest": nearest(fake, true).min() / usual,
        "generated_variety": nearest(fake, fake).mean() / usual,
    }
    return {name: float(figure) for name, figure in figures.items() if np.isfinite(float(figure))}
