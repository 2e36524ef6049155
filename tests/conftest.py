import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import BHAVA, ROOT

import bhava
from bhava.audio.decode import read_samples

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# The tests' networks are tiny: a second thread only waits, and waits long on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")

_DATA = os.environ.get("BHAVA_TEST_DATA") and Path(os.environ["BHAVA_TEST_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BHAVA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not _DATA:
        pytest.skip("needs real recordings: set BHAVA_TEST_DATA")
    assert _DATA.is_dir(), f"BHAVA_TEST_DATA names {_DATA}, which is not a folder"
    return _DATA


@pytest.fixture(scope="session")
def recognizer():
    return bhava.load()


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """The synthetic sample: five phrases of 2 to 3 s with 0.8 s around each, as 16 kHz mono WAV."""
    path = tmp_path_factory.mktemp("sample") / "speech.wav"
    subprocess.run([sys.executable, ROOT / "scripts" / "make_sample.py", path], check=True)
    return path


@pytest.fixture(scope="session")
def speech_samples(speech):
    samples = read_samples(speech)
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def run_cli():
    """Runs `bhava` in a process of its own. `stdin` is bytes; other keywords go to `subprocess.run`."""

    def run(*args, stdin=None, timeout=300, **settings):
        command = [*BHAVA, *map(str, args)]
        done = subprocess.run(command, input=stdin or b"", capture_output=True, timeout=timeout, **settings)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
