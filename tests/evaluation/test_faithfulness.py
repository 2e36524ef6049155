import numpy as np
import pytest
from toy_models import RATE, burst, toy_model

from bhava.audio.decode import read_samples
from bhava.evaluation.faithfulness import Faithfulness, faithfulness
from bhava.inference.pipeline import Pipeline

CLIPS = [burst(start=start, end=start + 0.6) for start in np.arange(10) * 0.2]


def measured(*outputs, clips=CLIPS, seed=0, **front_end):
    return faithfulness(Pipeline(toy_model(*outputs, **front_end), whole=True), clips, seed=seed)


@pytest.mark.parametrize("outputs", [["frame_logits"], []])
def test_true_evidence_takes_the_whole_cause_away(outputs):
    found, pipeline = measured(*outputs), Pipeline(toy_model(), whole=True)
    loud, calm = (
        pipeline.score(next(pipeline.tracks().cut([clip[:, None]]))).scores["loud"]
        for clip in (burst(), burst(end=0))
    )
    assert found.clips == 10
    assert found.evidence_fall == pytest.approx(loud - calm, abs=0.01)
    assert found.evidence_fall - found.evidence_margin > 2 * abs(found.random_fall)
    assert found.attention_fall is found.attention_entropy is found.attention_margin is None


def test_attention_that_looks_away_is_told_from_attention_that_does_not():
    right, wrong = measured("attention.time", "attention.gates"), measured("attention.astray")
    assert right.attention_fall == pytest.approx(right.evidence_fall)
    assert wrong.attention_fall < 0
    shares = np.repeat([20, 1], [30, 120]) / 720
    assert right.attention_entropy == pytest.approx(-(shares * np.log(shares)).sum() / np.log(150), abs=0.005)
    assert wrong.attention_entropy > right.attention_entropy


def test_heads_that_disagree_are_sharper_apart_than_together():
    found = measured("attention.self")
    assert found.attention_row_entropy < found.attention_entropy - 0.03


def test_only_speech_is_cut_from_a_whole_clip(speech_samples):
    silent_half = np.concatenate([speech_samples[: 3 * RATE], np.zeros(3 * RATE, np.float32)])
    model = toy_model("attention.astray", speech="whole", window=6 * RATE)
    assert faithfulness(Pipeline(model), [silent_half]).attention_on_speech < 0.2


def test_the_seed_moves_only_the_random_fifth():
    first, again, other = (measured("frame_logits", seed=seed) for seed in (0, 0, 1))
    assert first == again
    assert other.evidence_fall == first.evidence_fall and other.random_fall != first.random_fall


def test_clips_with_no_speech_or_one_step_are_left_out():
    assert measured(clips=[np.zeros(RATE, np.float32), burst(0.15), burst(0)]) == Faithfulness(clips=0)


def test_the_default_models_evidence_beats_chance_twice_over(recognizer, data):
    clips = map(read_samples, sorted((data / "ravdess").rglob("*.flac"))[::23])
    found = faithfulness(Pipeline(recognizer.model), clips)
    assert found.evidence_fall >= 2 * found.random_fall and found.evidence_fall > found.evidence_margin
