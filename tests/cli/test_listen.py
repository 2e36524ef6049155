import json
import signal
import subprocess
from dataclasses import asdict

import av
import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import BHAVA, encode_audio

from bhava.audio.raw import Encoding, RawDecoder


def raw(samples, encoding, rate=16_000):
    return encode_audio(samples, rate, encoding, codec=f"pcm_{encoding}")


def finals(output):
    records = [json.loads(line) for line in output.splitlines()]
    return [record for record in records if record.pop("heard") and record.pop("final")]


@pytest.mark.parametrize("encoding", ["mulaw", "alaw"])
def test_every_telephone_code_decodes_as_in_ffmpeg(encoding):
    codec = av.CodecContext.create(f"pcm_{encoding}", "r")
    codec.sample_rate, codec.layout = 8_000, "mono"
    (frame,) = codec.decode(av.Packet(bytes(range(256))))
    assert (
        RawDecoder(encoding).push(bytes(range(256))).ravel().tolist() == frame.to_ndarray().ravel().tolist()
    )


@given(st.sampled_from(Encoding), st.integers(1, 3), st.lists(st.binary(max_size=20), max_size=10))
def test_chunks_may_split_a_sample(encoding, channels, chunks):
    whole, parts = RawDecoder(encoding, channels), RawDecoder(encoding, channels)
    assert b"".join(parts.push(chunk).tobytes() for chunk in chunks) == whole.push(b"".join(chunks)).tobytes()
    assert parts.left_over == whole.left_over


@pytest.mark.parametrize(
    ("encoding", "rate", "flags"),
    [
        ("s16le", 16_000, []),
        ("f32le", 44_100, ["--rate", 44_100]),
        ("mulaw", 8_000, []),
        ("alaw", 8_000, ["--rate", 8_000]),
    ],
)
def test_final_lines_equal_predict(run_cli, recognizer, speech_samples, encoding, rate, flags):
    samples = soxr.resample(speech_samples[:100_000], 16_000, rate)
    done = run_cli("listen", "--encoding", encoding, *flags, stdin=raw(samples, encoding, rate))
    result = recognizer.predict(encode_audio(samples, rate, codec=f"pcm_{encoding}"))
    assert (done.returncode, done.stderr) == (0, "")
    assert finals(done.stdout) == [asdict(segment) for segment in result.segments] != []
    assert '"final": false' in done.stdout


def test_channels_voice_and_final_only(run_cli, recognizer, speech_samples, tmp_path):
    voice = recognizer.enroll(speech_samples, neutral=True, sample_rate=16_000)
    voice.save(tmp_path / "voice")
    stereo = np.stack([speech_samples[:60_000], np.zeros(60_000, np.float32)], axis=1)
    flags = "--channels", 2, "--per-channel", "--final-only", "--voice", tmp_path / "voice"
    done = run_cli("listen", *flags, stdin=raw(stereo, "s16le") + b"\0")
    result = recognizer.predict(encode_audio(stereo), per_channel=True, voice=voice)
    assert finals(done.stdout) == [asdict(segment) for segment in result.segments] != []
    assert '"final": false' not in done.stdout
    assert "middle of a sample" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_lines_come_while_the_pipe_is_open_and_a_stop_ends_the_segment(speech_samples, stop):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*BHAVA, "listen"], **pipes) as process:
        process.stdin.write(raw(speech_samples[:32_000], "s16le"))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["final"] is False
        process.send_signal(stop)
        assert process.wait(60) == 0
        assert json.loads(process.stdout.readlines()[-1])["final"] is True
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("flags", "stdin", "code", "cause"),
    [
        ([], encode_audio(np.zeros(100)), 1, "audio file with a header"),
        (["--encoding", "f32le"], np.full(9, np.nan, "<f4").tobytes(), 1, "non-finite"),
        (["--rate", 0], b"", 2, "sample rate"),
        ([], b"", 0, ""),
    ],
    ids=["wav", "nan", "rate", "empty"],
)
def test_bad_input_names_its_cause(run_cli, flags, stdin, code, cause):
    done = run_cli("listen", *flags, stdin=stdin)
    assert (done.returncode, done.stdout) == (code, "")
    assert cause in done.stderr
