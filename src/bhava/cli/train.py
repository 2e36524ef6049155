"""`bhava train`."""

from pathlib import Path
from typing import Annotated

import typer

from bhava.cli import options as opt


def train(
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Corpus folders, label folders or manifests.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The model folder to write.")],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE.toml", help="See `bhava recipes`.")] = "fast",
    protocol: Annotated[
        str, typer.Option(metavar="NAME", help="How test speakers are held out; `none` skips the score.")
    ] = "speaker-folds",
    epochs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="A cap, for recipes that have epochs.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=2**32 - 1, help="In place of the recipe's.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a finished model in DIR.")] = False,
    form: opt.Summary = opt.TableOrJson.TABLE,
) -> None:
    """Train on labelled recordings, with a score that holds for new speakers.

    After a kill, the same command goes on where it stopped.
    """
    import msgspec

    from bhava.reports.evaluation import evaluation_html, print_evaluation
    from bhava.training import run
    from bhava.training.recipe import load_recipe

    settings = load_recipe(recipe).adjusted(epochs=epochs, seed=seed)
    evaluation = run.train(
        data, settings, output, protocol=protocol, overwrite=overwrite, report=evaluation_html
    )
    if evaluation and form is opt.TableOrJson.JSON:
        print(msgspec.json.encode(evaluation).decode())
    elif evaluation:
        print_evaluation(evaluation)
