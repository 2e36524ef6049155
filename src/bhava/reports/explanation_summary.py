"""The few things in an explanation that a reader should see first, and their form for the terminal."""

import io
from collections import defaultdict

import numpy as np
from rich.console import Console
from rich.text import Text

from bhava.audio.samples import Floats
from bhava.inference.attention import Attention
from bhava.inference.explain import Explanation, Step
from bhava.reports.colours import palette
from bhava.reports.label_files import who
from bhava.reports.text import clock, one_line

_MOMENT = 5  # steps, or a second at most


def strongest(explanation: Explanation, sign: int, count: int = 3) -> list[Step]:
    """The moments with the most evidence one way. A `weight` is a share of all the evidence that way."""
    steps = explanation.evidence
    weights = [max(sign * step.weight, 0) for step in steps]
    total, moments = sum(weights), []
    for _ in range(count):
        runs = [_run(steps, weights, start) for start, weight in enumerate(weights) if weight]
        if not runs:
            break
        best = runs[int(np.argmax([sum(weights[run]) for run in runs]))]
        moments.append(Step(steps[best][0].start, steps[best][-1].end, sum(weights[best]) / total))
        weights[best] = [0] * len(weights[best])
    return moments


def share(moment: Step) -> str:
    return f"{moment.weight:.0%}" if moment.weight >= 0.01 else "<1%"


def _run(steps: list[Step], weights: list[float], start: int) -> slice:
    end = start + 1
    while end < min(start + _MOMENT, len(steps)) and weights[end] and steps[end].start == steps[end - 1].end:
        end += 1
    return slice(start, end)


def strongest_maps(explanation: Explanation) -> list[tuple[Attention, Floats]]:
    """The self-attention of the segment that adds most to the explained label's score."""
    segments, label = explanation.result.segments, explanation.label or ""
    best = max(segments, key=lambda one: one.scores[label] * (one.end - one.start), default=None)
    return [
        (one, one.maps)
        for one in explanation.attention
        if best and one.maps is not None and (one.start, one.end) == (best.start, best.end)
    ]


def level_weights(explanation: Explanation) -> dict[str, list[float]]:
    """The attention that does not run over time, averaged over the segments."""
    vectors = defaultdict(list)
    for attention in explanation.attention:
        if attention.kind == "vector":
            vectors[attention.name, attention.weights.size].append(attention.weights[0])
    return {name: np.mean(rows, axis=0).tolist() for (name, _), rows in vectors.items()}


def summary(explanation: Explanation, *, colour: bool = False) -> str:
    result = explanation.result
    title = Text.assemble((one_line(result.file or "audio"), "bold"), "  ")
    length = clock(result.duration or 0)
    if result.label is None:
        lines = [title.append(f"no speech in {length}", "dim")]
    else:
        title.append(one_line(result.label), f"bold {palette(result.scores)[result.label]}")
        title.append(f" {result.confidence:.0%}").append(f"  {length}", "dim")
        lines = [title, *_evidence(explanation), *_attention(explanation), *_voice(explanation)]
    lines += [Text(f"  warning: {one_line(warning.message)}", "yellow") for warning in result.warnings]
    out = io.StringIO()
    Console(file=out, force_terminal=colour, no_color=not colour, width=10_000).print(Text("\n").join(lines))
    return out.getvalue()


def _evidence(explanation: Explanation) -> list[Text]:
    label = explanation.label or ""
    score = explanation.result.scores[label]
    lines = [_heading(f"Evidence for {one_line(label)} ({score:.0%})", "strongest moments, with their share")]
    for way, sign in ("for", 1), ("against", -1):
        moments = [f"{_span(moment)} ({share(moment)})" for moment in strongest(explanation, sign)]
        lines.append(Text(f"  {way:8}{', '.join(moments) or 'none'}"))
    return lines


def _attention(explanation: Explanation) -> list[Text]:
    evenness = defaultdict(list)
    for attention in explanation.attention:
        if attention.entropy is not None:
            evenness[attention.name].append(attention.entropy)
    lines = [f"{name}: evenness {np.mean(values):.2f} of 1" for name, values in evenness.items()]
    for name, weights in level_weights(explanation).items():
        lines.append(f"{name}: {', '.join(f'{weight:.2f}' for weight in weights)}")
    heading = _heading("Attention", "where the model looks, which is not evidence")
    return [heading, *(Text(f"  {one_line(line)}") for line in lines)] if lines else []


def _voice(explanation: Explanation) -> list[Text]:
    lines = []
    for voice in explanation.voice:
        whose = who(voice)  # type: ignore[arg-type]  # it has a speaker and a channel, as a segment does
        title = f"The voice of {whose}" if whose else "The voice"
        lines.append(_heading(title, f"measured against {voice.compared_with}; not the model's reasons"))
        lines += [
            Text(f"  {one.text}", "" if one.verdict == "within" else "bold") for one in voice.observations
        ]
        if not voice.observations:
            lines.append(Text("  Too little voiced speech to measure."))
    return lines


def _heading(title: str, note: str) -> Text:
    return Text.assemble("\n", (title, "bold"), (f"  {note}", "dim"))


def _span(moment: Step) -> str:
    return f"{clock(moment.start)} to {clock(moment.end)}"
