"""The kinds of features that a model can hear. Each is its settings and one function of the samples."""

from typing import Annotated

import msgspec
import numpy as np

from bhava.audio.samples import Floats
from bhava.features.spectrum import mel_power, stft

Bands = Annotated[int, msgspec.Meta(ge=1, le=512)]


class Kind(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    def compute(self, samples: Floats, rate: int) -> Floats:
        """(frames, values)."""
        raise NotImplementedError


class Waveform(Kind, frozen=True, tag="waveform"):
    """The samples themselves, one to a frame."""

    def compute(self, samples: Floats, rate: int) -> Floats:
        return samples[:, None]


class WhisperMel(Kind, frozen=True, tag="whisper-mel"):
    """Whisper's log-mel input, on the piece's own length."""

    bands: Bands = 80

    def compute(self, samples: Floats, rate: int) -> Floats:
        power = mel_power(stft(samples, fft=400, hop=160, edges="reflect")[:-1], rate=rate, bands=self.bands)
        logs = np.log10(np.maximum(power, 1e-10))
        scaled: Floats = (np.maximum(logs, logs.max() - 8) + 4) / 4
        return scaled


Features = Waveform | WhisperMel
