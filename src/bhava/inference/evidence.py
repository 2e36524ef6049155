"""Splitting each label's log-odds in one piece over the piece's time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from bhava.audio.samples import Floats
from bhava.audio.segment import Piece
from bhava.inference.attention import PREFIX, Attention, read_attention
from bhava.inference.frames import Doubles, Frames
from bhava.inference.model import Model
from bhava.inference.pipeline import Pipeline
from bhava.inference.result import Segment

# Seconds at most, about a syllable. Shorter steps find the strongest moments better, but swing so widely
# about their segment's mean that calm speech shows evidence for anger.
STEP = 0.2
Method = Literal["frames", "occlusion"]

_FRAME_LOGITS = "frame_logits"
_HUSH = 0.01  # the level of the noise that hides a step, against the piece's
_FADE = 0.005  # seconds; a sudden edge would be heard as a click
_SILENT = 1e-3  # a step's power, against the loudest step's


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """What one piece shows. `weights` is (labels, steps), and each row sums to that label's log-odds."""

    segment: Segment
    weights: Doubles
    attention: list[Attention]

    @property
    def edges(self) -> Doubles:
        """Of the steps, in seconds of the recording."""
        return np.linspace(self.segment.start, self.segment.end, self.weights.shape[1] + 1)


def method(model: Model) -> Method:
    exact = _FRAME_LOGITS in model.outputs and _FRAME_LOGITS in model.spec.frame_steps
    return "frames" if exact else "occlusion"


def examine(pipeline: Pipeline, piece: Piece) -> Finding:
    """Every label is explained, as the recording's own is not known until its last piece is scored."""
    model, spec = pipeline.model, pipeline.model.spec
    exact = method(model) == "frames"
    attended = [name for name in model.outputs if name.startswith(PREFIX)]
    names = ["logits", *attended, *[_FRAME_LOGITS] * exact]
    outputs = dict(zip(names, model.run(piece.samples, names, pipeline.shift), strict=True))
    segment = pipeline.segment(piece, outputs["logits"])
    logits = pipeline.calibrate(outputs["logits"])
    seconds = len(piece.samples) / spec.front_end.rate
    edges = np.linspace(0, seconds, math.ceil(seconds / STEP) + 1)
    if exact:
        frames = Frames.of(spec, _FRAME_LOGITS, piece.samples)
        weights = _against_rivals(logits, frames.gather(pipeline.calibrate(outputs[_FRAME_LOGITS]).T, edges))
    else:
        weights = _falls_when_hidden(pipeline, piece.samples, logits, len(edges) - 1)
    # What belongs to no step (padding, a constant, what steps do only together) goes to those that sound.
    sounding = _sounding(piece.samples, len(edges) - 1)
    weights += (log_odds(logits) - weights.sum(axis=1))[:, None] * sounding / sounding.sum()
    attention = [read_attention(spec, name, outputs[name], piece, edges) for name in attended]
    return Finding(segment, weights, attention)


def log_odds(logits: Floats) -> Doubles:
    """log(p / (1 - p)) of each label. Taken from the logits, since p itself rounds to 0 or 1."""
    odds: Doubles = logits - np.logaddexp.reduce(_rivals(logits), axis=1)
    return odds


def step_spans(length: int, count: int) -> Iterator[slice]:
    """The samples of each of a piece's steps."""
    return (slice(*ends) for ends in pairwise(length * step // count for step in range(count + 1)))


def _rivals(logits: Floats) -> Doubles:
    """A row for each label, holding the other labels' logits."""
    return np.where(np.eye(len(logits), dtype=bool), -np.inf, logits.astype(np.float64))


def _against_rivals(logits: Floats, parts: Doubles) -> Doubles:
    """Each step's part of a label's logit, less its part of the other labels' by their probability.

    A label's log-odds is its logit less that mean of its rivals, less their entropy. So these sum to the
    log-odds but for a constant, and each is the rate at which the log-odds grows with more of that step.
    """
    rivals = _rivals(logits)
    shares = np.exp(rivals - np.logaddexp.reduce(rivals, axis=1, keepdims=True))
    weights: Doubles = parts - np.einsum("lr,rs->ls", shares, parts)
    return weights


def _falls_when_hidden(pipeline: Pipeline, samples: Floats, logits: Floats, count: int) -> Doubles:
    """How far each log-odds falls when one step gives way to faint noise, which stands for a pause."""
    noise = np.random.default_rng(0).normal(samples.mean(), _HUSH * samples.std(), len(samples))
    fade = _FADE * pipeline.model.spec.front_end.rate
    odds = []
    for span in step_spans(len(samples), count):
        ramp = np.arange(1, span.stop - span.start + 1) / fade
        hidden = samples.copy()
        hidden[span] += np.minimum(ramp, ramp[::-1]).clip(max=1) * (noise[span] - samples[span])
        odds.append(log_odds(pipeline.calibrate(pipeline.model.run(hidden, shift=pipeline.shift)[0])))
    # A model that cannot score a piece without its one sounding step says nothing about that step.
    return np.nan_to_num(log_odds(logits)[:, None] - np.transpose(odds), posinf=0, neginf=0)


def _sounding(samples: Floats, count: int) -> Doubles:
    power = np.array([samples[span].var() for span in step_spans(len(samples), count)])
    sounding: Doubles = (power >= _SILENT * power.max()).astype(np.float64)
    return sounding
