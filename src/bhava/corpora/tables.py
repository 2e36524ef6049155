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


def read_table(path: Path, keys: Collection[str]) -> Table:
    """The table under the first row that names one of the columns `keys`. Without such a row, it is empty."""
    if path.suffix.lower() in SPREADSHEETS:
        return _read_spreadsheet(path, keys)
    text = read_text(path).lstrip("\ufeff")
    if path.suffix.lower() in JSON_LINES:
        return _read_json_lines(path, text)
    header, rows = _below_header(_split(path, text, _delimiter(path, text, keys)), keys)
    return _table(path, header, rows)


def column_name(cell: str) -> str:
    """`Speaker ID`, `speaker-id` and `speaker_id` are one name."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", cell).lower().strip("#*: "))


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer():  # a spreadsheet holds speaker 7 as 7.0
        value = int(value)
    text = "" if value is None else str(value)
    return (text if text.isascii() else text.translate(_INVISIBLE)).strip()


def _split(path: Path, text: str, delimiter: str) -> Iterator[_Cells]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((number, list(map(_text, cells))) for number, cells in enumerate(reader, 1))
    except csv.Error as error:
        raise BhavaError(
            f"Line {reader.line_num} of {path} cannot be read: {error}. Is a quote open?"
        ) from None


def _delimiter(path: Path, text: str, keys: Collection[str]) -> str:
    """The one that gives the widest header. Counting them would be misled by titles and decimal commas."""
    return max(",;\t|", key=lambda mark: len(_below_header(_split(path, text[:100_000], mark), keys)[0]))


def _below_header(rows: Iterator[_Cells], keys: Collection[str]) -> tuple[list[str], Iterator[_Cells]]:
    """The header is the row that names a key. A title may be a key too ("Audio"), so look one row on."""
    top = list(islice(rows, _HEADER_WITHIN))
    found = [at for at, (_, cells) in enumerate(top) if any(column_name(cell) in keys for cell in cells)]
    if not found:
        return [], iter(())
    at = max(found, key=lambda at: sum(map(bool, top[at][1])))
    return list(map(column_name, top[at][1])), (row for part in (top[at + 1 :], rows) for row in part)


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
        if any("\n" in cell and cell.count("\n") > 20 for cell in cells):
            raise BhavaError(f"Row {number} of {path} opens a quote that is not closed.")
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        repeats_header = row and all(column_name(cell) == name for name, cell in row.items())
        if row and not repeats_header:
            table.rows.append((number, row))
    return table


def _read_spreadsheet(path: Path, keys: Collection[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                numbered = ((number, list(map(_text, row))) for number, row in enumerate(cells, 1))
                if (sheet := _below_header(numbered, keys))[0]:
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
