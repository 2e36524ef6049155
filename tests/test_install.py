import json
import os
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

# Python imports `sitecustomize` as it starts. A module that is None cannot be imported.
BLOCKER = """
import sys
sys.modules.update(dict.fromkeys(
    "torch transformers accelerate sklearn scipy onnx fastapi starlette uvicorn ray".split()
))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A built wheel, unpacked outside the checkout, where no extra's package can be imported."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    (folder / "site" / "sitecustomize.py").write_text(BLOCKER)
    return folder / "site"


@pytest.fixture
def elsewhere(installed, tmp_path):
    return {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(installed)}}


def contents(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package).as_posix() for path in files}


def test_the_wheel_holds_the_model_templates_and_resources(installed):
    shipped = contents(installed / "bhava")
    assert shipped == contents(ROOT / "src" / "bhava")
    assert {
        "resources/default/model.onnx",
        "resources/detector.onnx",
        "reports/templates/base.html",
    } < shipped
    assert sum(path.stat().st_size for path in (installed / "bhava/resources/default").iterdir()) <= 20e6


def test_it_predicts_outside_the_checkout_without_torch(run_cli, installed, elsewhere, recognizer, speech):
    probe = [sys.executable, "-c", "import bhava; print(bhava.__file__); import torch"]
    found = subprocess.run(probe, capture_output=True, text=True, **elsewhere)
    assert found.stdout.startswith(str(installed)) and "ModuleNotFoundError" in found.stderr
    done = run_cli("predict", speech, "--format", "jsonl", **elsewhere)
    assert json.loads(done.stdout) == recognizer.predict(speech).to_dict()


def test_a_missing_extra_is_named(run_cli, elsewhere, speech):
    done = run_cli("predict", speech, "--ray", "127.0.0.1:1", **elsewhere)
    assert done.returncode == 2 and "[cluster]" in done.stderr
