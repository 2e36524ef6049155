"""Tables as people save them: CSV, TSV, spreadsheets and JSON Lines, as rows of text."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice
from pathlib import Path

from bhava.errors import BhavaError, Notice
from bhava.files import read_text

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")

Row = tuple[int, dict[str, str]]  # the number that an editor shows, and the cells that are not empty
_Cells = tuple[int, list[str]]

_HEADER_WITHIN = 50  # rows
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


@dataclass(slots=True)
class Table:
    columns: list[str]
    rows: list[Row]
    warnings: list[Notice] = field(default_factory=list)


def read_table(path: Path, names: Collection[str]) -> Table:
    """The table under the row that holds the most of these column names. With no such row, it is empty."""
    if path.suffix.lower() in SPREADSHEETS:
        return _read_spreadsheet(path, names)
    text = read_text(path).lstrip("\ufeff")
    if path.suffix.lower() in JSON_LINES:
        return _read_json_lines(path, text)
    return _table(path, *_below_header(_closed(path, text, _delimiter(path, text, names)), names))


def column_name(cell: str) -> str:
    """`Speaker ID`, `speaker-id` and `speaker_id` are one name."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", cell).lower().strip("#*: "))


def plain_word(cell: str) -> str:
    """A label or a group without full-width letters or the full stop that was typed after it."""
    return unicodedata.normalize("NFKC", cell).rstrip(".") or cell


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer():  # a spreadsheet holds speaker 7 as 7.0
        value = int(value)
    text = "" if value is None else str(value)
    return (text if text.isascii() else text.translate(_INVISIBLE)).strip()


def _split(path: Path, text: str, delimiter: str) -> Iterator[_Cells]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, list(map(_text, cells))
    except csv.Error as error:
        raise BhavaError(f"Row {number + 1} of {path} cannot be read: {error}. Is a quote open?") from None


def _closed(path: Path, text: str, delimiter: str) -> list[_Cells]:
    """The rows, unless a quote that is never closed has swallowed the last of them."""
    *rows, (number, last) = _split(path, f"{text}\nend", delimiter)
    if last != ["end"]:
        raise BhavaError(f"Row {number} of {path} opens a quote that is not closed.")
    return rows


def _delimiter(path: Path, text: str, names: Collection[str]) -> str:
    """The one that reveals a header. Counting separators would be misled by titles and decimal commas."""

    def fit(mark: str) -> int:
        top = islice(_split(path, text[:100_000], mark), _HEADER_WITHIN)
        return max((_known(cells, names) for _, cells in top), default=0)

    return max(",;\t|", key=fit)


def _known(cells: list[str], names: Collection[str]) -> int:
    return len({column_name(cell) for cell in cells}.intersection(names))


def _below_header(rows: list[_Cells], names: Collection[str]) -> tuple[list[str], list[_Cells]]:
    """The header is the first row with the most known names: a title or a value may be one too."""
    known = [_known(cells, names) for _, cells in rows[:_HEADER_WITHIN]]
    if not any(known):
        return [], []
    at = known.index(max(known))
    return list(map(column_name, rows[at][1])), rows[at + 1 :]


def _table(path: Path, header: list[str], rows: Iterable[_Cells]) -> Table:
    columns = [name for name in header if name]
    if twice := {name for name in columns if columns.count(name) > 1}:
        raise BhavaError(f"{path} has two columns called {min(twice)!r}. Rename or remove one.")
    table = Table(columns, [])
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise BhavaError(
                f"Row {number} of {path} has more cells than the header. "
                "Put quotes around values that hold the separator, such as a decimal comma."
            )
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        repeats_header = row and all(column_name(cell) == name for name, cell in row.items())
        if row and not repeats_header:
            table.rows.append((number, row))
    return table


def _read_spreadsheet(path: Path, names: Collection[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                numbered = [(number, list(map(_text, row))) for number, row in enumerate(cells, 1)]
                if (sheet := _below_header(numbered, names))[0]:
                    sheets[name] = sheet
    except CalamineError as error:
        raise BhavaError(f"{path} is not a spreadsheet that can be read: {error}.") from None
    if not sheets:
        return Table([], [])
    first, *others = sheets
    table = _table(path, *sheets[first])
    if others:
        message = f"Only the sheet {first!r} of {path} was read, not {', '.join(map(repr, others))}."
        table.warnings.append(Notice("sheets_left_out", message))
    return table


def _read_json_lines(path: Path, text: str) -> Table:
    """Objects one after another, or in one list."""
    rows, decoder, gap = [], json.JSONDecoder(), re.compile(r"[\s,\[\]\ufeff]*")
    at, line = 0, 1
    while (start := gap.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            record, at = decoder.raw_decode(text, start)
            cells = {column_name(name): _text(value) for name, value in record.items()}
        except (ValueError, AttributeError, RecursionError):
            raise BhavaError(f"Line {line} of {path} is not a JSON object.") from None
        rows.append((line, {name: cell for name, cell in cells.items() if cell}))
        line += text.count("\n", start, at)
    return Table(
        list(dict.fromkeys(name for _, row in rows for name in row)), [row for row in rows if row[1]]
    )
