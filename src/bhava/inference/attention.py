"""Where a model looks. Attention has no sign and belongs to no label, so it is kept apart from evidence."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bhava.audio.samples import Floats
from bhava.audio.segment import Piece
from bhava.inference.folder import Spec
from bhava.inference.frames import Doubles, Frames

PREFIX = "attention."
Kind = Literal["temporal", "self", "rows", "vector"]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Attention:
    """One of a graph's `attention.*` outputs, for the segment from `start` to `end`.

    `weights` is (rows, frames), the frames evenly spaced over the segment. For self-attention a row is what
    each frame receives from one head. A `vector` is one row that does not run over time.
    """

    name: str
    kind: Kind
    start: float
    end: float
    weights: Floats
    padding: float = 0.0  # the share of the attention that lies outside the segment
    entropy: float | None = None  # the mean of each row's, or each head's and query's: 1 is even, 0 a point
    maps: Floats | None = None  # self-attention as (heads, from, to), in the steps of the evidence

    def to_dict(self) -> dict[str, Any]:
        record = {"name": self.name, "kind": self.kind, "start": self.start, "end": self.end}
        record |= {"weights": _rounded(self.weights), "padding": self.padding}
        return record if self.maps is None else record | {"maps": _rounded(self.maps)}


def read_attention(spec: Spec, output: str, values: Floats, piece: Piece, edges: Doubles) -> Attention:
    """`edges` are the steps of the evidence, in seconds of the piece."""
    name, start, end = output.removeprefix(PREFIX), round(piece.start, 3), round(piece.end, 3)
    if output not in spec.frame_steps:
        return Attention(name=name, kind="vector", start=start, end=end, weights=values.reshape(1, -1))
    frames, count = Frames.of(spec, output, piece.samples), values.shape[-1]
    own = np.linspace(0, edges[-1], max(round(edges[-1] / frames.step), 1) + 1)
    inside = frames.gather(values, own)
    kind: Kind = "temporal" if values.size == count else "rows"
    weights, maps = inside.reshape(-1, inside.shape[-1]), None
    if values.ndim > 2 and values.shape[-2] == count > 1:
        heads = values.reshape(-1, count, count)
        kind, weights = "self", weights.reshape(len(heads), count, -1).mean(axis=1)
        summed = frames.gather(frames.gather(heads, edges).swapaxes(1, 2), edges).swapaxes(1, 2)
        maps = (summed * frames.step / (edges[1] - edges[0])).astype(np.float32)
    outside = 1 - inside.sum() / values.sum() if spec.front_end.window and values.any() else 0.0
    return Attention(
        name=name,
        kind=kind,
        start=start,
        end=end,
        weights=weights.astype(np.float32),
        padding=round(max(float(outside), 0.0), 4),
        entropy=entropy(inside),
        maps=maps,
    )


def entropy(weights: Floats | Doubles) -> float:
    """The entropy along the last axis as a share of the most it could be, averaged over the other axes."""
    sizes = np.abs(weights) + 1e-20
    shares = sizes / sizes.sum(axis=-1, keepdims=True)
    return float(-(shares * np.log(shares)).sum(axis=-1).mean() / np.log(max(shares.shape[-1], 2)))


def _rounded(values: Floats) -> Any:
    return values.astype(np.float64).round(5).tolist()
