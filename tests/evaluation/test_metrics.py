import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from bhava.evaluation import metrics
from bhava.evaluation.calibration import fit_temperature
from bhava.evaluation.intervals import intervals
from bhava.inference.pipeline import softmax


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 4)), min_size=1, max_size=40))
def test_scores_agree_with_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        truth, predicted, labels=np.unique(truth), average="macro", zero_division=0
    )
    assert metrics.accuracy(truth, predicted) == pytest.approx(reference.accuracy_score(truth, predicted))
    assert metrics.uar(truth, predicted) == pytest.approx(recall)
    assert metrics.macro_f1(truth, predicted) == pytest.approx(f1)
    assert metrics.overall(metrics.tally(truth, predicted)[0])["macro_precision"] == pytest.approx(precision)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_auc_agrees_with_scikit_learn_on_ties(pairs):
    scores, positive = np.array([*pairs, (1, True), (2, False)]).T
    assert metrics.auc(scores, positive) == pytest.approx(reference.roc_auc_score(positive, scores))


def test_calibration_error_by_hand():
    confidence, correct = [0.9, 0.9, 0.9, 0.9, 0.5, 1.0], [1, 1, 0, 0, 1, 1]
    assert metrics.calibration_error(confidence, correct) == pytest.approx((4 * 0.4 + 0.5) / 6)


@pytest.mark.parametrize("temperature", [0.05, 1, 30])
def test_the_temperature_that_made_the_labels_is_found(temperature):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 4))
    truth = random.multinomial(1, softmax(logits)).argmax(axis=1)
    assert fit_temperature(logits * temperature, truth) == pytest.approx(temperature, rel=0.06)


def test_weights_choose_whose_likelihood_counts():
    logits, truth = np.tile([1.0, 0.0], (2000, 1)), np.arange(2000) % 2
    assert fit_temperature(logits, truth, 9 - 8 * truth) == pytest.approx(1 / np.log(9), rel=0.01)


def test_a_few_right_answers_do_not_make_the_model_certain():
    logits = np.array([[1, 0, -np.inf]] * 8)
    assert softmax(logits / fit_temperature(logits, [0] * 8))[0, 0] == pytest.approx(0.95)


def test_intervals_cover_the_true_accuracy_when_speakers_differ():
    random, covered = np.random.default_rng(0), {"speakers": 0, "clips": 0}
    speakers = np.repeat(np.arange(30), 20)
    for seed in range(60):
        wrong = (random.random(600) > random.uniform(0.2, 1.0, 30)[speakers]).astype(int)
        for unit, groups in (("speakers", speakers), ("clips", np.arange(600))):
            low, high = intervals(metrics.tally(np.zeros(600, int), wrong, groups), seed)["accuracy"]
            covered[unit] += low <= 0.6 <= high
    assert covered["speakers"] >= 52
    assert covered["clips"] < 48
