"""The kinds of features that a model can hear. Each is its settings and one function of the samples."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from bhava.audio.samples import Floats
from bhava.features.spectrum import Taper, cepstra, decibels, deltas, mel_power, stft

Bands = Annotated[int, msgspec.Meta(ge=1, le=512)]
Samples = Annotated[int, msgspec.Meta(ge=16, le=16_384, multiple_of=2)]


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


class Spectral(Kind, frozen=True):
    """Features of mel bands. The defaults are librosa's."""

    bands: Bands = 128
    fft: Samples = 2048
    hop: Annotated[int, msgspec.Meta(ge=16, le=16_384)] = 512
    frame: Samples | None = None  # the samples under the taper, if fewer than `fft`
    taper: Taper = "hann"

    def __post_init__(self) -> None:
        if self.frame and self.frame > self.fft:
            raise ValueError("`frame` cannot be longer than `fft`")

    def power(self, samples: Floats, rate: int) -> Floats:
        spectra = stft(samples, fft=self.fft, hop=self.hop, window=self.frame, taper=self.taper)
        return mel_power(spectra, rate=rate, bands=self.bands)


class LogMel(Spectral, frozen=True, tag="log-mel"):
    """Decibels, scaled so that a piece spans 0 to 1."""

    def compute(self, samples: Floats, rate: int) -> Floats:
        levels = decibels(self.power(samples, rate))
        scaled: Floats = (levels - levels.min()) / max(np.ptp(levels), 1e-6)
        return scaled


class Mfcc(Spectral, frozen=True, tag="mfcc"):
    coefficients: Bands = 40
    deltas: Literal[0, 1, 2] = 2  # static values only, with their slopes, or with the slopes' slopes too
    normalise: Literal["none", "each", "all"] = "none"  # within a piece: each value apart, or all as one

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.coefficients > self.bands:
            raise ValueError("there cannot be more `coefficients` than `bands`")

    def compute(self, samples: Floats, rate: int) -> Floats:
        power = self.power(samples, rate)
        orders = [cepstra(decibels(power), self.coefficients)]
        for _ in range(self.deltas):
            orders.append(deltas(orders[-1]))
        values, heard = np.hstack(orders), power.max(axis=1) > 0
        if self.normalise == "none":
            return values
        # A window's padding is left out of the statistics, and comes out as zeros.
        own, axis = values[heard] if heard.any() else values, 0 if self.normalise == "each" else None
        standard: Floats = (values - own.mean(axis)) / (own.std(axis) + np.float32(1e-3)) * heard[:, None]
        return standard


class Acoustic(Kind, frozen=True, tag="acoustic"):
    """One frame of 180 values for a piece: cepstra, pitch, energy, voice quality and spectral shape."""

    def compute(self, samples: Floats, rate: int) -> Floats:
        from bhava.features.acoustic import acoustic_vector  # other models need not load the pitch tracker

        return acoustic_vector(samples, rate)[None]


Features = Waveform | WhisperMel | LogMel | Mfcc | Acoustic
