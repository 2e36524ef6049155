import json
import math
from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_models import RATE, burst, toy_model

import bhava
from bhava.audio.decode import read_samples
from bhava.errors import LimitError
from bhava.features.prosody import VoiceMeasures
from bhava.inference import explain, tape
from bhava.inference.description import observe
from bhava.inference.recognizer import Recognizer

BOTH_METHODS = pytest.mark.parametrize("outputs", [["frame_logits"], []], ids=["frames", "occlusion"])
WINDOWS = [{}, {"window": 4 * RATE}, {"window": 4 * RATE, "pad": "centre"}]


def explained(model, samples, **options):
    return Recognizer(model).explain(samples, sample_rate=RATE, whole=True, **options)


def assert_sums_to_log_odds(explanation):
    segments, steps = explanation.result.segments, iter(explanation.evidence)
    speech = sum(segment.end - segment.start for segment in segments)
    for segment in segments:
        own = [next(steps)]
        while own[-1].end < segment.end:
            own.append(next(steps))
        assert (own[0].start, own[-1].end) == (segment.start, segment.end)
        assert all(before.end == after.start for before, after in pairwise(own))
        assert all(0 < step.end - step.start <= 0.25 for step in own)
        odds = sum(step.weight for step in own) * speech / (segment.end - segment.start)
        assert 1 / (1 + math.exp(-odds)) == pytest.approx(segment.scores[explanation.label], abs=1e-4)
    assert next(steps, None) is None


def test_the_record_is_predicts_with_evidence_that_sums_to_the_log_odds(recognizer, speech):
    explanation = recognizer.explain(speech)
    record = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
    assert explanation.result == recognizer.predict(speech)
    assert record == explanation.to_dict() and record.items() > explanation.result.to_dict().items()
    assert (record["evidence_for"], record["evidence_method"]) == (record["label"], "frames")
    assert list(record["evidence"][0]) == ["start", "end", "weight"]
    assert_sums_to_log_odds(explanation)


@BOTH_METHODS
@given(st.floats(0.11, 7), st.sampled_from(WINDOWS), st.sampled_from([None, "soft,other"]))
def test_weights_sum_at_any_length_padding_and_choice_of_labels(outputs, seconds, window, labels):
    model = toy_model(*outputs, **window)
    assert_sums_to_log_odds(explained(model, burst(seconds), label="soft", labels=labels))


@BOTH_METHODS
@pytest.mark.parametrize("window", WINDOWS)
def test_evidence_lies_where_the_cause_is(outputs, window):
    model = toy_model(*outputs, **window)
    loud, soft = (explained(model, burst(), label=label).evidence for label in ("loud", "soft"))
    assert [step.start for step in loud if step.weight > 0.1] == [1.0, 1.2, 1.4]
    assert [step.start for step in soft if step.weight < -0.1] == [1.0, 1.2, 1.4]


def test_silence_takes_no_share_of_what_occlusion_leaves_over():
    samples = burst()
    samples[2 * RATE :] = 0
    steps = explained(toy_model(), samples, label="soft").evidence
    assert max(abs(step.weight) for step in steps[10:]) < 0.005 < min(abs(step.weight) for step in steps[:10])


def test_channels_and_speakers_keep_their_own_steps_and_voices(recognizer, speech_samples):
    stereo = np.column_stack([speech_samples[: 5 * RATE], speech_samples[3 * RATE : 8 * RATE]])
    explanation = recognizer.explain(stereo, sample_rate=RATE, per_channel=True)
    assert_sums_to_log_odds(explanation)
    assert sorted(voice.channel for voice in explanation.voice) == [0, 1]
    turns = [bhava.Turn(0, 4, "a"), bhava.Turn(4, 20, "b")]
    explanation = recognizer.explain(stereo, sample_rate=RATE, turns=turns)
    assert explanation.voice[0].speaker == "a"
    assert [warning.code for warning in explanation.result.warnings] == []


def test_an_uncertain_result_explains_its_likeliest_label():
    explanation = explained(toy_model("frame_logits"), burst(), min_confidence=1)
    assert (explanation.result.label, explanation.label) == ("uncertain", "loud")


def test_a_label_is_checked_before_any_audio_is_read(recognizer):
    assert recognizer.explain(np.zeros(10), sample_rate=RATE, label=" Anger").label == "angry"
    with pytest.raises(bhava.BhavaError, match=r"no label 'sad' to explain\. Choose from: angry, happy"):
        recognizer.explain("absent.wav", label="sad", labels="angry,happy")


