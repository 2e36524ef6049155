"""A result as a table for the terminal."""

import io

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bhava.inference.result import Result, Segment, Summary
from bhava.reports.colours import palette
from bhava.reports.label_files import who
from bhava.reports.text import clock, one_line

_BAR = 10


def table(result: Result, *, colour: bool = False) -> str:
    out = io.StringIO()
    Console(file=out, force_terminal=colour, no_color=not colour, width=10_000).print(timeline(result))
    return "".join(line.rstrip() + "\n" for line in out.getvalue().splitlines())


def timeline(result: Result) -> RenderableType:
    colours = palette(result.scores)
    title = Text.assemble((one_line(result.file or "audio"), "bold"), "  ")
    parts: list[RenderableType] = [title]
    if result.status == "error":
        title.append(f"error: {one_line(result.error or '')}", "red")
    elif result.status == "no_speech":
        title.append(f"no speech in {clock(result.duration or 0)}", "dim")
    else:
        title.append(_verdict(result, colours)).append(f"  {clock(result.duration or 0)}", "dim")
        parts.append(Padding.indent(_segments(result.segments, colours), 2))
    if len(result.shares) > 1:
        parts.append(Text.assemble(("  speaking time: ", "dim"), _shares(result.shares, colours)))
    groups = result.speakers | {f"channel {name}": summary for name, summary in result.channels.items()}
    for name, summary in groups.items():
        detail = Text.assemble(f" over {summary.speech:.1f} s (", _shares(summary.shares, colours), ")")
        parts.append(Text.assemble(f"  {one_line(name)}: ", _verdict(summary, colours), detail))
    parts += [Text(f"  warning: {one_line(warning.message)}", "yellow") for warning in result.warnings]
    return Group(*parts, "")


def _segments(segments: list[Segment], colours: dict[str, str]) -> Table:
    named = any(map(who, segments))
    rows = Table(
        "start", "end", *["who"] * named, "expresses", "confidence", "next", box=None, header_style="dim"
    )
    rows.pad_edge = False
    for segment in segments:
        filled = round(segment.confidence * _BAR)
        bar = Text.assemble(("█" * filled, colours[segment.label]), ("·" * (_BAR - filled), "dim"))
        runner_up = max(
            (name for name in segment.scores if name != segment.label), key=segment.scores.__getitem__
        )
        rows.add_row(
            clock(segment.start),
            clock(segment.end),
            *[Text(who(segment))] * named,
            _label(segment.label, colours),
            Text.assemble(bar, f" {segment.confidence:4.0%}"),
            Text(f"{one_line(runner_up)} {segment.scores[runner_up]:.0%}", "dim"),
        )
    return rows


def _verdict(summary: Result | Summary, colours: dict[str, str]) -> Text:
    return Text.assemble(_label(summary.label or "", colours), f" {summary.confidence:.0%}")


def _shares(shares: dict[str, float], colours: dict[str, str]) -> Text:
    return Text(", ").join(
        Text.assemble(_label(name, colours), f" {share:.0%}") for name, share in shares.items()
    )


def _label(label: str, colours: dict[str, str]) -> Text:
    return Text(one_line(label), f"bold {colours[label]}")
