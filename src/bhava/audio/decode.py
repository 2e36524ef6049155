"""Any recording as a stream of blocks at one rate."""

import os
from collections.abc import Iterator
from itertools import groupby
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import ArrayLike, NDArray

from bhava.audio import samples as limits
from bhava.audio.channels import mix
from bhava.audio.container import File, open_track
from bhava.audio.gaps import Gaps, Placed
from bhava.audio.resample import Resampler
from bhava.audio.samples import SPEECH_RATE, Floats, as_block, check_duration, check_format, to_float
from bhava.errors import AudioError, Notice

Source = File | ArrayLike
_Raw = tuple[float, NDArray[Any]]  # a rate, and a block at that rate

_BLOCK_SECONDS = 8.0
_BLOCK_VALUES = 1 << 20
_UNTIMED = {"mp3", "aac", "ac3"}  # formats with no timestamps, whose length FFmpeg may only estimate
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class Recording:
    """Iterate once for (samples, channels) blocks at `rate`. `duration` and `warnings` fill in on the way."""

    def __init__(
        self,
        source: Source,
        rate: int = SPEECH_RATE,
        *,
        sample_rate: float | None = None,
        name: str | None = None,
        max_seconds: float = limits.MAX_SECONDS,
    ) -> None:
        self._source, self._sample_rate, self._max_seconds = source, sample_rate, max_seconds
        self.rate = rate
        self.name = name or name_of(source)
        self.duration = 0.0
        self.claimed: float | None = None  # the header's word on the duration: fit for a progress bar only
        self.warnings: list[Notice] = []
        self._bad_packets = 0

    def __iter__(self) -> Iterator[Floats]:
        channels = 0
        for rate, run in groupby(self._raw(), key=lambda raw: raw[0]):  # the rate may change mid-file
            resampler = None
            for _, raw in run:
                channels = channels or raw.shape[1]
                resampler = resampler or Resampler(rate, self.rate, channels)
                self.duration += len(raw) / rate
                check_duration(self.duration, self._max_seconds)
                block = to_float(raw)
                if block.shape[1] != channels:
                    block = np.repeat(mix(block)[:, None], channels, axis=1)
                yield resampler.push(block)
            if resampler and rate != self.rate:
                yield resampler.flush()

    def _raw(self) -> Iterator[_Raw]:
        source = self._source
        if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(source, "read"):
            if self._sample_rate is not None:
                raise AudioError("sample_rate= is for arrays of samples; a file states its own rate.")
            return self._from_file(cast(File, source))
        return self._from_array(as_block(source))

    def _from_array(self, block: NDArray[Any]) -> Iterator[_Raw]:
        rate = self._sample_rate
        if rate is None:
            raise AudioError("An array does not say its sample rate. Pass sample_rate=.")
        check_format(rate, block.shape[1] if block.size else 1)
        self.claimed = len(block) / rate
        check_duration(self.claimed, self._max_seconds)
        step = _block_size(rate, block.shape[1])
        return ((rate, block[start : start + step]) for start in range(0, len(block), step) if block.size)

    def _from_file(self, source: File) -> Iterator[_Raw]:
        with open_track(source) as (container, track):
            if track.duration and track.time_base:
                self.claimed = float(track.duration * track.time_base)
            elif container.duration:
                self.claimed = container.duration / av.time_base
            if self.claimed and self.claimed > self._max_seconds:
                self._check_packets(container, track)
            timed = container.format.name not in _UNTIMED
            gaps = Gaps((container.start_time or 0) / av.time_base, timed=timed)
            yield from self._blocks(gaps.before_each(self._frames(container, track)))
            self._report_losses(gaps.missing, timed=timed)

    def _check_packets(self, container: InputContainer, track: av.AudioStream) -> None:
        """Headers lie, so add up the packets, which is quick, before refusing a file as too long."""
        ticks, tick = 0, float(track.time_base or 0)
        for packet in self._packets(container, track):
            ticks += packet.duration or 0
            check_duration(ticks * tick, self._max_seconds)
        self.claimed = None
        try:
            container.seek(0)
        except av.FFmpegError as error:
            raise AudioError(
                "The file's header is damaged: it claims a length that it does not have."
            ) from error

    def _packets(self, container: InputContainer, track: av.AudioStream) -> Iterator["av.Packet[Any]"]:
        failures = 0
        while failures < 100:  # a reader that fails this often in a row is not moving on
            try:
                for packet in container.demux(track):
                    failures = 0
                    yield packet
                return
            except (av.FFmpegError, IndexError):  # IndexError: a track that appears mid-file
                failures += 1
        self._bad_packets += 1

    def _frames(self, container: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame | None]:
        track.codec_context.thread_count = 1
        for packet in self._packets(container, track):
            try:
                yield from track.decode(packet)
            except av.FFmpegError:
                self._bad_packets += 1
                yield None

    def _blocks(self, frames: Iterator[Placed]) -> Iterator[_Raw]:
        """Gather frames into blocks, with silence in the gaps before them."""
        for (rate, channels, kind), run in groupby(frames, lambda pair: _frame_format(pair[0])):
            check_format(rate, channels)
            size, queue = _block_size(rate, channels), av.AudioFifo()
            for frame, gap in run:
                if gap:
                    check_duration(self.duration + gap, self._max_seconds)
                    yield from _drain(queue, kind)
                    for left in range(round(gap * rate), 0, -size):
                        yield rate, np.zeros((min(left, size), channels), np.float32)
                frame.pts = None
                queue.write(frame)
                if queue.samples >= size:
                    yield from _drain(queue, kind)
            yield from _drain(queue, kind)

    def _report_losses(self, missing: float, *, timed: bool) -> None:
        if self._bad_packets and not self.duration:
            raise AudioError("The file is damaged: none of its audio can be decoded.")
        if self._bad_packets:
            effect = "They count as silence." if timed else "Times after them may be early."
            message = f"{self._bad_packets} damaged packet(s) could not be decoded. {effect}"
            self.warnings.append(Notice("damaged_audio", message))
        elif missing:
            message = f"{missing:.1f} s of audio are missing between packets, and count as silence."
            self.warnings.append(Notice("missing_audio", message))
        if timed and self.claimed and self.claimed > 1.05 * self.duration + 1:
            message = (
                f"The file holds {self.duration:.1f} s of the {self.claimed:.1f} s that its header claims."
            )
            self.warnings.append(Notice("cut_short", message))


def read_samples(source: Source, rate: int = SPEECH_RATE, *, sample_rate: float | None = None) -> Floats:
    """A whole, short recording in mono."""
    blocks = list(Recording(source, rate, sample_rate=sample_rate))
    return mix(np.concatenate(blocks)) if blocks else np.empty(0, np.float32)


def name_of(source: Source) -> str | None:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


def _block_size(rate: float, channels: int) -> int:
    return min(int(rate * _BLOCK_SECONDS), _BLOCK_VALUES // max(channels, 1))


def _frame_format(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _drain(queue: av.AudioFifo, kind: str) -> Iterator[_Raw]:
    frame = queue.read() if queue.samples else None
    if frame is None:
        return
    channels, packed = frame.layout.nb_channels, kind.removesuffix("p")
    if channels > 1 and kind != packed:  # PyAV cannot hand over more than seven separate planes
        frame = av.AudioResampler(packed).resample(frame)[0]
    values = np.frombuffer(cast(bytes, frame.planes[0]), _SAMPLE_TYPES[packed], frame.samples * channels)
    yield frame.sample_rate, values.reshape(-1, channels)
