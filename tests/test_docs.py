"""The manual's examples run, and its links and options exist."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import ROOT, write_audio

from bhava.cli.main import COMMANDS, build_app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])


def blocks(page, *languages):
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def desk(tmp_path, speech, speech_samples):
    """The files that the examples take for granted."""
    shutil.copy(speech, tmp_path / "call.wav")
    rows = ["path,label,speaker"]
    for number in range(12):
        name = f"{('angry', 'neutral', 'sad')[number % 3]}/{number}.wav"
        write_audio(tmp_path / "clips" / name, speech_samples[number * 9_000 :][:64_000])
        rows.append(f"{name},{Path(name).parent},s{number // 3}")
    (tmp_path / "clips/manifest.csv").write_text("\n".join(rows))
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_examples_run(page, desk):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in blocks(page, "sh", "python"):
        runner = ["bash", "-eo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run(
            [*runner, code], cwd=desk, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@by_page
def test_commands_that_cannot_run_here_name_real_options(page):
    commands = typer.main.get_command(build_app()).commands
    text = "".join(code for _, code in blocks(page, "console")).replace("\\\n", " ")
    for name, rest in re.findall(r"^\$ .*?\bbhava (\w+)([^|\n]*)", text, re.M):
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert {
            word.partition("=")[0] for word in shlex.split(rest, comments=True) if word.startswith("--")
        } <= known


@by_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_every_command_has_help(run_cli):
    listed = run_cli("--help").stdout
    for name in COMMANDS:
        assert name in listed and "Usage: bhava " + name in run_cli(name, "--help").stdout
