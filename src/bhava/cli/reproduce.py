"""`bhava reproduce`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt
from bhava.cli.benchmark import listed


class Letter(StrEnum):
    A = "a"
    B = "b"
    C = "c"


def reproduce(
    letter: Annotated[Letter, typer.Argument(metavar="a|b|c", case_sensitive=False, help="The study.")],
    output: opt.Results,
    more_data: Annotated[
        list[Path] | None, typer.Argument(metavar="DIR...", hidden=True)
    ] = None,  # --data X Y
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR...", help="The corpora. Without any, stored results are drawn again."),
    ] = None,
    recipes: Annotated[str, typer.Option(metavar="A,B", help="Run only these rows.")] = "",
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Run only the tables of this split, such as clip-folds:5."),
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", min=1, help="A cap on the study's seeds.")] = None,
    epochs: opt.Epochs = None,
    folds: opt.Folds = None,
    ray: opt.RayAddress = None,
) -> None:
    """Run a paper's experiments, and draw its tables and figures with ours beside them.

    Study a needs RAVDESS, b EMO-DB or RAVDESS, and c the Hindi corpus.
    """
    from bhava.errors import BhavaError
    from bhava.experiments.grid import run_trials
    from bhava.experiments.reproduce import study_tables, study_trials, write_reports
    from bhava.experiments.studies import load_study
    from bhava.files import check_writable
    from bhava.progress import say

    study, failures = load_study(letter), []
    if paths := [*(data or ()), *(more_data or ())]:
        check_writable(output, folder=True)
        trials = study_trials(
            study,
            paths,
            output,
            only=listed(recipes),
            protocol=protocol,
            seeds=seeds,
            epochs=epochs,
            folds=folds,
        )
        failures = run_trials(trials, ray)
    elif not (output / "runs").is_dir():
        raise BhavaError(f"{output} holds no results yet. Name the corpus's folder with --data.")
    write_reports(study, output, f"study-{letter}", failures)
    print(study_tables(study, output), end="")
    say(f"Wrote {output / f'study-{letter}.html'}")
    raise typer.Exit(int(bool(failures)))
