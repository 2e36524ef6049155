"""A recording's sound for a page: a waveform and spectrogram of bounded size, and audio to play."""

import base64
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.features.spectrum import mel_power, stft
from bhava.inference.tape import Tape

MAX_COLUMNS = 12_000
_FINEST = 0.005  # seconds a column
_BANDS, _SHADES, _DEPTH = 96, 24, 62.0  # the last is in dB below the loudest
_SHADE_STOPS = [(13, 16, 28), (38, 48, 84), (84, 104, 150), (170, 190, 216), (250, 250, 245)]
_BIT_RATES = {600: 48_000, 1800: 24_000, math.inf: 16_000}  # by seconds at most


@dataclass(frozen=True, slots=True, eq=False)
class Overview:
    """`peaks` is each column's loudest sample, and `spectrogram` a PNG of as many columns, as a data URL."""

    peaks: Floats
    spectrogram: str


def overview(sound: Tape) -> Overview:
    column = max(round(_FINEST * sound.rate), math.ceil(sound.length / MAX_COLUMNS))
    fft = 1 << math.ceil(math.log2(0.032 * sound.rate))
    looks = math.ceil(column / (2 * fft))  # spectra averaged into a column
    hop = math.ceil(column / looks)
    peaks, powers = [], []
    for samples in _whole_columns(sound, hop * looks):
        count = len(samples) // (hop * looks)
        peaks.append(np.abs(samples).reshape(count, -1).max(axis=1))
        brightened = samples - np.float32(0.9) * np.roll(samples, 1)  # or the upper bands would stay black
        spectra = stft(brightened[hop // 2 :], fft=fft, hop=hop)[: count * looks]
        powers.append(
            mel_power(spectra, rate=sound.rate, bands=_BANDS).reshape(count, looks, -1).mean(axis=1)
        )
    if not peaks:
        return Overview(np.zeros(1, np.float32), _png(np.zeros((1, _BANDS), np.float32)))
    return Overview(np.concatenate(peaks), _png(np.concatenate(powers)))


def audio_url(sound: Tape) -> str:
    """MP3, which every browser plays, at a constant bit rate, which lets it seek exactly."""
    out, seconds = io.BytesIO(), sound.length / sound.rate
    with av.open(out, "w", format="mp3") as container:
        track = container.add_stream("libmp3lame", rate=SPEECH_RATE, layout="mono")
        track.bit_rate = next(rate for longest, rate in _BIT_RATES.items() if seconds <= longest)
        track.codec_context.options = {"compression_level": "7"}  # LAME's fast setting
        for samples in sound:
            frame = av.AudioFrame.from_ndarray(0.9 * samples[None], "fltp", "mono")
            frame.sample_rate = sound.rate
            container.mux(track.encode(frame))
        container.mux(track.encode(None))
    return _data_url("audio/mpeg", out.getvalue())


def _whole_columns(sound: Tape, column: int) -> Iterator[Floats]:
    rest = np.empty(0, np.float32)
    for block in sound:
        samples = np.concatenate([rest, block])
        samples, rest = np.split(samples, [len(samples) - len(samples) % column])
        if len(samples):
            yield samples
    if len(rest):
        yield np.pad(rest, (0, column - len(rest)))


def _png(power: Floats) -> str:
    decibels = 10 * np.log10(power.T[::-1] + 1e-12)
    top = max(np.quantile(decibels, 0.999), _DEPTH - 120)
    shades = np.rint((_SHADES - 1) * (1 + (decibels - top) / _DEPTH).clip(0, 1)).astype(np.uint8)
    stops = np.linspace(0, _SHADES - 1, len(_SHADE_STOPS))
    channels = [np.interp(np.arange(256), stops, channel) for channel in zip(*_SHADE_STOPS, strict=True)]
    colours = np.column_stack([np.full(256, 255), *channels]).astype(np.uint8)
    frame = av.VideoFrame.from_ndarray((np.ascontiguousarray(shades), colours), "pal8")  # type: ignore[arg-type]
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width = shades.shape
    encoder.pix_fmt, encoder.thread_count = "pal8", 1
    return _data_url("image/png", b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None))))


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
