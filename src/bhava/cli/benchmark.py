"""`bhava benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt

Results = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="For the results, and to resume from.")
]
Epochs = Annotated[int | None, typer.Option(metavar="N", min=1, help="A cap, for recipes that have epochs.")]
Folds = Annotated[int | None, typer.Option(metavar="N", min=1, help="Run only the first N folds.")]


def benchmark(
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Corpus folders, label folders or manifests.")
    ],
    output: Results,
    recipes: Annotated[str, typer.Option(metavar="A,B", help="Names or TOML files.")] = "fast,svm",
    protocol: Annotated[
        str, typer.Option(metavar="NAME", help="How test clips are held out.")
    ] = "speaker-folds",
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Fits of each fold.")] = 1,
    epochs: Epochs = None,
    folds: Folds = None,
    ray: opt.RayAddress = None,
) -> None:
    """Compare recipes on the same splits, as a table, CSV, JSON and an HTML report.

    After a kill, the same command goes on where it stopped. One failing run does not stop the others.
    """
    from bhava.experiments import benchmark as experiment
    from bhava.progress import say
    from bhava.reports.benchmark_tables import FIGURES, scores
    from bhava.reports.evaluation_tables import print_sheet, print_warnings, terminal
    from bhava.training.recipe import load_recipe

    chosen = [load_recipe(name) for name in listed(recipes)]
    ranked, warnings = experiment.benchmark(
        data, chosen, output, protocol=protocol, seeds=seeds, epochs=epochs, folds=folds, ray=ray
    )
    print_warnings(console := terminal(), warnings)
    print_sheet(console, scores(ranked, list(FIGURES)))
    say(f"Wrote {output / experiment.REPORT_FILE}")
    raise typer.Exit(int(any(warning.code == experiment.FAILED for warning in warnings)))


def listed(names: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in names.split(",") if name.strip()))
