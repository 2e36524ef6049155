"""Several recipes on the same splits of one dataset."""

from collections.abc import Sequence
from pathlib import Path

from bhava.corpora.splits import check_protocol
from bhava.errors import BhavaError, Notice
from bhava.evaluation.runs import Standing, read_run
from bhava.experiments.grid import Data, plan, run_folder, run_trials
from bhava.files import check_writable, write_whole
from bhava.reports.benchmark import benchmark_html, benchmark_json, runs_csv
from bhava.training.recipe import Recipe
from bhava.training.run import training_data

CSV_FILE, JSON_FILE, REPORT_FILE = "benchmark.csv", "benchmark.json", "benchmark.html"
FAILED = "run_failed"


def benchmark(
    paths: Sequence[Path],
    recipes: Sequence[Recipe],
    output: Path,
    *,
    protocol: str = "speaker-folds",
    seeds: int = 1,
    epochs: int | None = None,
    folds: int | None = None,
    ray: str | None = None,
) -> tuple[list[Standing], list[Notice]]:
    """The recipes by UAR, best first, and the warnings, among which each failed run has the code `FAILED`."""
    _check(recipes, output)
    check_protocol(protocol)
    data = Data.of(paths, training_data(paths, recipes[0]))
    trials = {
        recipe.name: plan(
            data, recipe, protocol, output, seeds=seeds, epochs=epochs, folds=folds, probes=True
        )
        for recipe in recipes
    }
    failures = run_trials([trial for own in trials.values() for trial in own], ray)
    ranked = [
        Standing(name, [read_run(trial.path) for trial in own if trial.path.exists()])
        for name, own in trials.items()
    ]
    ranked.sort(key=lambda one: -one.scores["uar"] if one.runs else 1)
    split = data.split(protocol)
    warnings = [*data.dataset.warnings, *split.warnings, *(Notice(FAILED, failure) for failure in failures)]
    title = f"Benchmark on {data.source.name}, {split.protocol}"
    write_whole(output / CSV_FILE, runs_csv(ranked))
    write_whole(output / JSON_FILE, benchmark_json(ranked, warnings))
    write_whole(
        output / REPORT_FILE, benchmark_html(ranked, title, [warning.message for warning in warnings])
    )
    return ranked, warnings


def _check(recipes: Sequence[Recipe], output: Path) -> None:
    if not recipes:
        raise BhavaError("Name at least one recipe.")
    if len({str(run_folder(output, "", "", recipe.name)).casefold() for recipe in recipes}) < len(recipes):
        raise BhavaError("Two recipes have the same name, or nearly. Give one another `name`.")
    if len({frozenset(recipe.labels or ()) for recipe in recipes}) > 1:
        raise BhavaError("The recipes differ in their `labels`, so they cannot share their splits.")
    check_writable(output, folder=True)
