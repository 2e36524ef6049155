"""The output formats of a prediction, by name."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bhava.inference.result import Result


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"
    VTT = "vtt"
    TEXTGRID = "textgrid"
    AUDACITY = "audacity"

    @property
    def suffix(self) -> str:
        return {"table": ".txt", "textgrid": ".TextGrid", "audacity": ".txt"}.get(self, f".{self}")

    @property
    def one_recording(self) -> bool:
        """Whether a file of this format can hold only one recording's timeline."""
        return self in (Format.VTT, Format.TEXTGRID, Format.AUDACITY)

    def header(self, labels: Sequence[str]) -> str:
        from bhava.reports.records import csv_header

        return csv_header(labels) if self is Format.CSV else ""

    def render(self, result: "Result", labels: Sequence[str], *, colour: bool = False) -> str:
        # Imported here because the command line needs the names above before it needs NumPy.
        from bhava.reports import label_files, records

        match self:
            case Format.TABLE:
                from bhava.reports.table import table

                return table(result, colour=colour)
            case Format.JSONL:
                return records.jsonl(result)
            case Format.CSV:
                return records.csv_rows(result, labels)
            case Format.VTT:
                return label_files.vtt(result)
            case Format.TEXTGRID:
                return label_files.textgrid(result)
            case Format.AUDACITY:
                return label_files.audacity(result)
