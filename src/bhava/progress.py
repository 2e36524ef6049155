"""Progress bars and messages, on stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
Update = Callable[..., None]  # takes the keywords of Rich's `Progress.update`


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def bar(description: str, total: float | None = None) -> Iterator[Update]:
    """A bar that vanishes when its work is done. Nothing is drawn unless stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda **_: None
        return
    from rich import progress

    name = progress.TextColumn("{task.description}", markup=False)
    columns = name, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    # Rich would send what is printed to stdout to the bar's own stream, which is right only on a terminal.
    with progress.Progress(
        *columns, console=_console(), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as shown:
        task = shown.add_task(description, total=total)
        yield lambda **fields: shown.update(task, **fields)


def track(items: Iterable[Item], description: str, total: float | None = None) -> Iterator[Item]:
    with bar(description, total) as update:
        for item in items:
            yield item
            update(advance=1)


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True)
