import json

import numpy as np
import pytest

END = '{"type": "end"}'


def chunks(data, size=1_001):
    return [data[start : start + size] for start in range(0, len(data), size)]


def test_readings_equal_the_command_line(client, run_cli, recognizer, clip, pcm):
    printed = [json.loads(line) for line in run_cli("listen", stdin=pcm).stdout.splitlines()]
    readings, code = client.stream([b"", *chunks(pcm), END])
    assert code == 1000
    assert [one for one in readings if not one["final"]] == [one for one in printed if not one["final"]] != []
    finals = [reading for reading in readings if reading.pop("heard") and reading.pop("final")]
    assert finals == recognizer.predict(clip).to_dict()["segments"] != []


def test_options_and_a_voice_are_honoured(client, recognizer, speech_samples, voice):
    stereo = np.repeat(speech_samples[:60_000, None], 2, axis=1)
    query = "sample_rate=17000&encoding=f32le&channels=2&per_channel=1&labels=sad,happy&final_only=1"
    start = json.dumps({"type": "voice", "voice": json.loads(voice.to_bytes())})
    readings, _ = client.stream([start, stereo.tobytes(), END], query)
    assert all(reading.pop("final") and reading.pop("heard") for reading in readings)
    result = recognizer.predict(stereo, sample_rate=17_000, per_channel=True, labels="sad,happy", voice=voice)
    assert readings == result.to_dict()["segments"] != []


@pytest.mark.parametrize(
    ("query", "message", "code", "cause"),
    [
        ("rate=fast", END, "bad_option", "`rate`"),
        ("rate=0", END, "over_limit", "sample rate"),
        ("rate=384000", END, "over_limit", "192000 Hz"),
        ("channels=9", END, "over_limit", "8 channels"),
        ("encoding=mp3", END, "bad_option", "`encoding`"),
        ("voice=me.voice", END, "bad_option", "no option `voice`"),
        ("rate=8000&rate=16000", END, "bad_option", "more than once"),
        ("", "hello", "bad_option", "binary messages"),
        ("", '{"type": "voice", "voice": "me.voice"}', "bad_option", "voice file is damaged"),
        ("", b"OggS" + bytes(99), "bad_audio", "header"),
        ("encoding=f32le", b"\xff" * 8, "bad_audio", "non-finite"),
    ],
)
def test_bad_input_gets_the_usual_error_body(client, query, message, code, cause):
    (answer,), closed = client.stream([message], query)
    assert (answer["status"], answer["code"]) == ("error", code)
    assert cause in answer["error"]
    assert closed == (1009 if code == "over_limit" else 1008)


def test_an_idle_stream_is_closed_after_its_last_reading(serve, pcm):
    (*_, last, error), code = serve(idle_seconds=1).stream([pcm[:64_000]])
    assert (last["final"], error["code"], code) == (True, "idle", 1008)


def test_audio_far_ahead_of_the_clock_is_refused(client):
    (error,), _ = client.stream([bytes(8_000 * 700)], "encoding=mulaw")
    assert error["code"] == "too_fast"


def test_streams_are_bounded_and_one_that_leaves_frees_its_place(serve):
    client = serve(streams=1)
    with client.connect():
        client.wait_for("bhava_streams_open", lambda count: count == 1)
        (error,), code = client.stream([END])
        assert (error["code"], code) == ("busy", 1013)
    client.wait_for("bhava_streams_open", lambda count: count == 0)
    assert client.stream([END]) == ([], 1000)