@pytest.mark.parametrize("length", [0, 1, RATE])
def test_no_speech_has_nothing_to_explain(recognizer, length):
    record = recognizer.explain(np.zeros(length), sample_rate=RATE).to_dict()
    assert (record["status"], record["evidence_for"]) == ("no_speech", None)
    assert record["evidence"] == record["attention"] == record["voice"] == []


def test_a_recording_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(explain, "MAX_SECONDS", 2)
    with pytest.raises(LimitError, match="limit of 2 seconds"):
        explained(toy_model(), burst())


@pytest.mark.parametrize("window", WINDOWS)
def test_each_kind_of_attention_is_placed_in_the_recordings_time(window):
    names = [f"attention.{name}" for name in ("time", "gates", "self", "levels")]
    time, gates, heads, levels = explained(toy_model(*names, **window), burst()).attention
    assert [one.kind for one in (time, gates, heads, levels)] == ["temporal", "rows", "self", "vector"]
    assert [one.weights.shape for one in (time, gates, heads)] == [(1, 150), (2, 150), (2, 150)]
    for one in time, gates, heads:
        assert np.flatnonzero(one.weights[0] > 0.01).tolist() == list(range(50, 80))
    assert heads.maps.shape == (2, 15, 15)
    assert heads.maps[0, :, 5:8].sum(axis=1) == pytest.approx(0.83, abs=0.01)
    # With a window, the head that shuns energy spends itself on the padding.
    assert heads.padding == pytest.approx(0.5 if window else 0, abs=0.01)
    assert levels.to_dict()["weights"] == [[0.5, 0.3, 0.2]]


def test_the_tape_spills_to_disk_and_plays_back_at_full_scale(monkeypatch):
    monkeypatch.setattr(tape, "_IN_MEMORY", 1000)
    samples = burst(20) / 1000
    sound = explained(toy_model("frame_logits"), samples).sound
    assert np.concatenate(list(sound)) == pytest.approx(samples / np.abs(samples).max(), abs=1e-4)


def verdicts(measures, own=None):
    return {one.measure: one.verdict for one in observe(measures, own)}


def test_pitch_stands_out_only_against_the_persons_own_or_nearly_everyones():
    for hertz in 95, 120, 210, 260:
        assert verdicts(VoiceMeasures(pitch=hertz)) == {"pitch": "within"}
    assert verdicts(VoiceMeasures(pitch=380, pace=2)) == {"pitch": "above", "pace": "below"}
    (raised,) = observe(VoiceMeasures(pitch=210, pace=5), own=VoiceMeasures(pitch=120))
    assert raised.text == "Pitch level: 210 Hz, higher than usual."


def test_an_enrolled_voice_is_the_comparison(recognizer, speech):
    voice = bhava.Voice.from_bytes(recognizer.enroll(speech, neutral=True).to_bytes())
    (same,) = recognizer.explain(speech, voice=voice).voice
    assert same.compared_with == "the enrolled voice"
    assert [one.verdict for one in same.observations] == ["within"] * 8
    unmeasured = msgspec.structs.replace(voice, measures=VoiceMeasures())
    assert recognizer.explain(speech, voice=unmeasured).voice[0].compared_with == "ordinary speech"


def test_real_anger_is_higher_than_the_same_persons_calm_speech(recognizer, data):
    for speaker in "03", "08":
        calm, angry = (sorted((data / "emodb").glob(f"{speaker}???{code}?.flac")) for code in "NW")
        voice = recognizer.enroll(calm[:4], neutral=True)
        for path, verdict in (calm[4], "within"), (angry[0], "above"):
            assert recognizer.explain(path, voice=voice).voice[0].observations[0].verdict == verdict


def test_evidence_for_anger_lies_in_the_angry_sentence(recognizer, data):
    shares = []
    for actor in range(1, 9):
        takes = "01-01-01-01", "05-02-02-01", "01-01-02-02"
        clips = [read_samples(next(data.glob(f"ravdess/**/03-01-{take}-{actor:02}.*"))) for take in takes]
        steps = recognizer.explain(np.concatenate(clips), sample_rate=RATE, label="angry").evidence
        positive = [step for step in steps if step.weight > 0]
        start, end = np.cumsum([len(clip) for clip in clips[:2]]) / RATE
        inside = sum(step.weight for step in positive if start <= step.start < end)
        shares.append(inside / (sum(step.weight for step in positive) or 1))
    assert np.mean(shares) >= 0.75
