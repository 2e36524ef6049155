"""A result as a table for the terminal. Laid out here: Rich's tables take as long as scoring a clip."""

from collections.abc import Callable
from functools import cache

from rich.cells import cell_len

from bhava.inference.result import Result, Segment, Summary
from bhava.reports.colours import palette
from bhava.reports.label_files import who
from bhava.reports.text import clock, one_line

_BAR = 10
_Run = tuple[str, str]  # text, and its Rich style
_Text = list[_Run]


def table(result: Result, *, colour: bool = False) -> str:
    paint = _painter() if colour else lambda text, _: text
    lines = ("".join(paint(one_line(text), style) for text, style in line) for line in _lines(result))
    return "".join(line.rstrip() + "\n" for line in lines) + "\n"


def _lines(result: Result) -> list[_Text]:
    colours = palette(result.scores)
    name = [(result.file or "audio", "bold"), ("  ", "")]
    length = clock(result.duration or 0)
    if result.status == "error":
        lines = [[*name, (f"error: {result.error}", "red")]]
    elif result.status == "no_speech":
        lines = [[*name, (f"no speech in {length}", "dim")]]
    else:
        lines = [[*name, *_verdict(result, colours), (f"  {length}", "dim")]]
        lines += _aligned(_rows(result.segments, colours))
    if len(result.shares) > 1:
        lines.append([("  speaking time: ", "dim"), *_shares(result.shares, colours)])
    channels = [(f"channel {number}", summary) for number, summary in result.channels.items()]
    for group, summary in [*result.speakers.items(), *channels]:
        detail = [(f" over {summary.speech:.1f} s (", ""), *_shares(summary.shares, colours), (")", "")]
        lines.append([(f"  {group}: ", ""), *_verdict(summary, colours), *detail])
    return lines + [[(f"  warning: {warning.message}", "yellow")] for warning in result.warnings]


def _rows(segments: list[Segment], colours: dict[str, str]) -> list[list[_Text]]:
    named = any(map(who, segments))
    titles = ["start", "end", *["who"] * named, "expresses", "confidence", "next"]
    rows = [[[(title, "dim")] for title in titles]]
    for segment in segments:
        filled = round(segment.confidence * _BAR)
        bar = [("█" * filled, colours[segment.label]), ("·" * (_BAR - filled), "dim")]
        score, runner_up = max(
            (value, name) for name, value in segment.scores.items() if name != segment.label
        )
        place = [clock(segment.start), clock(segment.end), *[who(segment)] * named]
        rows.append(
            [
                *([(text, "")] for text in place),
                [_label(segment.label, colours)],
                [*bar, (f" {segment.confidence:4.0%}", "")],
                [(f"{runner_up} {score:.0%}", "dim")],
            ]
        )
    return rows


def _aligned(rows: list[list[_Text]]) -> list[_Text]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = [("  ", "")]
        for cell, width in zip(row, widths, strict=True):
            line += [*cell, (" " * (width - _width(cell) + 2), "")]
        lines.append(line)
    return lines


def _width(cell: _Text) -> int:
    return sum(cell_len(one_line(text)) for text, _ in cell)


def _verdict(summary: Result | Summary, colours: dict[str, str]) -> _Text:
    return [_label(summary.label or "", colours), (f" {summary.confidence:.0%}", "")]


def _shares(shares: dict[str, float], colours: dict[str, str]) -> _Text:
    parts = [[(", ", ""), _label(name, colours), (f" {share:.0%}", "")] for name, share in shares.items()]
    return [run for part in parts for run in part][1:]


def _label(label: str, colours: dict[str, str]) -> _Run:
    return label, f"bold {colours[label]}"


@cache
def _painter() -> Callable[[str, str], str]:
    """Uses as many colours as the terminal has, and none under NO_COLOR."""
    from rich.console import COLOR_SYSTEMS, Console
    from rich.style import Style

    console = Console(force_terminal=True)
    system = None if console.no_color else COLOR_SYSTEMS.get(console.color_system or "")
    return lambda text, style: Style.parse(style).render(text, color_system=system)
