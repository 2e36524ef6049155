"""Tables of systems' standings, as text for HTML, Markdown and the terminal."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from bhava.evaluation.metrics import per_label
from bhava.evaluation.runs import Run, Standing
from bhava.evaluation.significance import Comparison, compare
from bhava.reports.evaluation_tables import Sheet

FIGURES = {"uar": "UAR", "accuracy": "Accuracy", "macro_precision": "Precision", "macro_f1": "Macro-F1"}
NOT_RUN, BLANK = "not run", "-"
_FAITHFULNESS = {
    "Fall: evidence": "evidence_fall",
    "Fall: attention": "attention_fall",
    "Fall: random": "random_fall",
    "Attention's entropy": "attention_entropy",
    "Of each head and query": "attention_row_entropy",
    "Attention on speech": "attention_on_speech",
}
_GENERATED = {
    "Label recognised": "generated_accuracy",
    "Closest to a real clip": "generated_closest",
    "Variety": "generated_variety",
}


def scores(
    standings: Sequence[Standing],
    figures: Sequence[str],
    paper: Mapping[str, Mapping[str, float]] | None = None,
) -> Sheet:
    """The first figure has its interval. A published figure stands beside ours."""
    paper = paper or {}
    columns: dict[str, Callable[[Standing], str]] = {
        "Validation accuracy": lambda one: percent(one.mean(lambda run: run.validation_accuracy)),
        "AUC": lambda one: number(one.mean(lambda run: run.auc), ".3f"),
        "Parameters": lambda one: number(one.mean(lambda run: run.parameters), ",.0f"),
        "ms a clip": lambda one: number(one.mean(lambda run: run.milliseconds), ",.1f"),
        "Epochs": epochs,
        "Runs": extent,
    }

    def row(one: Standing) -> list[str]:
        cells = [one.name]
        for at, figure in enumerate(figures):
            ours = percent(one.scores[figure]) if one.runs else BLANK if at else NOT_RUN
            if one.runs and not at:
                ours += " ({} to {})".format(*map(percent, one.intervals[figure]))
            cells += [ours, number(paper.get(one.name, {}).get(figure), "g")]
        return cells + [cell(one) if one.runs else BLANK for cell in columns.values()]

    header = ["Recipe", *(title for figure in figures for title in (FIGURES[figure], "Paper")), *columns]
    return without_blank_columns(header, [row(one) for one in standings])


def epochs(standing: Standing) -> str:
    counts = sorted({run.epochs for run in standing.runs})
    span = str(counts[0] or BLANK) + f" to {counts[-1]}" * (len(counts) > 1)
    caps = sorted({run.epoch_cap for run in standing.runs if run.epoch_cap})
    return f"{span}, capped at {' or '.join(map(str, caps))}" if caps else span


def extent(standing: Standing) -> str:
    runs = standing.runs
    folds, seeds = len({run.fold for run in runs}), len({run.seed for run in runs})
    text = f"{folds} of {runs[0].folds} folds, " * (runs[0].folds > 1) + f"{seeds} seed{'s' * (seeds > 1)}"
    return text if len(runs) == folds * seeds else f"{text}, {len(runs)} runs"


def comparisons(standings: Iterable[Standing]) -> list[Comparison]:
    return compare({one.name: one.by_test_set() for one in standings})


def tests(standings: Iterable[Standing]) -> Sheet:
    rows = [
        [f"{one.first} less {one.second}", f"{100 * one.difference:+.1f}", str(one.pairs)]
        + [f"{value:.3f}" if value >= 0.001 else "under 0.001" for value in (one.p, one.p_holm)]
        for one in comparisons(standings)
    ]
    return Sheet(["Comparison", "UAR points", "Pairs", "p", "p after Holm"], rows)


def confused(standings: Sequence[Standing]) -> Sheet:
    rows = []
    for one in standings:
        pairs = [f"{first} and {second} ({share:.0%})" for first, second, share in one.confused(3)]
        rows.append([one.name, *pairs, *[BLANK] * (3 - len(pairs))])
    return without_blank_columns(["Recipe", "Most confused", "Second", "Third"], rows)


def recalls(standings: Sequence[Standing]) -> Sheet:
    labels = [label for one in standings[:1] for label in one.runs[0].labels]
    rows = []
    for one in standings:
        known = {at: percent(recall) for at, recall in enumerate(per_label(one.tally)[1]) if one.tally[1, at]}
        rows.append([one.name, *(known.get(at, BLANK) for at in range(len(labels)))])
    return Sheet(["Recipe", *labels], rows)


def noise(standing: Standing) -> dict[str, float]:
    probes = [run.probes for run in standing.runs if run.probes]
    names = probes[0].noise if probes else {}
    return {name: sum(one.noise[name] for one in probes) / len(probes) for name in names}


def robustness(standings: Sequence[Standing]) -> Sheet:
    known = {one.name: levels for one in standings if (levels := noise(one))}
    rows = [[name, *map(percent, levels.values())] for name, levels in known.items()]
    return Sheet(["Recipe", *next(iter(known.values()), ())], rows)


def faithfulness(standings: Sequence[Standing]) -> Sheet:
    return _means(
        standings,
        _FAITHFULNESS,
        lambda run, name: getattr(run.probes.faithfulness, name) if run.probes else None,
    )


def generated(standings: Sequence[Standing]) -> Sheet:
    return _means(standings, _GENERATED, lambda run, name: run.figures.get(name))


def percent(share: float | None) -> str:
    return BLANK if share is None else f"{100 * share:.1f}"


def number(value: float | None, form: str) -> str:
    return BLANK if value is None else format(value, form)


def without_blank_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Sheet:
    kept = [at for at in range(len(header)) if any(row[at] != BLANK for row in rows)]
    return Sheet([header[at] for at in kept], [[row[at] for at in kept] for row in rows])


def _means(
    standings: Sequence[Standing], columns: Mapping[str, str], find: Callable[[Run, str], float | None]
) -> Sheet:
    def cell(one: Standing, name: str) -> str:
        return number(one.mean(lambda run: find(run, name)), ".3f")

    rows = [[one.name, *(cell(one, name) for name in columns.values())] for one in standings]
    return without_blank_columns(["Recipe", *columns], [row for row in rows if set(row[1:]) != {BLANK}])
