"""Placing a graph's frames in the time of the piece that it heard."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bhava.audio.samples import Floats
from bhava.inference.folder import Spec

Doubles = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Frames:
    """Frames of `step` seconds, the first `lead` seconds of which are a fixed window's padding."""

    step: float
    lead: float

    @classmethod
    def of(cls, spec: Spec, output: str, samples: Floats) -> Self:
        front_end = spec.front_end
        return cls(spec.frame_steps[output], front_end.padding_before(len(samples)) / front_end.rate)

    def gather(self, values: Floats | Doubles, edges: Doubles) -> Doubles:
        """Sum the last axis between `edges`, in seconds of the piece. An edge divides the frame it is in."""
        count = values.shape[-1]
        position = ((edges + self.lead) / self.step).clip(0, count)
        frame = np.minimum(position.astype(np.intp), count - 1)
        running = np.cumsum(values, axis=-1, dtype=np.float64)
        sums: Doubles = np.diff(running[..., frame] - values[..., frame] * (frame + 1 - position))
        return sums
