"""The `bhava` command. Each subcommand imports what it needs when it runs, to keep start-up short."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import bhava
from bhava.errors import AudioError, BhavaError
from bhava.progress import say
from bhava.reports.text import one_line

COMMANDS = (
    "predict", "explain", "enroll", "listen", "serve",
    "inspect", "train", "evaluate", "benchmark", "reproduce", "recipes",
)  # fmt: skip
_EXTRAS = {
    "train": (
        "torch", "transformers", "accelerate", "safetensors", "huggingface_hub",
        "sklearn", "skl2onnx", "onnx", "scipy",
    ),
    "serve": ("fastapi", "starlette", "pydantic", "anyio", "uvicorn", "prometheus_client", "websockets"),
    "cluster": ("ray",),
}  # fmt: skip


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bhava {bhava.__version__}")
        raise typer.Exit


def _bhava(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Say which emotion a voice expresses, when, how surely and why."""


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_bhava,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        command = getattr(import_module(f"bhava.cli.{name}"), name)
        # Left to itself, the list of commands cuts each summary off at the end of its line.
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    called = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(called or COMMANDS)(prog_name="bhava")
    except AudioError as error:
        _fail(str(error), 1)
    except BhavaError as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part), 1)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((extra for extra, packages in _EXTRAS.items() if package in packages), None)
        if extra is None:
            raise
        _fail(f'This needs the `{extra}` extra. Install it with:\npip install "bhava[{extra}]"', 2)


def _fail(message: str, code: int) -> NoReturn:
    say("bhava: " + "\n".join(map(one_line, message.split("\n"))))
    # Output that could not be written must not be tried again, noisily, at exit.
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)
