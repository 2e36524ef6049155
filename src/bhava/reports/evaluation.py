"""An evaluation for the terminal, as a page, and as a spreadsheet."""

from bhava.evaluation.result import Evaluation
from bhava.reports import evaluation_tables as tables
from bhava.reports import plots
from bhava.reports.html import render
from bhava.reports.text import csv_text, one_line

_TERMINAL_ROWS = 12  # of one slice
_PLOTTED_BARS = 40
_LEAST_PLOTTED = 5  # clips behind a point; fewer only draw noise
_PAGE_CLIPS = 2_000


def print_evaluation(evaluation: Evaluation) -> None:
    console = tables.terminal()
    console.print(one_line(evaluation.model) + tables.mark(evaluation), style="bold")
    console.print(one_line(tables.scope(evaluation)))
    counts, rows, columns = tables.confusion(evaluation)
    confusion = [[name, *map(str, row)] for name, row in zip(rows, counts, strict=True)]
    tables.print_sheet(console, tables.headline(evaluation))
    tables.print_sheet(console, tables.per_label(evaluation))
    tables.print_sheet(console, tables.Sheet(["label \\ answer", *columns], confusion))
    tables.print_sheet(console, tables.coverage(evaluation))
    for column, slices in evaluation.slices.items():
        if len(slices) > _TERMINAL_ROWS:
            column = f"{column} (lowest {_TERMINAL_ROWS} of {len(slices):,})"
            slices = sorted(slices, key=lambda each: each.uar)[:_TERMINAL_ROWS]
        if len(slices) > 1:
            tables.print_sheet(console, tables.sliced(column, slices))
    if evaluation.warnings:  # last, where they stay in sight
        console.print()
        tables.print_warnings(console, evaluation.warnings)


def evaluation_html(evaluation: Evaluation) -> str:
    """One file that loads nothing."""
    return render(
        "evaluation.html",
        evaluation=evaluation,
        mark=tables.mark(evaluation),
        scope=tables.scope(evaluation),
        headline=tables.headline(evaluation),
        per_label=tables.per_label(evaluation),
        slices={name: tables.sliced(name, each) for name, each in evaluation.slices.items() if len(each) > 1},
        predictions=tables.predictions(evaluation, _PAGE_CLIPS),
        plots=_plots(evaluation),
        least_plotted=_LEAST_PLOTTED,
    )


def predictions_csv(evaluation: Evaluation) -> str:
    """A row for each clip. It is also a manifest, from the folder in which the command ran."""
    marked = {"split": "by clip"} if evaluation.split_by_clip else {}
    header = ["path", "start", "end", "speaker", "label", "predicted", "confidence"]
    rows = [
        [
            *(each.file, each.start, each.end, each.speaker, each.label),
            *(each.predicted or "no_speech", each.confidence),
            *map(each.scores.get, evaluation.labels),
            *marked.values(),
        ]
        for each in evaluation.predictions
    ]
    return csv_text([[*header, *(f"score_{label}" for label in evaluation.labels), *marked], *rows])


def _plots(evaluation: Evaluation) -> dict[str, object]:
    accuracy = plots.share_axis("Accuracy")
    bins = [
        (each.confidence, each.accuracy) for each in evaluation.reliability if each.clips >= _LEAST_PLOTTED
    ]
    curve = [
        (each.coverage, each.accuracy)
        for each in evaluation.coverage
        if each.coverage * evaluation.clips >= _LEAST_PLOTTED
    ]
    return {
        "confusion": plots.confusion_matrix(*tables.confusion(evaluation)),
        "reliability": plots.line_chart(
            {"bin": bins}, plots.share_axis("Confidence"), accuracy, diagonal=True
        ),
        "coverage": plots.line_chart({"answered": curve}, plots.share_axis("Clips answered"), accuracy),
        "slices": {
            column: plots.bar_chart(
                [plots.Bar(each.value, each.uar, each.uar_interval) for each in slices],
                plots.share_axis("UAR"),
            )
            for column, slices in evaluation.slices.items()
            if len(slices) <= _PLOTTED_BARS
        },
    }
