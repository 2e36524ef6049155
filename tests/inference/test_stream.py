import gc
import tracemalloc
from dataclasses import asdict
from itertools import cycle, pairwise

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from bhava import AudioError, BhavaError, Turn
from bhava.audio.decode import read_samples

RATES = (8_000, 16_000, 44_100, 48_000)


def listen(recognizer, samples, rate=16_000, sizes=(320,), **options):
    stream = recognizer.stream(rate, channels=1 if samples.ndim == 1 else samples.shape[1], **options)
    readings, at = [], 0
    for size in cycle(sizes):
        if at >= len(samples):
            break
        readings += stream.push(samples[at : at + size])
        at += size
    return readings + stream.finish()


def finals(readings):
    ordered = sorted(readings, key=lambda reading: (reading.start, reading.channel or 0))
    records = [reading.to_dict() for reading in ordered if reading.final]
    return [{key: record[key] for key in record if key not in ("final", "heard")} for record in records]


def predicted(recognizer, samples, rate=16_000, **options):
    segments = recognizer.predict(samples, sample_rate=rate, **options).segments
    assert segments
    return [asdict(segment) for segment in segments]


def delays(readings):
    """The longest waits, in seconds of audio: for a first reading, between readings, and for a final one."""
    first, between = [], [0]
    for before, reading in pairwise([None, *readings]):
        if before is None or before.final:
            first.append(reading.heard - reading.start)
        else:
            between.append(reading.heard - before.heard)
    final = [reading.heard - reading.end for reading in readings if reading.final]
    return [round(max(waits), 3) for waits in (first, between, final)]


@settings(max_examples=8)
@given(st.sampled_from(RATES), st.lists(st.integers(0, 30_000), max_size=6), st.integers(200, 200_000))
def test_final_readings_equal_predict_however_chunked(recognizer, speech_samples, rate, sizes, last):
    samples = soxr.resample(speech_samples[:90_000], 16_000, rate)
    readings = listen(recognizer, samples, rate, [1, *sizes, last])
    assert finals(readings) == predicted(recognizer, samples, rate)


def test_provisional_readings_do_not_depend_on_chunks(recognizer, speech_samples):
    small, whole = (listen(recognizer, speech_samples[:90_000], sizes=[size]) for size in (333, 10**6))
    assert [one for one in small if not one.final] == [one for one in whole if not one.final] != []


@pytest.mark.parametrize(
    "options",
    [
        {"per_channel": True},
        {"whole": True},
        {"labels": "angry,sad", "min_confidence": 0.99},
        {"turns": [Turn(0.5, 3.0, "ana"), Turn(4.0, 6.0, "bo")]},
    ],
)
def test_options_act_as_in_predict(recognizer, speech_samples, options):
    stereo = np.stack([speech_samples[:100_000], speech_samples[-100_000:]], axis=1)
    samples = (stereo * 30_000).astype(np.int16)
    readings = listen(recognizer, samples, sizes=[4_001], **options)
    assert finals(readings) == predicted(recognizer, samples, **options)


@pytest.mark.parametrize("rate", RATES)
def test_readings_come_in_time(recognizer, speech_samples, rate):
    samples = soxr.resample(speech_samples, 16_000, rate)
    first, between, final = delays(listen(recognizer, samples, rate, [rate // 50]))
    assert first <= 1.5
    assert between == 1.0
    assert final <= 0.7


@pytest.mark.parametrize("rate", RATES)
def test_real_speech_is_read_in_time_and_as_in_predict(recognizer, data, rate):
    samples = read_samples(data / "wild/speech/jfk.flac", rate)
    readings = listen(recognizer, samples, rate, [rate // 50])
    first, between, final = delays(readings)
    assert first <= 1.5 and between <= 1.0 and final <= 0.7
    assert finals(readings) == predicted(recognizer, samples, rate)


def test_windows_without_detection_are_also_read_once_a_second(recognizer, speech_samples):
    readings = listen(recognizer, speech_samples[: 8 * 16_000], whole=True)
    assert [one.heard for one in readings if not one.final] == [second + 0.5 for second in range(8)]


def test_memory_stays_flat(recognizer, speech_samples):
    stream, held = recognizer.stream(16_000), []
    scene = np.concatenate([speech_samples[:70_000], np.zeros(30 * 16_000, np.float32)])
    tracemalloc.start()
    try:
        for _ in range(8):
            assert stream.push(scene)
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] - held[1] < 64_000  # one second of audio, after more than three minutes


def test_silence_and_nothing_give_no_readings(recognizer):
    assert listen(recognizer, np.zeros(48_000, np.float32)) == []
    assert recognizer.stream(44_100, channels=2).finish() == []


def test_a_reused_buffer_does_not_change_what_was_pushed(recognizer, speech_samples):
    stream, buffer, readings = recognizer.stream(16_000), np.empty(1_000, np.float32), []
    for chunk in speech_samples[:70_000].reshape(-1, 1_000):
        buffer[:] = chunk
        readings += stream.push(buffer)
    assert finals(readings + stream.finish()) == predicted(recognizer, speech_samples[:70_000])


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        (np.append(np.zeros(9_000), np.nan), "non-finite"),
        (np.zeros((100, 2)), r"shape \(samples, 1\)"),
        (b"\0\0", "RawDecoder"),
    ],
)
def test_a_refused_chunk_loses_nothing(recognizer, speech_samples, chunk, cause):
    stream = recognizer.stream(16_000)
    readings = stream.push(speech_samples[:30_000])
    with pytest.raises(AudioError, match=cause):
        stream.push(chunk)
    readings += stream.push([]) + stream.push(speech_samples[30_000:70_000]) + stream.finish()
    assert finals(readings) == predicted(recognizer, speech_samples[:70_000])


def test_a_finished_stream_takes_no_more(recognizer, speech_samples):
    stream = recognizer.stream(16_000)
    stream.push(speech_samples[:30_000])
    assert [reading.final for reading in stream.finish()] == [True]
    assert stream.finish() == []
    with pytest.raises(BhavaError, match="finished"):
        stream.push(speech_samples)
