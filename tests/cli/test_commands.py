"""What all commands have in common."""

import json
import os
import shutil

import pytest
from typer.testing import CliRunner

from bhava.cli.main import build_app
from bhava.errors import BhavaError
from bhava.inference.folder import DEFAULT_MODEL

WRITERS = [
    ("predict", "absent.wav", "--output"),
    ("explain", "absent.wav", "--output"),
    ("enroll", "absent.wav", "--output"),
    ("evaluate", "absent.csv", "--report"),
]


def call(*args):
    return CliRunner().invoke(build_app(), list(map(str, args)), catch_exceptions=False)


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(command, tmp_path, monkeypatch):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(BhavaError, match="a folder"):
        call(*command, tmp_path / "folder.json")
    with pytest.raises(BhavaError, match="file is a file, not a folder"):
        call(*command, tmp_path / "file" / "deeper" / "out.json")
    monkeypatch.setattr(os, "access", lambda path, *_, **__: path != tmp_path)  # root may write anywhere
    with pytest.raises(BhavaError, match="no permission"):
        call(*command, tmp_path / "out.json")


@pytest.mark.parametrize("command", WRITERS)
def test_no_result_is_written_over_a_model(command, tmp_path):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    with pytest.raises(BhavaError, match="overwrite a model"):
        call(*command, folder / "model.json")


def test_the_list_of_commands_cuts_no_summary_short():
    assert "..." not in call("--help").output.partition("Commands:")[2]


def test_one_recipe_prints_as_json():
    assert json.loads(call("recipes", "fast", "--format", "json").stdout)["model"]["family"] == "probe"
