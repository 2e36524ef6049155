"""Recipes: typed TOML that says how to train. An unknown key is an error before any work."""

import math
import pkgutil
import tomllib
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import msgspec
from msgspec.structs import replace

from bhava.errors import BhavaError
from bhava.features.frontend import FrontEnd
from bhava.files import RESOURCES, read_text
from bhava.training import models
from bhava.training.augment import Augment
from bhava.training.settings import Count, Positive, Settings, Share

if TYPE_CHECKING:
    from bhava.training.family import Family

RECIPES = RESOURCES / "recipes"


class Schedule(Settings, frozen=True):
    """For the families that train in epochs."""

    epochs: Count
    batch_size: Count = 32
    learning_rate: Positive = 1e-3
    betas: tuple[Share, Share] = (0.9, 0.999)
    weight_decay: Annotated[float, msgspec.Meta(ge=0)] = 0.0  # decoupled, so 0 is Adam and more is AdamW
    decay: Literal["none", "cosine"] = "none"
    warmup: Share = 0.0  # of all steps
    clip_norm: Positive | None = None
    label_smoothing: Share = 0.0
    balance: bool = False  # weigh every label alike, however many clips it has
    patience: Count | None = None  # stop early and keep the best epoch; without it, the last is kept
    monitor: Literal["loss", "macro_f1"] = "loss"


class Recipe(Settings, frozen=True, kw_only=True):
    name: str = ""
    description: str = ""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    labels: list[str] | None = None  # leave out the clips of any other label
    front_end: FrontEnd
    model: dict[str, Any]  # `family`, and that family's own settings
    schedule: Schedule | None = None
    augment: Augment = Augment()

    @property
    def family(self) -> "Family":
        settings = dict(self.model)
        name = str(settings.pop("family", ""))
        known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(models.__path__)]
        if name not in known:
            raise BhavaError(f"`family` under [model] must be one of: {', '.join(known)}.")
        kind: type[Family] = import_module(f"{models.__name__}.{name.replace('-', '_')}").FAMILY
        try:
            return msgspec.convert(settings, kind)
        except msgspec.ValidationError as error:
            raise BhavaError(f"Under [model]: {error}.") from error

    def adjusted(self, *, epochs: int | None = None, seed: int | None = None) -> Self:
        """With a cap on the epochs, if it has any, and another seed."""
        schedule = self.schedule
        if schedule and epochs:
            schedule = replace(schedule, epochs=min(epochs, schedule.epochs))
        return replace(self, schedule=schedule, seed=self.seed if seed is None else seed)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def recipe_path(name: str | Path) -> Path:
    """The file of a built-in recipe, or the file given."""
    path = RECIPES / f"{name}.toml" if name in recipe_names() else Path(name)
    if not path.is_file():
        raise BhavaError(
            f"There is no recipe or file {str(name)!r}. The recipes are: {', '.join(recipe_names())}."
        )
    return path


def load_recipe(name: str | Path) -> Recipe:
    path = recipe_path(name)
    try:
        given = tomllib.loads(read_text(path), parse_float=_finite)
        recipe = msgspec.convert({"name": path.stem} | given, Recipe)
        if not (recipe.name.strip() and recipe.name.isprintable()):
            raise BhavaError("Its `name` must be one line of text.")
        recipe.family.check(recipe)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, BhavaError) as error:
        raise BhavaError(f"The recipe {path} is not valid. {str(error).rstrip('.')}.") from error
    return recipe


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise BhavaError(f"{text} is not a finite number.")
    return number
