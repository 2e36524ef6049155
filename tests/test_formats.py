"""Files in each released format, which are never rewritten: every later release must open them whole."""

import json

import msgspec
import pytest
from support import ROOT
from toy_models import RATE, burst

import bhava

FIRST = ROOT / "tests/formats/1"


def holds(loaded, stored):
    """Whether all that was stored is there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(holds(loaded[key], value) for key, value in stored.items())
    return loaded == stored


def test_a_model_folder_of_format_1():
    recognizer = bhava.load(FIRST / "model")
    scores = recognizer.predict(burst(), sample_rate=RATE, whole=True).scores
    assert scores == pytest.approx({"loud": 0.6722, "soft": 0.166, "other": 0.1618}, abs=2e-4)
    stored = json.loads((FIRST / "model/model.json").read_bytes())
    assert holds(msgspec.to_builtins(recognizer.model.spec), stored)


def test_a_voice_file_of_format_1():
    voice = bhava.Voice.load(FIRST / "synthetic.voice")
    assert holds(msgspec.to_builtins(voice), json.loads((FIRST / "synthetic.voice").read_bytes()))
    shift = voice.shift(bhava.load(FIRST / "model").model)
    assert shift == pytest.approx([0.695, 0.463], abs=1e-3)
