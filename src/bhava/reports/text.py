"""Keeping users' text as text in terminals and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """Control characters shown as escapes, so that a file name cannot drive a terminal or break a line."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no cell starts a spreadsheet formula."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text != "-" and text.lstrip().startswith(("=", "+", "-", "@")) else text


def clock(seconds: float, *, places: int = 1, hours: bool = False) -> str:
    """`m:ss.s`, or `hh:mm:ss.s` when asked for or needed."""
    minutes, rest = divmod(round(seconds, places), 60)
    tail = f"{rest:0{places + 3}.{places}f}"
    whole_hours, minutes = divmod(int(minutes), 60)
    return f"{whole_hours:02}:{minutes:02}:{tail}" if hours or whole_hours else f"{minutes}:{tail}"
