"""How a model hears. Training and prediction both go through this one description."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from bhava.audio.samples import SPEECH_RATE, Floats
from bhava.audio.segment import LONGEST, Cutter, SpeechCutter, WindowCutter
from bhava.audio.tracks import Tracks, Turn
from bhava.features.kinds import Features
from bhava.features.spectrum import spectral_gate

RMS = 0.1


class FrontEnd(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    features: Features
    rate: Annotated[int, msgspec.Meta(ge=8_000, le=48_000)] = SPEECH_RATE
    speech: Literal["detected", "whole"] = "detected"  # "whole": the model learnt on untrimmed clips
    gain: Literal["rms", "peak", "none"] = "rms"
    window: Annotated[int, msgspec.Meta(ge=4_000, le=1_440_000)] | None = None  # a fixed length, in samples
    pad: Literal["end", "centre"] = "end"
    gate: bool = False  # turn steady background noise down
    noise: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # the deviation of Gaussian noise that is added

    def tracks(
        self, turns: Sequence[Turn] = (Turn(),), *, per_channel: bool = False, whole: bool = False
    ) -> Tracks:
        """What cuts one recording into the pieces that this model scores. `whole` skips detection."""
        longest = self.window / self.rate if self.window else LONGEST

        def make_cutter(channels: int) -> Cutter:
            if whole or self.speech == "whole":
                return WindowCutter(self.rate, channels, longest, detect=not whole)
            return SpeechCutter(self.rate, channels, min(longest, LONGEST))

        return Tracks(make_cutter, self.rate, turns, per_channel=per_channel)

    def extract(self, samples: Floats) -> Floats:
        """The (frames, values) that the model takes for one piece."""
        samples = self._level(spectral_gate(samples, self.rate) if self.gate else samples)
        if self.noise:  # seeded, so that a piece always gets the same score
            draws = np.random.default_rng(len(samples)).standard_normal(len(samples), np.float32)
            samples = samples + np.float32(self.noise) * draws
        if self.window:
            samples = samples[: self.window]
            before = self.padding_before(len(samples))
            samples = np.pad(samples, (before, self.window - len(samples) - before))
        return self.features.compute(samples, self.rate)

    def padding_before(self, length: int) -> int:
        """The samples of silence that the model hears before a piece of this length."""
        return max(self.window - length, 0) // 2 if self.window and self.pad == "centre" else 0

    def _level(self, samples: Floats) -> Floats:
        if self.gain == "none":
            return samples
        samples = samples - samples.mean()
        size = samples.std() / RMS if self.gain == "rms" else np.abs(samples).max()
        levelled: Floats = samples / np.float32(max(size, 1e-12))
        return levelled
