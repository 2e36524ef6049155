"""`bhava train`."""

from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt
from bhava.cli.inspect import print_json


def train(
    data: opt.Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The model folder to write.")],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE.toml", help="See `bhava recipes`.")] = "fast",
    protocol: opt.Protocol = "speaker-folds",
    epochs: opt.Epochs = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=2**32 - 1, help="In place of the recipe's.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a finished model in DIR.")] = False,
    form: opt.Summary = opt.TableOrJson.TABLE,
) -> None:
    """Train on labelled recordings, with a score that holds for new speakers.

    After a kill, the same command goes on where it stopped. `--protocol none` skips the score.
    """
    from bhava.reports.evaluation import evaluation_html, print_evaluation
    from bhava.training import run
    from bhava.training.recipe import load_recipe

    settings = load_recipe(recipe).adjusted(epochs=epochs, seed=seed)
    evaluation = run.train(
        data, settings, output, protocol=protocol, overwrite=overwrite, report=evaluation_html, warn=opt.warn
    )
    if evaluation and form is opt.TableOrJson.JSON:
        print_json(evaluation)
    elif evaluation:
        print_evaluation(evaluation)
