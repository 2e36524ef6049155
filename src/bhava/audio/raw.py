"""Audio without a header, as microphones and telephone lines give it."""

import re
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from bhava.errors import AudioError

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Read as samples, a file would give confident labels for noise, or for speech at the wrong speed.
_FILE_START = re.compile(rb"RIFF....WAVE|FORM....AIF|fLaC|OggS|ID3[\2-\4]|\x1aE\xdf\xa3|....ftyp", re.DOTALL)
_START_BYTES = 12


class Encoding(StrEnum):
    S16LE = "s16le"
    F32LE = "f32le"
    MULAW = "mulaw"
    ALAW = "alaw"

    @property
    def usual_rate(self) -> int:
        return 8_000 if self in (Encoding.MULAW, Encoding.ALAW) else 16_000


class RawDecoder:
    """Takes interleaved bytes, cut anywhere, and gives (samples, channels) in their own number type."""

    def __init__(self, encoding: Encoding | str, channels: int = 1) -> None:
        # Imported here because the command line needs the names above before it needs NumPy.
        import numpy as np

        encoding = Encoding(encoding)
        expand = {Encoding.MULAW: _mu_law, Encoding.ALAW: _a_law}.get(encoding)
        self._table = np.array([expand(code) for code in range(256)], np.int16) if expand else None
        self._type = np.dtype({Encoding.S16LE: "<i2", Encoding.F32LE: "<f4"}.get(encoding, "u1"))
        self._channels = channels
        self._start = b""
        self.left_over = b""  # the start of a sample whose other bytes have not come yet

    def push(self, data: bytes) -> "NDArray[Any]":
        import numpy as np

        self._check_start(data)
        data = self.left_over + data
        whole = len(data) - len(data) % (self._type.itemsize * self._channels)
        self.left_over = data[whole:]
        values = np.frombuffer(data[:whole], self._type).reshape(-1, self._channels)
        return values if self._table is None else self._table[values]

    def _check_start(self, data: bytes) -> None:
        self._start += data[: _START_BYTES - len(self._start)]
        if _FILE_START.match(self._start):
            raise AudioError(
                "This is an audio file with a header, not raw samples. Use `predict` for a file, "
                "or convert it: ffmpeg -i FILE -f s16le -ar 16000 -ac 1 -"
            )


# ITU-T G.711: a code is a sign, three bits of exponent and four of mantissa.
def _mu_law(code: int) -> int:
    code ^= 0xFF
    size = ((((code & 0x0F) << 3) + 0x84) << (code >> 4 & 7)) - 0x84
    return -size if code & 0x80 else size


def _a_law(code: int) -> int:
    code ^= 0x55
    exponent, size = code >> 4 & 7, ((code & 0x0F) << 4) + 8
    size = (size + 0x100) << (exponent - 1) if exponent else size
    return size if code & 0x80 else -size
