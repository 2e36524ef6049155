"""`bhava benchmark`."""

from typing import Annotated

import typer

from bhava.cli import options as opt


def benchmark(
    data: opt.Data,
    output: opt.Results,
    recipes: Annotated[str, typer.Option(metavar="A,B", help="Names or TOML files.")] = "fast,svm",
    protocol: opt.Protocol = "speaker-folds",
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Fits of each fold.")] = 1,
    epochs: opt.Epochs = None,
    folds: opt.Folds = None,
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
