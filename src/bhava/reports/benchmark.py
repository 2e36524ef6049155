"""A benchmark as one page of HTML, as CSV and as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
from markupsafe import Markup

from bhava.errors import Notice
from bhava.evaluation import metrics
from bhava.evaluation.runs import FORMAT, Standing
from bhava.evaluation.significance import FEWEST_PAIRS
from bhava.reports import benchmark_tables as tables
from bhava.reports import plots
from bhava.reports.evaluation_tables import NO_SPEECH, Sheet
from bhava.reports.html import render
from bhava.reports.text import csv_text

SCORES_NOTE = (
    "Scores are percentages over all of a row's test answers, from the exported model. Brackets hold the 95% "
    "interval from resampling speakers, or clips where one speaker was tested. Times are of one core, from "
    "samples to scores."
)


@dataclass(frozen=True, slots=True)
class Card:
    """A part of a page. One with neither rows nor plots is left out."""

    title: str
    sheet: Sheet = field(default_factory=lambda: Sheet([], []))
    note: str = ""
    plots: dict[str, Markup] = field(default_factory=dict)  # by caption
    minor: bool = False  # too detailed for a summary


def page(title: str, scope: str, warnings: Iterable[str], cards: Iterable[Card]) -> str:
    shown = [card for card in cards if card.sheet.rows or card.plots]
    return render("benchmark.html", title=title, scope=scope, warnings=warnings, cards=shown)


def benchmark_html(ranked: Sequence[Standing], title: str, warnings: Iterable[str]) -> str:
    done = [one for one in ranked if one.runs]
    speeds = {
        one.name: (time, one.scores["uar"])
        for one in done
        if (time := one.mean(lambda run: run.milliseconds))
    }
    charts = {"UAR, with its interval": bars(done, "uar")} if done else {}
    if speeds:
        time_axis = plots.Axis("ms a clip", log=True)
        charts["Accuracy against speed"] = plots.scatter(speeds, time_axis, plots.share_axis("UAR"))
    ranking = Card("Ranking", tables.scores(ranked, list(tables.FIGURES)), SCORES_NOTE, charts)
    return page(title, hardware(done), warnings, [ranking, *details(done), *map(portrait, done)])


def benchmark_json(ranked: Sequence[Standing], warnings: Sequence[Notice]) -> bytes:
    done = [one for one in ranked if one.runs]
    ranking = [{"name": one.name, **one.scores, "intervals": one.intervals, "runs": one.runs} for one in done]
    record = {"format": FORMAT, "ranking": ranking, "tests": tables.comparisons(done), "warnings": warnings}
    return msgspec.json.encode(record) + b"\n"


def runs_csv(standings: Iterable[Standing]) -> str:
    """A row for each run."""
    fields = "data", "protocol", "fold", "seed", "epochs", "epoch_cap", "auc", "parameters", "milliseconds"
    rows: list[list[object]] = [["recipe", *tables.FIGURES, *fields]]
    for run in (run for one in standings for run in one.runs):
        figures = metrics.overall(metrics.tally(run.truth, run.answers)[0])
        scores = [round(float(figures[name]), 4) for name in tables.FIGURES]
        rows.append([run.name, *scores, *(getattr(run, name) for name in fields)])
    return csv_text(rows)


def details(done: Sequence[Standing], where: str = "") -> list[Card]:
    """What is said of several systems together, after their scores."""
    return [
        Card(
            f"Paired t-tests{where}",
            tables.tests(done),
            f"Of UAR, paired by test set, with seeds averaged; none below {FEWEST_PAIRS} pairs. Folds share "
            "training clips, so p is on the low side.",
            minor=True,
        ),
        Card(f"Recall of each label{where}", tables.recalls(done), minor=True),
        Card(
            f"Most confused pairs{where}",
            tables.confused(done),
            "The share of the two labels' clips that were taken for each other.",
            minor=True,
        ),
        Card(
            f"Accuracy under noise{where}",
            tables.robustness(done),
            "White noise at each signal-to-noise ratio, on a sample of each fold's test clips.",
            minor=True,
        ),
        Card(
            f"Faithfulness of explanations{where}",
            tables.faithfulness(done),
            "A fall is the probability that the answer loses when the top fifth of the speech, or a random "
            "fifth, is cut out. Entropy is 1 for even attention and 0 for a single frame.",
        ),
        Card(
            f"Generated clips{where}",
            tables.generated(done),
            "The share whose label a linear classifier of real clips finds; then the least distance to a "
            "real clip, and the mean distance to the nearest generated one. 1 is as far as real clips lie "
            "from their nearest neighbours, and 0 a copy.",
        ),
    ]


def portrait(one: Standing, where: str = "") -> Card:
    """One system's confusion matrix, and its first run's curves and attention."""
    first, counts = one.runs[0], one.confusion
    columns = first.labels + [NO_SPEECH] * bool(counts[:, -1].any())
    drawn = {
        "Confusion matrix": plots.confusion_matrix(counts[:, : len(columns)].tolist(), first.labels, columns)
    }
    for figure in ("loss", "accuracy"):
        parts = {"training": figure, "validation": f"validation_{figure}"}
        lines = {
            part: list(enumerate(first.history[key], 1))
            for part, key in parts.items()
            if key in first.history
        }
        if lines:
            axis = plots.Axis(figure) if figure == "loss" else plots.share_axis(figure)
            caption = f"{' and '.join(lines).capitalize()} {figure}, first run"
            drawn[caption] = plots.line_chart(lines, plots.Axis("epoch"), axis)
    if first.probes and first.probes.attention:
        times = (
            np.arange(max(map(len, first.probes.attention.values()))) * first.probes.attention_step
        ).tolist()
        profiles = {
            name: list(zip(times, values, strict=True)) for name, values in first.probes.attention.items()
        }
        drawn["Attention over time, first run"] = plots.line_chart(
            profiles, plots.Axis("seconds"), plots.Axis("times even attention")
        )
    return Card(one.name + where, plots=drawn)


def bars(done: Sequence[Standing], figure: str, marks: dict[str, float] | None = None) -> Markup:
    rows = [
        plots.Bar(one.name, one.scores[figure], one.intervals[figure], mark=(marks or {}).get(one.name))
        for one in done
    ]
    return plots.bar_chart(rows, plots.share_axis(tables.FIGURES[figure]))


def hardware(standings: Iterable[Standing]) -> str:
    runs = [run for one in standings for run in one.runs]
    trained, timed = (
        " or ".join(sorted({getattr(run, key) for run in runs})) for key in ("trained_on", "timed_on")
    )
    return f"Trained on {trained}. Timed on {timed}." if runs else ""
