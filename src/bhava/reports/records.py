"""Results as JSON Lines and CSV."""

import json
from collections.abc import Sequence

from bhava.inference.result import Result
from bhava.reports.text import csv_text

_FILE_COLUMNS = ("file", "status", "duration", "file_label", "file_confidence")
_SEGMENT_COLUMNS = ("start", "end", "channel", "speaker", "label", "confidence")


def jsonl(result: Result) -> str:
    return json.dumps(result.to_dict(), ensure_ascii=False, allow_nan=False) + "\n"


def csv_header(labels: Sequence[str]) -> str:
    scores = [f"score_{label}" for label in labels]
    return csv_text([[*_FILE_COLUMNS, *_SEGMENT_COLUMNS, *scores, "model", "warnings", "error"]])


def csv_rows(result: Result, labels: Sequence[str]) -> str:
    """A row for each segment, or one row for a file that has none."""
    head = [result.file, result.status, result.duration, result.label, result.confidence]
    tail = [result.model, " ".join(warning.message for warning in result.warnings), result.error]
    middles: list[Sequence[object]] = [
        [
            *(getattr(segment, column) for column in _SEGMENT_COLUMNS),
            *(segment.scores[name] for name in labels),
        ]
        for segment in result.segments
    ]
    nothing = [None] * (len(_SEGMENT_COLUMNS) + len(labels))
    return csv_text([*head, *middle, *tail] for middle in middles or [nothing])
