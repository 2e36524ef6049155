"""Helpers that several test files share."""

import io
import sys
from pathlib import Path

import av
import numpy as np

ROOT = Path(__file__).parent.parent
BHAVA = [sys.executable, "-m", "bhava"]

_CODECS = {
    "wav": "pcm_s16le", "aiff": "pcm_s16be", "flac": "flac", "mp3": "libmp3lame", "ogg": "libopus",
    "opus": "libopus", "webm": "libopus", "m4a": "aac", "mp4": "aac", "aac": "aac", "mka": "flac",
}  # fmt: skip
_CONTAINERS = {"m4a": "mp4", "aac": "adts", "mka": "matroska"}


def encode_audio(samples, rate=16_000, kind="wav", *, codec=None, bit_rate=None, options=None):
    """A file's bytes, from floats of shape (samples,) or (samples, channels).

    `kind` is a suffix or FFmpeg's name for a container. Opus takes only 8, 12, 16, 24 or 48 kHz.
    """
    block = np.asarray(samples, np.float32)
    block = block[:, None] if block.ndim == 1 else block
    layout = {1: "mono", 2: "stereo"}.get(block.shape[1], f"{block.shape[1]} channels")
    out = io.BytesIO()
    with av.open(out, "w", format=_CONTAINERS.get(kind, kind), options=options or {}) as container:
        track = container.add_stream(codec or _CODECS[kind], rate=rate, layout=layout)
        if bit_rate:
            track.bit_rate = bit_rate
        container.start_encoding()
        for start in range(0, len(block), rate):
            frame = av.AudioFrame.from_ndarray(block[start : start + rate].reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = rate, start
            container.mux(track.encode(frame))
        container.mux(track.encode(None))
    return out.getvalue()


def write_audio(path, samples, rate=16_000, *, kind=None, **settings):
    """Write `encode_audio`'s bytes, by default in the format that the suffix names. Returns the path."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_audio(samples, rate, kind or path.suffix[1:].lower(), **settings))
    return path


def tone(hertz=440.0, seconds=1.0, rate=16_000, level=0.5):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)
