"""Changed copies of the training pieces. Test and validation pieces are never changed."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
import numpy as np
import soxr

from bhava.audio.samples import Floats
from bhava.training.settings import Settings

Change = Callable[[Floats, int, np.random.Generator], Floats]  # of samples, at a rate


class Augment(Settings, frozen=True):
    """Each listed value adds one copy of every training piece."""

    speed: tuple[Annotated[float, msgspec.Meta(ge=0.5, le=2)], ...] = ()
    noise_snr: tuple[float, ...] = ()  # dB

    def changes(self) -> dict[str, Change]:
        """By a name that says all there is to know about the change, since it keys the cache."""
        speeds = {f"speed {factor}": partial(change_speed, factor=factor) for factor in self.speed}
        noises = {f"noise {snr} dB": partial(add_noise, snr=snr) for snr in self.noise_snr}
        return {**speeds, **noises}


def change_speed(samples: Floats, rate: int, _: np.random.Generator, *, factor: float) -> Floats:
    """As a tape would: the pitch moves too."""
    changed: Floats = soxr.resample(samples, rate * factor, rate)
    return changed


def add_noise(samples: Floats, _: int, random: np.random.Generator, *, snr: float) -> Floats:
    noise = random.standard_normal(len(samples), np.float32)
    return samples + noise * np.float32(samples.std() * 10 ** (-snr / 20))
