import io
import os
import random
import socket
import struct
import threading

import av
import numpy as np
import pytest
import soundfile
from support import encode_audio, tone, write_audio

from bhava.audio.decode import Recording, read_samples
from bhava.errors import AudioError, LimitError

KINDS = ["wav", "aiff", "flac", "mp3", "ogg", "webm", "m4a", "aac", "mka"]


def decode(source, **settings):
    recording = Recording(source, **settings)
    return np.concatenate(list(recording)), recording


def codes(recording):
    return [warning.code for warning in recording.warnings]


def likeness(heard, sent):
    """The highest normalised correlation, over all lags."""
    size = 1 << (len(heard) + len(sent)).bit_length()
    products = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(sent, size).conj(), size)
    return products.max() / np.linalg.norm(heard) / np.linalg.norm(sent)


def with_shifted_packets(data, shift):
    """A Matroska copy of a file, with `shift(index)` seconds added to each packet's timestamp."""
    out = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(out, "w", format="matroska") as copy:
        track = copy.add_stream_from_template(source.streams.audio[0])
        for index, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.pts = packet.dts = packet.pts + round(shift(index) / packet.time_base)
            packet.stream = track
            copy.mux(packet)
    return out.getvalue()


@pytest.fixture(scope="module")
def clip(speech_samples):
    return speech_samples[8_000:72_000]


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_gives_the_sound_at_its_level(clip, kind):
    block, recording = decode(encode_audio(np.c_[clip, clip], kind=kind))
    assert block.shape[1] == 2
    assert likeness(block[:, 0], clip) > 0.95
    assert block.std() == pytest.approx(clip.std(), rel=0.1)
    assert recording.duration == pytest.approx(4, abs=0.11)
    assert not recording.warnings


@pytest.mark.parametrize(
    "encoding", ["PCM_U8", "PCM_24", "PCM_32", "DOUBLE", "ULAW", "ALAW", "GSM610", "IMA_ADPCM"]
)
def test_wav_encodings_match_libsndfile(clip, tmp_path, encoding):
    soundfile.write(tmp_path / "a.wav", clip, 8_000, encoding)
    expected, _ = soundfile.read(tmp_path / "a.wav")
    np.testing.assert_allclose(read_samples(tmp_path / "a.wav", 8_000)[:60_000], expected[:60_000], atol=0.01)


@pytest.mark.parametrize(("channels", "kind", "codec"), [
    (8, "flac", None), (8, "wav", None), (9, "wav", None), (32, "wav", None),
    (9, "nut", "pcm_s16le_planar"), (32, "nut", "pcm_s16le_planar"),
])  # fmt: skip
def test_many_channels_keep_their_own_samples(channels, kind, codec):
    sent = np.stack([tone(200 + 50 * index, 0.5) for index in range(channels)], axis=1)
    block, _ = decode(encode_audio(sent, kind=kind, codec=codec))
    pitches = np.abs(np.fft.rfft(block, 16_000, axis=0)).argmax(axis=0)
    assert sorted(pitches) == [200 + 50 * index for index in range(channels)]


def test_resampling_does_not_alias():
    assert read_samples(tone(10_000, rate=48_000), sample_rate=48_000)[500:-500].std() < 1e-4


def test_the_format_is_told_by_content_not_name(clip, tmp_path):
    assert likeness(read_samples(write_audio(tmp_path / "a.wav", clip, kind="mp3")), clip) > 0.95
    assert likeness(read_samples(write_audio(tmp_path / "a.mp3", clip, kind="m4a")), clip) > 0.95


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_piped_wav_is_read_whatever_size_it_claims(clip, size):
    data = bytearray(encode_audio(clip))
    for at in (4, data.index(b"data") + 4):
        struct.pack_into("<I", data, at, size)
    block, recording = decode(data)
    assert (len(block), recording.warnings) == (len(clip), [])


def test_an_m4a_with_its_index_at_the_end_is_read_from_a_pipe(clip):
    data = encode_audio(clip, kind="m4a")
    assert data.index(b"moov") > data.index(b"mdat")
    reading, writing = os.pipe()

    def send():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=send).start()
    with os.fdopen(reading, "rb") as pipe:
        np.testing.assert_array_equal(read_samples(pipe), read_samples(data))


def test_a_file_object_is_read_from_where_it_stands(clip):
    file = io.BytesIO(b"prefix" + encode_audio(clip, kind="m4a"))
    file.seek(6)
    assert likeness(read_samples(file), clip) > 0.95


