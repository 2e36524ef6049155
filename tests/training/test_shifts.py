"""The default model's head, on made-up embeddings."""

from types import SimpleNamespace

import numpy as np
import pytest

from bhava.training.discriminant import ABSENT
from bhava.training.student.calibrate import balanced_head, voice_baselines
from bhava.training.student.shifts import Shifts

LABELS, NEUTRAL, WIDTH = ["angry", "neutral", "sad"], 1, 12
MOVES = np.zeros((3, WIDTH))
MOVES[0, 0], MOVES[2, 1] = 5, 3
MICROPHONE = np.eye(WIDTH)[5]


def made_up(seed, microphone=0.0):
    """Two acted corpora, of which only "a" has sad clips, and ordinary speech."""
    truth = np.r_[np.repeat([0, 1, 2], 100), np.repeat([0, 1], 100), np.full(1000, NEUTRAL)]
    corpus = np.repeat(["a", "b", "ordinary"], [300, 200, 1000])
    embeddings = np.random.default_rng(seed).normal(size=(1500, WIDTH)) + MOVES[truth]
    embeddings[corpus == "a"] += microphone * MICROPHONE
    material = SimpleNamespace(
        labels=LABELS,
        neutral=NEUTRAL,
        truth=truth,
        corpus=corpus,
        votes=np.eye(3)[truth],
        seconds=np.ones(1500),
        ordinary_folds=np.split(np.arange(500, 1500), 5),
    )
    return Shifts(material, embeddings, np.zeros((WIDTH, WIDTH)))


@pytest.mark.parametrize("seed", range(3))
def test_the_only_corpus_with_an_emotion_does_not_lend_it_its_microphone(seed):
    head = made_up(seed, microphone=10).discriminant(np.arange(1500))
    assert head(MOVES).argmax(1).tolist() == [0, 1, 2]
    assert head(MOVES + 10 * MICROPHONE).argmax(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("share", [0.7, 0.93])
def test_the_asked_share_of_new_ordinary_speech_is_neutral(share):
    head = balanced_head(made_up(0), np.arange(1500), share)
    strangers = np.random.default_rng(1).normal(size=(20_000, WIDTH))
    assert np.mean(head(strangers).argmax(1) == NEUTRAL) == pytest.approx(share, abs=0.04)


def test_a_label_that_was_never_heard_is_never_given():
    head = balanced_head(made_up(0), np.arange(300, 1500), 0.9)
    assert head.bias[2] == ABSENT
    assert head(MOVES).argmax(1).tolist() == [0, 1, 1]


def test_a_varied_voice_is_centred_between_the_labels_and_a_calm_one_on_neutral():
    shifts = made_up(0)
    head = balanced_head(shifts, np.arange(1500), 0.9)
    voice = voice_baselines(shifts.material, shifts.embeddings, head, "encoder")
    assert head(np.array(voice.varied.centre)) == pytest.approx(0, abs=1e-3)
    assert head(np.array(voice.neutral.centre)).argmax() == NEUTRAL
