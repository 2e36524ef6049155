"""Each paper's experiments and published figures, as `resources/studies` lists them."""

import tomllib
from collections.abc import Mapping
from typing import Any

import msgspec

from bhava.files import RESOURCES
from bhava.training.recipe import Recipe, load_recipe

Change = dict[str, Any]  # laid over a recipe's tables


class Row(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str  # of a variant, or of a recipe
    paper: dict[str, float] = {}  # in percent


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    title: str
    note: str = ""
    corpus: str
    protocol: str
    seeds: int = 1
    rows: list[Row]
    plots: bool = False  # draw each row's curves and confusion matrix


class Variant(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    recipe: str
    change: Change


class Study(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    title: str
    citation: str
    figures: list[str]
    labels: list[str] | None = None
    probes: bool = False
    variants: dict[str, Variant] = {}
    windows: dict[str, int] = {}  # by corpus, in place of the window of each recipe that has one
    families: dict[str, list[str]] = {}
    earlier: dict[str, dict[str, float]] = {}  # accuracies that the paper compares with, by corpus
    tables: list[Table]

    @property
    def corpora(self) -> list[str]:
        return list(dict.fromkeys(table.corpus for table in self.tables))

    def recipe(self, name: str, corpus: str) -> Recipe:
        variant = self.variants.get(name, Variant(name, {}))
        recipe = changed(load_recipe(variant.recipe), variant.change | {"name": name})
        if recipe.front_end.window and corpus in self.windows:
            recipe = changed(recipe, {"front_end": {"window": self.windows[corpus]}})
        return recipe


def load_study(letter: str) -> Study:
    text = (RESOURCES / "studies" / f"{letter}.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), Study)


def changed(recipe: Recipe, change: Change) -> Recipe:
    return msgspec.convert(_merged(msgspec.to_builtins(recipe), change), Recipe)


def _merged(settings: Any, change: Any) -> Any:
    if not isinstance(settings, Mapping) or not isinstance(change, Mapping):
        return change
    return {**settings, **{key: _merged(settings.get(key), value) for key, value in change.items()}}
