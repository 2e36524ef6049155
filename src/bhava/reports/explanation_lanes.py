"""The lanes of an explanation's drawing, as SVG paths on one time axis.

A lane's paths are in units of its own, `Lane.box`, and are stretched to whatever width the drawing has.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from bhava.audio.samples import Floats
from bhava.features.pitch import STEP
from bhava.inference.attention import Attention
from bhava.inference.explain import Explanation
from bhava.inference.frames import Doubles, Frames
from bhava.reports.explanation_sound import Overview
from bhava.reports.text import one_line

INK = "currentColor"  # for what belongs to no emotion, such as attention
_TALL = 200  # units from a lane's top to its foot
_COLUMNS, _HEAT_CELLS, _HEAT_SHADES = 6_000, 24_000, 8
_METHODS = {"frames": "the score, split over time", "occlusion": "found by hiding each step"}


@dataclass(frozen=True, slots=True)
class Shape:
    path: str
    colour: str
    opacity: float = 1.0
    line: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Lane:
    """`marks` are texts, and `rules` lines, at shares of the lane's height from its top."""

    title: str
    note: str = ""
    height: int
    box: tuple[float, float] = (1, 1)
    shapes: list[Shape] = field(default_factory=list)
    image: str | None = None
    marks: dict[str, float] = field(default_factory=dict)
    rules: Sequence[float] = ()


def lanes(explanation: Explanation, sound: Overview, colours: dict[str, str], seconds: float) -> list[Lane]:
    heard = [
        _waveform(explanation, sound.peaks, colours, seconds),
        _spectrogram(sound, explanation.sound.rate),
    ]
    if not explanation.result.segments:
        return heard
    named = defaultdict(list)
    for attention in explanation.attention:
        if attention.kind != "vector":
            named[attention.name].append(attention)
    attended = [_attention(parts, seconds) for parts in named.values()]
    return [_evidence(explanation, colours, seconds), *attended, *heard, _pitch(explanation, seconds)]


def _evidence(explanation: Explanation, colours: dict[str, str], seconds: float) -> Lane:
    steps, label = explanation.evidence, explanation.label or ""
    rates = np.array([step.weight / (step.end - step.start) for step in steps])
    # Among thousands of steps, the few tallest would flatten the rest.
    lowest, highest = np.quantile(rates, [0.002, 0.998] if len(rates) > 1000 else [0, 1])
    up, down = max(highest, 0), max(-lowest, 0)
    # Both ways have one scale, but a way that is hardly used keeps only room for its name.
    up, down = max(up, down / 2, 1e-12), max(down, up / 3)
    zero = round(_TALL * up / (up + down))
    bars = defaultdict(list)
    for step, rate in zip(steps, rates.tolist(), strict=True):
        width, height = 920 * (step.end - step.start), round(-rate / up * zero * 0.96)
        bars[rate > 0].append(f"M{1000 * step.start:.0f} {zero}v{height}h{width:.0f}V{zero}")
    return Lane(
        title=f"Evidence for “{one_line(label)}”",
        note=_METHODS[explanation.method],
        height=112,
        box=(1000 * seconds, _TALL),
        shapes=[Shape("".join(bars[True]), colours[label]), Shape("".join(bars[False]), INK, 0.3)],
        marks={"for": 0.1, "against": 0.9},
        rules=[zero / _TALL],
    )


