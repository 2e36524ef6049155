"""An explanation as a drawing, and as a report in one file that works offline."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bhava.errors import BhavaError
from bhava.files import write_whole
from bhava.inference.description import WORDINGS, comparison
from bhava.inference.explain import Explanation
from bhava.inference.result import Result, Segment
from bhava.reports.colours import palette
from bhava.reports.explanation_lanes import heat, lanes
from bhava.reports.explanation_sound import audio_url, overview
from bhava.reports.explanation_summary import level_weights, share, strongest, strongest_maps
from bhava.reports.html import render
from bhava.reports.label_files import who
from bhava.reports.text import clock, one_line

WIDTH = 1000  # pixels, until a page stretches the drawing
_ROWS = 8  # of speakers or channels; further ones share them
_TICK_ROOM, _LETTER = 64, 7  # pixels
_TICK_STEPS = (3600, 1800, 600, 300, 60, 30, 10, 5, 1, 0.5, 0.1)  # each divides the one before
_MAX_TICKS = 800
_WORDS = {"clock": clock, "one_line": one_line, "who": who}


@dataclass(frozen=True, slots=True)
class _Caption:
    """A text that shows while the drawing is from `least` to under `most` pixels wide."""

    text: str
    least: int
    most: int | None = None


def explanation_svg(explanation: Explanation) -> str:
    """The drawing. It needs no stylesheet, and lays itself out anew at any width that a page gives it."""
    result = explanation.result
    seconds, colours = max(result.duration or 0, 0.001), palette(result.scores)
    speakers = list(dict.fromkeys(map(who, result.segments)))
    drawing = render(
        "explanation.svg",
        result=result,
        name=_name(result),
        width=WIDTH,
        seconds=seconds,
        colours=colours,
        lanes=lanes(explanation, overview(explanation.sound), colours, seconds),
        rows={speaker: index % _ROWS for index, speaker in enumerate(speakers)},
        ticks=list(_ticks(seconds)),
        captions=lambda segment: _captions(segment, seconds),
        **_WORDS,
    )
    return drawing.replace("\ufffe", "").replace("\uffff", "")  # a file name may hold them, and XML may not


def explanation_html(explanation: Explanation) -> str:
    result = explanation.result
    mapped = strongest_maps(explanation)
    return render(
        "explanation.html",
        explanation=explanation,
        result=result,
        name=_name(result),
        colours=palette(result.scores),
        drawing=explanation_svg(explanation),
        audio=audio_url(explanation.sound) if explanation.sound.length else None,
        strongest={way: strongest(explanation, sign) for way, sign in (("for", 1), ("against", -1))},
        maps=[(one, [heat(head / (head.max() or 1)) for head in maps]) for one, maps in mapped],
        levels=level_weights(explanation),
        wordings=WORDINGS,
        comparison=comparison,
        share=share,
        **_WORDS,
    )


def explanation_json(explanation: Explanation) -> str:
    return json.dumps(explanation.to_dict(), ensure_ascii=False, allow_nan=False) + "\n"


def writer(path: Path) -> Callable[[Explanation], str]:
    """What makes the kind of file that `path` names."""
    kinds = {
        ".html": explanation_html,
        ".htm": explanation_html,
        ".svg": explanation_svg,
        ".json": explanation_json,
    }
    if path.suffix.lower() not in kinds:
        raise BhavaError(f"An explanation is saved as .html, .svg or .json, and {path} is none of them.")
    return kinds[path.suffix.lower()]


def save_explanation(explanation: Explanation, path: Path) -> None:
    write_whole(path, writer(path)(explanation))


def _name(result: Result) -> str:
    """Without its folders, which a report that is passed on should not give away."""
    return "audio" if result.file in (None, "-") else one_line(Path(result.file or "").name)


def _captions(segment: Segment, seconds: float) -> list[_Caption]:
    """The most that fits into a segment's block, at each width of the drawing."""
    label = one_line(segment.label)
    short, long = label, ": ".join(filter(None, [who(segment), f"{label} {segment.confidence:.0%}"]))
    fits = [
        round((len(text) * _LETTER + 10) * seconds / (segment.end - segment.start)) for text in (short, long)
    ]
    return [_Caption(short, *fits), _Caption(long, fits[1])]


def _ticks(seconds: float) -> Iterator[tuple[float, _Caption]]:
    """Each tick once, with the width from which it has room."""
    seen = set()
    for step in (step for step in _TICK_STEPS if seconds / step <= _MAX_TICKS):
        for at in (round(index * step, 1) for index in range(math.ceil(seconds / step))):
            if at not in seen:
                seen.add(at)
                text = clock(at).removesuffix(".0")
                yield at, _Caption(text, round(_TICK_ROOM * seconds / min(step, seconds - at)) if at else 0)
