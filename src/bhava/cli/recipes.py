"""`bhava recipes`."""

from typing import Annotated

import typer

from bhava.cli import options as opt
from bhava.cli.inspect import print_json

_LABELS = 8


def recipes(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Print this recipe, to copy and edit.")
    ] = None,
    form: opt.Summary = opt.TableOrJson.TABLE,
) -> None:
    """List the recipes with their trainable parameters at 8 labels. Nothing is downloaded."""
    from rich.console import Console
    from rich.table import Column, Table

    from bhava.files import read_text
    from bhava.training.recipe import load_recipe, recipe_names, recipe_path

    if name and form is opt.TableOrJson.JSON:
        print_json(load_recipe(name))
        return
    if name:
        print(read_text(recipe_path(name)), end="")
        return
    rows = [
        (recipe, recipe.family.parameters(recipe, _LABELS)) for recipe in map(load_recipe, recipe_names())
    ]
    if form is opt.TableOrJson.JSON:
        print_json([{"name": r.name, "parameters": count, "description": r.description} for r, count in rows])
        return
    table = Table(
        Column("recipe", no_wrap=True), Column("parameters", justify="right"), "what it is", box=None
    )
    for recipe, count in rows:
        table.add_row(recipe.name, "by data" if count is None else f"{count:,}", recipe.description)
    Console().print(table)
