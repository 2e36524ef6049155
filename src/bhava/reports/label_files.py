"""One recording's timeline for other programs: WebVTT, Praat's TextGrid and Audacity's labels."""

import html
from collections import defaultdict

from bhava.inference.result import Result, Segment
from bhava.reports.text import clock, one_line


def who(segment: Segment) -> str:
    """The speaker and channel, where there are any."""
    channel = None if segment.channel is None else f"channel {segment.channel}"
    return one_line(", ".join(filter(None, [segment.speaker, channel])))


def vtt(result: Result) -> str:
    cues = ["WEBVTT\n"]
    for segment in result.segments:
        times = " --> ".join(clock(at, places=3, hours=True) for at in (segment.start, segment.end))
        voice = f"<v {html.escape(who(segment), quote=False)}>" if who(segment) else ""
        cues.append(f"{times}\n{voice}{html.escape(_caption(segment), quote=False)}\n")
    return "\n".join(cues)


def audacity(result: Result) -> str:
    lines = []
    for segment in result.segments:
        text = ": ".join(filter(None, [who(segment), _caption(segment)]))
        lines.append(f"{segment.start:.3f}\t{segment.end:.3f}\t{text}\n")
    return "".join(lines)


def textgrid(result: Result) -> str:
    """An interval tier for each speaker or channel, since intervals on one tier cannot overlap."""
    tiers = defaultdict(list)
    for segment in result.segments:
        tiers[who(segment) or "emotion"].append(segment)
    end = max([result.duration or 0, 0.001, *(segment.end for segment in result.segments)])
    span = ["xmin = 0", f"xmax = {end}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span, "tiers? <exists>"]
    lines += [f"size = {len(tiers) or 1}", "item []:"]
    for number, (name, segments) in enumerate(tiers.items() or [("emotion", [])], 1):
        intervals = _intervals(segments, end)
        tier = [
            'class = "IntervalTier"',
            f"name = {_quoted(name)}",
            *span,
            f"intervals: size = {len(intervals)}",
        ]
        for index, (start, stop, text) in enumerate(intervals, 1):
            tier += [
                f"intervals [{index}]:",
                f"    xmin = {start}",
                f"    xmax = {stop}",
                f"    text = {_quoted(text)}",
            ]
        lines += [f"    item [{number}]:", *(f"        {line}" for line in tier)]
    return "\n".join(lines) + "\n"


def _intervals(segments: list[Segment], end: float) -> list[tuple[float, float, str]]:
    """Praat wants the whole time covered, so the gaps become empty intervals."""
    intervals, at = [], 0.0
    for segment in segments:
        start = max(segment.start, at)
        intervals += [(at, start, ""), (start, segment.end, segment.label)]
        at = segment.end
    return [interval for interval in [*intervals, (at, end, "")] if interval[1] > interval[0]]


def _caption(segment: Segment) -> str:
    return f"{one_line(segment.label)} ({segment.confidence:.0%})"


def _quoted(text: str) -> str:
    return '"' + one_line(text).replace('"', '""') + '"'
