import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from support import encode_audio, tone
from toy_models import toy_model

import bhava
from bhava.inference.result import Segment, summarise

RATE = 16_000


@pytest.fixture(scope="module")
def result(recognizer, speech):
    return recognizer.predict(speech)


@pytest.fixture(scope="module")
def phrase(speech_samples):
    return speech_samples[: round(3.7 * RATE)]


def test_the_record_has_the_promised_fields(result, speech, recognizer):
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (record["file"], record["status"], record["warnings"], record["error"]) == (
        str(speech),
        "ok",
        [],
        None,
    )
    assert list(record["scores"]) == ["angry", "disgusted", "fearful", "happy", "neutral", "sad", "surprised"]
    assert record["model"].startswith("default@")
    assert set(record["segments"][0]) == {
        "start",
        "end",
        "channel",
        "speaker",
        "label",
        "confidence",
        "scores",
    }
    for part in (record, *record["segments"]):
        assert part["confidence"] == part["scores"][part["label"]] == max(part["scores"].values())
        assert sum(part["scores"].values()) == pytest.approx(1, abs=1e-3)
    assert sum(record["shares"].values()) == pytest.approx(1, abs=1e-3)


def test_segments_are_summed_up_by_duration():
    def segment(start, end, angry):
        scores = {"angry": angry, "neutral": 1 - angry}
        label = max(scores, key=scores.get)
        return Segment(
            start=start,
            end=end,
            channel=None,
            speaker=None,
            label=label,
            confidence=scores[label],
            scores=scores,
        )

    summary = summarise([segment(0, 1, 0.9), segment(5, 8, 0.1)], 0)
    assert (summary.speech, summary.label, summary.scores) == (4, "neutral", {"angry": 0.3, "neutral": 0.7})
    assert summary.shares == {"neutral": 0.75, "angry": 0.25}


def test_every_kind_of_input_gives_the_same_segments(recognizer, result, speech, speech_samples):
    content = speech.read_bytes()
    for audio in (str(speech), content, bytearray(content), io.BytesIO(content)):
        assert recognizer.predict(audio).segments == result.segments

    assert [each.segments for each in recognizer.predict_many(bytearray(content))] == [result.segments]
    for samples in (speech_samples, np.float64(speech_samples), np.int16(speech_samples * 32768)):
        assert recognizer.predict(samples, sample_rate=RATE).segments == result.segments


def test_a_clip_scores_the_same_alone_in_a_batch_and_on_shared_threads(recognizer, speech_samples):
    clips = [
        encode_audio(speech_samples[start * RATE :][: (3 + start) * RATE] / (1 + start)) for start in range(6)
    ]
    alone = [recognizer.predict(clip, jobs=1) for clip in clips]
    assert list(recognizer.predict_many(clips, jobs=3)) == alone
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(recognizer.predict, clips * 2)) == alone * 2


def test_a_recognizer_can_be_sent_to_another_process(recognizer, result, speech):
    assert pickle.loads(pickle.dumps(recognizer)).predict(speech) == result


@pytest.mark.parametrize("gain", [0.001, 30])
def test_gain_changes_no_score(recognizer, result, speech_samples, gain):
    assert recognizer.predict(speech_samples * gain, sample_rate=RATE).scores == pytest.approx(
        result.scores, abs=0.02
    )


def test_times_are_those_of_the_original_file(recognizer, phrase):
    samples = soxr.resample(np.r_[np.zeros(60 * RATE), phrase, np.zeros(30 * RATE)], RATE, 44_100)
    result = recognizer.predict(samples, sample_rate=44_100)
    (segment,) = result.segments
    assert (segment.start, segment.end, result.duration) == pytest.approx((60.8, 63.2, 93.7), abs=0.2)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("length", [0, 1, 399])
def test_a_tiny_clip_has_no_speech(recognizer, phrase, length, whole):
    clip = phrase[RATE : RATE + length]
    for result in (
        recognizer.predict(clip, sample_rate=RATE, whole=whole),
        recognizer.predict(encode_audio(clip), whole=whole),
    ):
        assert (result.status, result.label, result.confidence, result.scores) == (
            "no_speech",
            None,
            None,
            {},
        )


def test_whole_scores_what_detection_drops_and_leaves_no_tiny_tail(recognizer):
    samples = tone(seconds=9.002)
    assert recognizer.predict(samples, sample_rate=RATE).status == "no_speech"
    segments = recognizer.predict(samples, sample_rate=RATE, whole=True).segments
    assert (segments[0].start, segments[-1].end) == (0, 9.002)
    assert min(segment.end - segment.start for segment in segments) > 2
    assert recognizer.predict(np.zeros(RATE), sample_rate=RATE, whole=True).status == "no_speech"


@pytest.mark.parametrize("speech_mode", ["detected", "whole"])
def test_a_fixed_length_model_hears_all_the_speech(speech_samples, speech_mode):
    recognizer = bhava.Recognizer(toy_model(window=2 * RATE, speech=speech_mode))
    segments = recognizer.predict(speech_samples, sample_rate=RATE).segments
    heard = np.concatenate([speech_samples[round(s.start * RATE) : round(s.end * RATE)] for s in segments])
    assert max(segment.end - segment.start for segment in segments) <= 2.001
    assert np.square(heard).sum() > 0.99 * np.square(speech_samples).sum()


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (0, 0, 1, 0, 0, 0)])
def test_no_channel_layout_loses_the_speech(recognizer, phrase, gains):
    mono = recognizer.predict(phrase, sample_rate=RATE)
    result = recognizer.predict(np.outer(phrase, gains), sample_rate=RATE)
    assert result.scores == pytest.approx(mono.scores, abs=0.02)


def test_both_parties_of_a_call_are_heard_and_can_be_told_apart(recognizer, phrase):
    call = np.c_[np.r_[phrase, 0 * phrase], np.r_[0 * phrase, phrase / 10]]
    assert [(s.channel, round(s.start)) for s in recognizer.predict(call, sample_rate=RATE).segments] == [
        (None, 1),
        (None, 4),
    ]
    result = recognizer.predict(call, sample_rate=RATE, per_channel=True)
    assert [(segment.channel, round(segment.start)) for segment in result.segments] == [(0, 1), (1, 4)]
    assert result.channels["1"].scores == result.segments[1].scores


def test_labels_narrow_the_choice_and_keep_their_odds(recognizer, result, speech):
    first, second = sorted(result.scores, key=result.segments[1].scores.get)[-2:]
    narrowed = recognizer.predict(speech, labels=f" {second.upper()},{first},").segments[1].scores
    before = result.segments[1].scores
    assert narrowed == pytest.approx(
        {name: before[name] / (before[first] + before[second]) for name in (first, second)}, abs=1e-3
    )


def test_below_the_minimum_confidence_is_uncertain(recognizer, result, speech):
    bar = sorted(segment.confidence for segment in result.segments)[2]
    labels = [segment.label for segment in recognizer.predict(speech, min_confidence=bar).segments]
    assert labels == [
        segment.label if segment.confidence >= bar else "uncertain" for segment in result.segments
    ]


@pytest.mark.parametrize(("options", "cause"), [
    ({"labels": ["angry", "livid"]}, "no label 'livid'"),
    ({"labels": "angry,anger"}, "at least two"),
    ({"min_confidence": 70}, "from 0 to 1"),
    ({"min_confidence": float("nan")}, "from 0 to 1"),
])  # fmt: skip
def test_wrong_options_are_refused(recognizer, speech, options, cause):
    with pytest.raises(bhava.BhavaError, match=cause):
        recognizer.predict(speech, **options)
