"""Opening a file's audio track with PyAV, or saying why it cannot be opened."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer

from bhava.errors import AudioError

File = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

# With no protocol allowed, a playlist cannot make FFmpeg open another file or a URL.
# FFmpeg searches a WAV's samples for hidden formats, which is slow: give it one packet of modest size.
_OPTIONS = {"protocol_whitelist": "none", "max_size": "32768", "max_probe_packets": "1"}
_UNKNOWN = "The file is not audio in a known format, or its header is damaged."
_CUT_MP4 = "The file is an MP4 or M4A whose index is missing or damaged. Was its recording or copy cut short?"
_KNOWN_STARTS = {
    b"version https://git-lfs": "The file is a Git LFS pointer, not audio. Fetch it with `git lfs pull`.",
    b"\x00\x05\x16\x07": "The file is macOS metadata (an AppleDouble `._` file), not audio.",
    b"#EXTM3U": "The file is a playlist, not audio. Give the recordings that it lists.",
    b"ffconcat": "The file is a playlist, not audio. Give the recordings that it lists.",
    b"[playlist]": "The file is a playlist, not audio. Give the recordings that it lists.",
    # FFmpeg would read the wider ones in the wrong byte order, without an error.
    b"RIFX": "Big-endian WAV (RIFX) is not supported. Save it as ordinary WAV or FLAC.",
}


class _Nameless:
    """A file from its current position, without its name: the format is told by content alone."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._origin = file, file.tell()
        self.read = file.read

    def tell(self) -> int:
        return self._file.tell() - self._origin

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            self._file.seek(offset + self._origin if whence == os.SEEK_SET else offset, whence)
        except (OSError, ValueError):  # a damaged header can point anywhere
            return -1
        return self.tell()


@contextmanager
def open_track(source: File) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    with ExitStack() as stack:
        start = b""
        try:
            file: Any = _Nameless(_seekable(source, stack))
            _check_start(start := file.read(32))
            file.seek(0)
            container = stack.enter_context(av.open(file, "r", options=_OPTIONS, metadata_errors="ignore"))
        except av.FFmpegError as error:
            raise AudioError(_CUT_MP4 if start[4:8] == b"ftyp" else _UNKNOWN) from error
        except OSError as error:
            raise AudioError(f"The file cannot be opened: {error.strerror or error}.") from error
        except AudioError:
            raise
        except ValueError as error:  # a closed file object, or a name that no file can have
            raise AudioError(f"The file cannot be opened: {str(error).rstrip('.')}.") from error
        if not container.streams.audio:
            raise AudioError("The file has no audio track.")
        track = container.streams.best("audio")
        if not isinstance(track, av.AudioStream) or track.codec_context is None:
            raise AudioError("The audio's encoding is not supported, or its header is damaged.")
        try:
            yield container, track
        except (av.FFmpegError, OSError) as error:
            raise AudioError(f"The file cannot be read to its end: {error.strerror or error}.") from error


def _seekable(source: File, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase):
        raise AudioError("The file is open as text. Open it in binary mode ('rb').")
    file = stack.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source  # noqa: SIM115
    if getattr(file, "seekable", bool)():
        return file
    # An M4A may keep its index at the end, which a pipe cannot go back from.
    spool = stack.enter_context(tempfile.SpooledTemporaryFile(16 << 20))  # noqa: SIM115
    shutil.copyfileobj(file, spool)
    spool.seek(0)
    return spool


def _check_start(start: bytes) -> None:
    if not start:
        raise AudioError("The file is empty.")
    for mark, cause in _KNOWN_STARTS.items():
        if start.startswith(mark):
            raise AudioError(cause)
