import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bhava.errors import BhavaError
from bhava.training import loop
from bhava.training.network import like_lengths
from bhava.training.recipe import Schedule
from bhava.training.storage import Shelf

INPUTS = torch.linspace(-1, 1, 64).reshape(32, 2)


def fit(checkpoint, schedule, *, fail_at=None, losses=None):
    torch.manual_seed(0)
    network, steps, seen = nn.Sequential(nn.Linear(2, 8), nn.Dropout(0.3), nn.Linear(8, 1)), [], []

    def step(network, inputs):
        steps.append(1)
        if len(steps) == fail_at:
            raise KeyboardInterrupt
        return {"loss": (network(inputs) - inputs[:, :1]).square().mean()}

    def validate(network):
        seen.append(network[0].weight.clone())
        return {"loss": losses[len(seen) - 1]}

    lesson = loop.Lesson(
        lambda random: random.permutation(32).reshape(4, 8),
        lambda batch, _: (INPUTS[batch],),
        step,
        losses and validate,
    )
    history = loop.train(network, lesson, schedule, checkpoint, seed=3)
    return network[0].weight, history, len(steps), seen


def test_resuming_in_mid_training_equals_never_stopping(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 0)
    schedule = Schedule(epochs=5, learning_rate=0.01, decay="cosine")
    whole, history, _, _ = fit(tmp_path / "whole", schedule)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "stopped", schedule, fail_at=11)
    resumed, resumed_history, steps, _ = fit(tmp_path / "stopped", schedule)
    assert steps == 12
    assert torch.equal(resumed, whole) and resumed_history == history


def test_stops_early_and_keeps_the_best_epoch(tmp_path):
    weight, history, _, seen = fit(tmp_path / "run", Schedule(epochs=9, patience=2), losses=[3, 1, 2, 2, 0])
    assert len(history) == 4
    assert torch.equal(weight, seen[1])


def test_divergence_is_an_error_not_a_model(tmp_path):
    with pytest.raises(BhavaError, match="diverged"):
        fit(tmp_path / "run", Schedule(epochs=3, learning_rate=1e30))


@given(st.lists(st.integers(1, 500), min_size=2, max_size=80), st.integers(1, 40))
def test_batches_cover_each_row_once_and_none_is_alone(lengths, size):
    batches = like_lengths(np.array(lengths), size, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert min(map(len, batches)) >= 2


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5)), max_size=8))
def test_a_shelf_gives_back_what_it_was_given(shapes):
    arrays = [np.random.default_rng(at).random(shape, np.float32) for at, shape in enumerate(shapes)]
    shelf = Shelf(arrays)
    assert all(np.array_equal(shelf[at], arrays[at]) for at in reversed(range(len(arrays))))