def test_duration_comes_from_the_samples_not_the_header(clip):
    _, browser = decode(encode_audio(clip, kind="webm", options={"live": "1"}))
    assert (browser.claimed, browser.duration) == (None, pytest.approx(4, abs=0.02))
    mp3 = bytearray(encode_audio(clip, kind="mp3"))
    struct.pack_into(">I", mp3, mp3.index(b"Info") + 8, 2**31 - 1)  # two years of frames
    assert decode(mp3)[1].duration == pytest.approx(4, abs=0.1)
    ogg = encode_audio(clip, kind="ogg")
    assert 1 <= round(decode(ogg[: len(ogg) // 2])[1].duration) <= 2


def test_a_file_cut_short_says_so(clip):
    data = encode_audio(clip, kind="flac")
    assert "cut_short" in codes(decode(data[: len(data) // 2])[1])
    with pytest.raises(AudioError, match="index is missing"):
        decode(encode_audio(clip, kind="m4a")[:5000])


def test_cover_art_and_tags_that_are_not_utf8_are_passed_over(clip):
    frames = {
        b"TIT2": b"\x03\xff\xfe\xe9t\xe9",
        b"APIC": b"\x00image/png\x00\x03\x00\x89PNG\r\n\x1a\n" + bytes(20),
    }
    tags = b"".join(name + struct.pack(">IH", len(body), 0) + body for name, body in frames.items())
    mp3 = encode_audio(clip, kind="mp3", options={"id3v2_version": "0"})
    assert likeness(read_samples(b"ID3\x04\0\0" + struct.pack(">I", len(tags)) + tags + mp3), clip) > 0.95


def test_the_sound_of_a_video_keeps_the_videos_time():
    out = io.BytesIO()
    with av.open(out, "w", format="matroska") as video:
        pictures = video.add_stream("mpeg4", rate=5, width=16, height=16)
        sound = video.add_stream("pcm_s16le", rate=16_000, layout="mono")
        for picture in [*(av.VideoFrame(16, 16, "yuv420p") for _ in range(10)), None]:
            video.mux(pictures.encode(picture))
        frame = av.AudioFrame.from_ndarray(tone()[None], "flt", "mono")
        frame.sample_rate, frame.pts = 16_000, 16_000
        video.mux(sound.encode(frame))
    block, recording = decode(out.getvalue())
    np.testing.assert_allclose(block[:, 0], np.r_[np.zeros(16_000), tone()], atol=1e-4)
    assert not recording.warnings


@pytest.mark.parametrize("kind", ["mp3", "aac"])
def test_rate_and_channels_may_change_mid_file(kind):
    options = {"id3v2_version": "0", "write_xing": "0"} if kind == "mp3" else {}
    first = encode_audio(tone(400, 2), 16_000, kind, options=options)
    second = encode_audio(np.repeat(tone(900, 2, 44_100)[:, None], 2, 1), 44_100, kind, options=options)
    block, recording = decode(first + second)
    assert recording.duration == pytest.approx(4, abs=0.2)
    assert [np.abs(np.fft.rfft(block[at : at + 16_000, 0])).argmax() for at in (8_000, 42_000)] == [400, 900]


def test_ogg_files_joined_end_to_end_are_both_read(clip):
    assert decode(encode_audio(clip, kind="ogg") * 2)[1].duration == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize("kind", ["flac", "ogg", "m4a"])
def test_damage_in_the_middle_keeps_later_times_and_warns(clip, kind):
    data = bytearray(encode_audio(clip, kind=kind))
    whole = read_samples(data)
    data[len(data) // 3 : len(data) // 3 + 2000] = random.Random(0).randbytes(2000)
    block, recording = decode(data)
    assert len(block) == pytest.approx(len(whole), abs=16)
    assert np.corrcoef(block[-8_000:, 0], whole[-8_000:])[0, 1] > 0.9
    assert codes(recording) in (["damaged_audio"], ["missing_audio"])


def test_a_lost_packet_of_a_format_without_timestamps_keeps_its_place(clip):
    data = bytearray(encode_audio(clip, kind="aac"))
    whole = read_samples(data)
    with av.open(io.BytesIO(data)) as file:
        packet = list(file.demux())[30]
    data[packet.pos + 7 : packet.pos + packet.size] = b"\x55" * (packet.size - 7)
    block, recording = decode(data)
    assert (len(block), codes(recording)) == (len(whole), ["damaged_audio"])


def test_a_gap_in_the_timestamps_becomes_silence():
    data = with_shifted_packets(encode_audio(tone(seconds=4), kind="webm"), lambda index: 10 * (index >= 100))
    block, recording = decode(data)
    assert recording.duration == pytest.approx(14, abs=0.02)
    assert not block[3 * 16_000 : 11 * 16_000].any() and block[13 * 16_000 :].std() > 0.3
    assert codes(recording) == ["missing_audio"]


@pytest.mark.parametrize("seconds", [-20, 20])
def test_one_damaged_timestamp_shifts_nothing(seconds):
    sent = with_shifted_packets(encode_audio(tone(seconds=4), kind="webm"), lambda index: 0)
    with av.open(io.BytesIO(sent)) as file:
        packet = list(file.demux())[100]
    damaged, at = bytearray(sent), sent.index(bytes(packet), packet.pos) - 3  # a block's 16-bit time, in ms
    struct.pack_into(">h", damaged, at, 1000 * seconds)
    assert decode(damaged)[1].duration == pytest.approx(4, abs=0.03)


@pytest.mark.parametrize(("content", "cause"), [
    (b"", "empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
    (b"\x00\x05\x16\x07" + bytes(100), "macOS metadata"),
    (b"<!doctype html><title>404</title>", "not audio"),
])  # fmt: skip
def test_what_is_not_audio_is_refused_with_its_cause(content, cause):
    with pytest.raises(AudioError, match=cause):
        decode(content)


@pytest.mark.parametrize(("suffix", "playlist"), [
    ("m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{target}\n#EXT-X-ENDLIST\n"),
    ("ffconcat", "ffconcat version 1.0\nfile '{target}'\n"),
    ("pls", "[playlist]\nFile1={target}\n"),
])  # fmt: skip
@pytest.mark.parametrize("prefix", [b"", b"ID3\x04\0\0\0\0\0\0"], ids=["plain", "behind a tag"])
def test_a_playlist_opens_nothing_else(clip, tmp_path, monkeypatch, suffix, playlist, prefix):
    monkeypatch.chdir(tmp_path)
    other = write_audio(tmp_path / "other.aac", clip)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in (other.name, other, f"http://127.0.0.1:{server.getsockname()[1]}/other.aac"):
            (tmp_path / f"list.{suffix}").write_bytes(prefix + playlist.format(target=target).encode())
            with pytest.raises(AudioError):
                decode(f"list.{suffix}")
        with pytest.raises(AudioError, match="No such file"):
            decode(target)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    with pytest.raises(AudioError, match="No such file"):
        decode("concat:other.aac|other.aac")


def test_a_disk_that_fails_mid_file_is_an_audio_error(clip):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell() > 1_000_000:
                raise OSError(5, "Input/output error")
            return super().read(size)

    with pytest.raises(AudioError, match="Input/output error"):
        decode(Failing(encode_audio(np.tile(clip, 20))))


def test_limits_are_refused_before_any_audio_is_given(tmp_path):
    soundfile.write(tmp_path / "wide.wav", np.zeros((100, 65)), 16_000)
    for source, settings, limit in [
        (encode_audio(tone(seconds=30), kind="flac"), {"max_seconds": 20}, "limit of 20 seconds"),
        (tmp_path / "wide.wav", {}, "65 channels"),
        (np.zeros(100), {"sample_rate": 16}, "16 Hz"),
        (np.broadcast_to(np.float32(0), 101 * 3600 * 8_000), {"sample_rate": 8_000}, "100 hours"),
    ]:
        with pytest.raises(LimitError, match=limit):
            next(iter(Recording(source, **settings)))


def survives(data, tries):
    """Truncate and corrupt a file: each try must give finite samples or an AudioError."""
    for seed in range(tries):
        chance, damaged = random.Random(seed), bytearray(data)
        reach = len(data) if seed % 2 else min(len(data), 400)  # anywhere, or in the header
        if seed % 5 == 0:
            del damaged[chance.randrange(reach) :]
        for _ in range(chance.choice([1, 3, 30]) if seed % 5 else 0):
            damaged[chance.randrange(reach)] = chance.choice([0, 255, chance.randrange(256)])
        try:
            assert all(np.isfinite(block).all() for block in Recording(damaged))
        except AudioError as error:
            assert str(error).endswith((".", "?"))


@pytest.mark.parametrize("kind", KINDS)
def test_corrupted_files_never_crash(clip, kind):
    survives(encode_audio(np.c_[clip, clip][:24_000], kind=kind), 80)


def test_corrupted_files_of_other_programs_never_crash(data):
    for path in sorted((data / "wild" / "formats").glob("*/*")):
        if content := path.read_bytes()[:30_000]:
            survives(content, 6)


def test_files_of_other_programs_match_libsndfile(data):
    # Big-endian WAV is refused. The two MP3s are damaged, and decoders mend them differently.
    apart = ("-be-", "-be.", "apev2-lyricsv2.mp3", "vbri.mp3")
    compared = 0
    for path in sorted((data / "wild" / "formats").glob("*/*")):
        try:
            expected, rate = soundfile.read(path, always_2d=True)
        except (soundfile.LibsndfileError, TypeError):
            continue
        if any(mark in path.name for mark in apart) or not len(expected):
            continue
        block, _ = decode(path, rate=rate)
        assert block.shape[1] == expected.shape[1] and abs(len(block) - len(expected)) < 0.005 * rate, path
        if path.suffix == ".opus" and expected.max() > 0.01:  # the two decoders are a sample apart
            assert likeness(block[:, 0], expected[:, 0]) > 0.99, path
        else:
            np.testing.assert_allclose(block, expected[: len(block)], atol=1e-3, err_msg=str(path))
        compared += 1
    assert compared > 60
