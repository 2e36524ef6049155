import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import tone, write_audio

from bhava.audio.decode import Recording, read_samples
from bhava.corpora import audio
from bhava.corpora.audio import fingerprint, fingerprints, map_clips
from bhava.corpora.dataset import Clip
from bhava.errors import BhavaError

RATE = 16_000


def blocks(clips, **options):
    return map_clips(lambda _, block: block, clips, description="", **options)


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 20 * RATE)
    path = write_audio(tmp_path_factory.mktemp("noise") / "noise.wav", samples)
    return path, read_samples(path)


@given(st.lists(st.tuples(st.integers(0, 20 * RATE - 1), st.integers(1, 10 * RATE)), min_size=1, max_size=6))
def test_rows_get_exactly_their_samples_in_their_order(noise, spans):
    path, samples = noise
    spans = [(start, min(start + length, len(samples))) for start, length in spans]
    clips = [Clip(path, "x", start=start / RATE, end=end / RATE) for start, end in spans]
    for block, (start, end) in zip(blocks(clips, jobs=2), spans, strict=True):
        np.testing.assert_array_equal(block[:, 0], samples[start:end])


def test_many_rows_of_a_long_file_decode_it_once_in_little_memory(tmp_path, monkeypatch):
    path, opened = write_audio(tmp_path / "long.wav", tone(seconds=600)), []
    monkeypatch.setattr(audio, "Recording", lambda *args, **kw: opened.append(args) or Recording(*args, **kw))
    clips = [Clip(path, "x", start=start, end=start + 2) for start in range(598, -1, -2)]
    tracemalloc.start()
    lengths = map_clips(lambda _, block: len(block), clips, description="", jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lengths == [2 * RATE] * 300
    assert len(opened) == 1
    assert peak < 600 * RATE * 4 / 5


def test_fingerprints_go_by_the_samples(tmp_path):
    samples = np.rint(tone() * 32_768) / 32_768
    files = {"a.wav": samples, "b.flac": samples, "c.wav": np.c_[samples, samples], "d.wav": samples[1:]}
    first, *copies, other = fingerprints([Clip(write_audio(tmp_path / n, s), "x") for n, s in files.items()])
    assert copies == [first, first]
    assert other != first


def test_the_fingerprint_stays_as_model_folders_stored_it():
    assert fingerprint(np.array([[0.0], [0.5], [-1.0]], np.float32)) == "5355fa2d46401b58"


def test_missing_files_are_all_named_before_any_work(noise, tmp_path):
    clips = [
        Clip(noise[0], "x"),
        *(Clip(tmp_path / f"{n}.wav", "x", origin=f"row {n} of m.csv") for n in (3, 4)),
    ]
    with pytest.raises(BhavaError, match=r"3\.wav \(row 3 of m\.csv\).*\n.*4\.wav \(row 4 of m\.csv\)"):
        map_clips(lambda *_: pytest.fail("work began"), clips, description="")


def test_unreadable_files_and_rows_past_the_end_are_all_named(noise, tmp_path):
    (tmp_path / "text.wav").write_text("This is not a recording at all.")
    clips = [
        Clip(tmp_path / "text.wav", "x", origin="row 2"),
        Clip(noise[0], "x", start=19, end=20.4, origin="row 3"),
        Clip(noise[0], "x", start=0, end=1500, origin="row 4"),
        Clip(noise[0], "x", start=25, origin="row 5"),
    ]
    with pytest.raises(BhavaError) as caught:
        blocks(clips)
    assert [row for row in range(2, 6) if f"(row {row})" in str(caught.value)] == [2, 4, 5]


def test_a_clip_past_the_length_limit_is_refused_but_its_parts_are_not(noise, monkeypatch):
    monkeypatch.setattr(audio, "MAX_CLIP_SECONDS", 10)
    assert len(blocks([Clip(noise[0], "x", start=15)])[0]) == 5 * RATE
    for clip in (Clip(noise[0], "x"), Clip(noise[0], "x", start=1)):
        with pytest.raises(BhavaError, match="longer than the limit"):
            blocks([clip])


def test_a_file_that_was_cut_short_is_noted(noise, tmp_path):
    whole, warnings = write_audio(tmp_path / "a.flac", noise[1]).read_bytes(), []
    (tmp_path / "a.flac").write_bytes(whole[: len(whole) // 2])
    blocks([Clip(tmp_path / "a.flac", "x")], warnings=warnings)
    assert any(warning.code == "cut_short" and "a.flac" in warning.message for warning in warnings)
