"""An evaluation's tables as text, shared by the terminal and the HTML report."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bhava.errors import Notice
from bhava.evaluation.result import Evaluation, Prediction, Slice
from bhava.reports.text import one_line

NO_SPEECH = "no speech"


@dataclass(frozen=True, slots=True)
class Sheet:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def terminal() -> Console:
    """Stdout, too wide to cut a table's figures short."""
    return Console(width=10_000, soft_wrap=True, markup=False, emoji=False, highlight=False)


def print_sheet(console: Console, sheet: Sheet) -> None:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for at, name in enumerate(sheet.header):
        table.add_column(Text(one_line(name)), justify="right" if at else "left")
    for row in sheet.rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    console.print("", table)


def print_warnings(console: Console, warnings: Sequence[Notice]) -> None:
    for warning in warnings:
        console.print(f"warning: {one_line(warning.message)}", style="yellow")


def mark(evaluation: Evaluation) -> str:
    return " (split by clip)" * evaluation.split_by_clip


def scope(evaluation: Evaluation) -> str:
    parts = [f"{evaluation.clips:,} clips", f"{evaluation.speakers or 'no named'} speaker(s)"]
    parts += [f"protocol {evaluation.protocol}"] * bool(evaluation.protocol)
    parts += [f"{evaluation.no_speech:,} with no speech found, counted as wrong"] * bool(evaluation.no_speech)
    return ", ".join(parts)


def headline(evaluation: Evaluation) -> Sheet:
    names = {
        "accuracy": "Accuracy (WAR)",
        "uar": "UAR (macro recall)",
        "macro_precision": "Macro precision",
        "macro_f1": "Macro F1",
    }
    rows = [
        (name, _percent(getattr(evaluation, key)), _interval(evaluation.intervals[key]))
        for key, name in names.items()
    ]
    rows += [
        ("AUC", _area(evaluation.auc), ""),
        ("Calibration error", _percent(evaluation.calibration_error), ""),
    ]
    return Sheet(("figure", f"score{mark(evaluation)}", f"95%, by {evaluation.resampled}"), rows)


def per_label(evaluation: Evaluation) -> Sheet:
    rows = [
        (
            each.label,
            f"{each.clips:,}",
            *map(_percent, (each.precision, each.recall, each.f1)),
            _area(each.auc),
        )
        for each in evaluation.per_label
    ]
    return Sheet(("label", "clips", "precision", "recall", "F1", "AUC"), rows)


def confusion(evaluation: Evaluation) -> tuple[list[list[int]], list[str], list[str]]:
    """Counts, row names and column names, without the labels that the data lacks or an empty last column."""
    columns = evaluation.labels + [NO_SPEECH] * bool(evaluation.no_speech)
    rows = {name: row for name, row in zip(evaluation.labels, evaluation.confusion, strict=True) if any(row)}
    return [row[: len(columns)] for row in rows.values()], list(rows), columns


def coverage(evaluation: Evaluation) -> Sheet:
    rows = [
        (f"{point.min_confidence:.1f}", _percent(point.coverage), _percent(point.accuracy))
        for point in evaluation.coverage
        if point.min_confidence in (0, 0.5, 0.7, 0.9)
    ]
    return Sheet(("min. confidence", "coverage", "accuracy"), rows)


def sliced(column: str, slices: Sequence[Slice]) -> Sheet:
    rows = [
        (
            each.value,
            f"{each.clips:,}",
            _percent(each.accuracy),
            _percent(each.uar),
            _interval(each.uar_interval),
        )
        for each in slices
    ]
    shown = 5 if any(each.uar_interval for each in slices) else 4
    return Sheet((column, "clips", "accuracy", "UAR", "95% of UAR")[:shown], [row[:shown] for row in rows])


def predictions(evaluation: Evaluation, most: int) -> Sheet:
    """The surest mistakes first: they are the likeliest to be wrong labels."""
    ranked = sorted(evaluation.predictions, key=lambda p: (p.predicted == p.label, -(p.confidence or 0)))
    rows = [
        (
            _clip_name(each),
            each.speaker or "",
            each.label,
            each.predicted or NO_SPEECH,
            _percent(each.confidence),
        )
        for each in ranked[:most]
    ]
    return Sheet(("clip", "speaker", "label", "answer", "confidence"), rows)


def _clip_name(prediction: Prediction) -> str:
    return prediction.file + (f" at {prediction.start:g} s" if prediction.start is not None else "")


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def _area(area: float | None) -> str:
    return "n/a" if area is None else f"{area:.3f}"


def _interval(interval: tuple[float, float] | None) -> str:
    return f"{100 * interval[0]:.1f} to {100 * interval[1]:.1f}" if interval else ""