def _attention(parts: list[Attention], seconds: float) -> Lane:
    """A curve for one row, and a heat map for several. Weights are relative to the segment's mean."""
    first, rows = parts[0], min(len(part.weights) for part in parts)
    step = (first.end - first.start) / first.weights.shape[1]
    count = int(np.clip(2 * seconds / step, 1, min(_COLUMNS, _HEAT_CELLS // rows)))
    relative = (
        (part.start, part.end, np.abs(part.weights[:rows]) / (np.abs(part.weights).mean() or 1))
        for part in parts
    )
    values = _on_columns(relative, rows, count, seconds)
    title = f"Attention: {one_line(first.name)}"
    if rows == 1:
        shape = Shape(_area(values[0] / (values.max() or 1) * 0.95), INK, 0.6)
        return Lane(title=title, note="where the model looks", height=56, box=(count, _TALL), shapes=[shape])
    top = np.quantile(values[values > 0], 0.99) if values.any() else 1
    return Lane(
        title=title,
        note=f"a row for each of {rows} heads" if first.kind == "self" else f"{rows} rows",
        height=int(np.clip(12 * rows, 40, 112)),
        box=(count, rows),
        shapes=heat(values / top),
    )


def heat(values: Doubles | Floats) -> list[Shape]:
    """A cell of one unit for each value from 0 to 1, gathered into one path for each shade."""
    cells = defaultdict(list)
    for y, row in enumerate(np.rint(values.clip(0, 1) * _HEAT_SHADES).astype(int).tolist()):
        x = 0
        for shade, run in groupby(row):
            length = len(list(run))
            cells[shade].append(f"M{x} {y}h{length}v1H{x}")
            x += length
    return [Shape("".join(cells[shade]), INK, 0.8 * shade / _HEAT_SHADES) for shade in sorted(cells) if shade]


def _waveform(explanation: Explanation, peaks: Floats, colours: dict[str, str], seconds: float) -> Lane:
    """Each stretch takes the colour of the emotion that it expresses."""
    tints = np.full(len(peaks), INK, object)
    for segment in explanation.result.segments:
        start, end = (round(at / seconds * len(peaks)) for at in (segment.start, segment.end))
        tints[start:end] = colours[segment.label]
    heights = np.maximum(np.rint(peaks * _TALL * 0.48), 1).astype(int)
    outlines, x, middle = defaultdict(list), 0, _TALL // 2
    for tint, run in groupby(tints):
        part = heights[x : x + len(list(run))]
        upper = "".join(f" 1 {-change}" for change in np.diff(part).tolist())
        lower = "".join(f"-1 {change}" for change in np.diff(part[::-1]).tolist())
        outlines[tint].append(f"M{x} {middle - part[0]}l.5 0{upper}h.5v{2 * part[-1]}l-.5 0{lower}h-.5z")
        x += len(part)
    shapes = [Shape("".join(paths), tint, 0.25 if tint == INK else 1) for tint, paths in outlines.items()]
    return Lane(title="Waveform", height=64, box=(len(peaks), _TALL), shapes=shapes)


def _spectrogram(sound: Overview, rate: int) -> Lane:
    return Lane(
        title="Spectrogram", note=f"0 to {rate / 2000:g} kHz, mel scale", height=104, image=sound.spectrogram
    )


def _pitch(explanation: Explanation, seconds: float) -> Lane:
    count = int(np.clip(seconds / STEP, 1, 2 * _COLUMNS))
    columns = defaultdict(list)
    for segment, track in zip(explanation.result.segments, explanation.pitch, strict=True):
        voiced = np.flatnonzero(np.isfinite(track))
        places = ((segment.start + voiced * STEP) / seconds * count).astype(int)
        for column, hertz in zip(places.tolist(), track[voiced].tolist(), strict=True):
            columns[column].append(hertz)
    xs = np.array(sorted(columns), int)
    octaves = np.log2([sorted(columns[x])[len(columns[x]) // 2] for x in xs.tolist()])
    low, high = np.quantile(octaves, [0.01, 0.99]) if len(xs) else np.log2([100, 200])
    low, high = min(low, np.log2(190)) - 0.3, max(high, np.log2(210), low + 0.8) + 0.3
    ys = np.rint((high - octaves) / (high - low) * _TALL).astype(int)
    joined = (np.diff(xs, prepend=-9) <= 2) & (np.abs(np.diff(octaves, prepend=0)) < 0.25)
    path = "".join(f"L{x} {y}" if on else f"M{x} {y}h0" for x, y, on in zip(xs, ys, joined, strict=True))
    heights = {f"{hertz} Hz": (high - np.log2(hertz)) / (high - low) for hertz in (100, 200, 400)}
    marks = {text: float(place) for text, place in heights.items() if 0.07 < place < 0.93}
    shape = Shape(path, INK, 0.85 if seconds < 120 else 0.5, line=True)
    return Lane(
        title="Pitch", height=84, box=(count, _TALL), shapes=[shape], marks=marks, rules=[*marks.values()]
    )


def _on_columns(
    parts: Iterable[tuple[float, float, Floats | Doubles]], rows: int, count: int, seconds: float
) -> Doubles:
    """The mean in each of `count` columns, of (rows, frames) values that run from a start to an end."""
    total, width = np.zeros((rows, count)), seconds / count
    for start, end, values in parts:
        first, last = int(start / width), min(int(end / width) + 1, count)
        frames = Frames((end - start) / values.shape[1], -start)
        total[:, first:last] += (
            frames.gather(values, np.arange(first, last + 1, dtype=np.float64) * width) * frames.step / width
        )
    return total


def _area(values: Doubles) -> str:
    heights = np.rint(values * _TALL).astype(int)
    return f"M0 {_TALL}" + "".join(f"V{_TALL - height}h1" for height in heights.tolist()) + f"V{_TALL}"
