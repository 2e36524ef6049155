import hashlib
import json
import shutil

import numpy as np
import pytest
from toy_models import toy_model

import bhava
from bhava.inference.folder import DEFAULT_MODEL
from bhava.inference.model import reference_signal


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DEFAULT_MODEL, tmp_path / "मॉडल one")


def edit(folder, change):
    spec = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(spec | change(spec)))


def test_a_saved_model_loads_with_its_labels_in_order(tmp_path, speech):
    model = toy_model(labels=["zornig", "शांत", "amused"])
    model.save(tmp_path)
    loaded = bhava.load(str(tmp_path))
    assert loaded.labels == ["zornig", "शांत", "amused"]
    assert loaded.predict(speech).segments == bhava.Recognizer(model).predict(speech).segments


def test_reformatting_the_json_changes_nothing(folder, recognizer):
    edit(folder, lambda spec: {})
    assert bhava.load(folder).model.id == recognizer.model.id


@pytest.mark.parametrize(("change", "cause"), [
    (lambda spec: {"format": 2, "labels": None, "novelty": 1}, "newer format 2.*Upgrade"),
    (lambda spec: {"format": "1"}, "damaged.*format"),
    (lambda spec: {"novelty": 1}, "unknown field `novelty`"),
    (lambda spec: {"labels": spec["labels"][::-1]}, "reference output"),
    (lambda spec: {"labels": spec["labels"][:-1]}, "reference output"),
    (lambda spec: {"labels": [*spec["labels"], "bored"]}, "reference output"),
    (lambda spec: {"labels": ["sad"] * 7}, "listed twice"),
    (lambda spec: {"reference": {}}, "reference output"),
    (lambda spec: {"calibration": {"temperature": 0}}, "temperature"),
    (lambda spec: {"front_end": {"features": {"kind": "waveform"}}}, "does not run"),
])  # fmt: skip
def test_an_edited_description_is_refused(folder, change, cause):
    edit(folder, change)
    with pytest.raises(bhava.ModelError, match=cause):
        bhava.load(folder)


def test_swapping_the_two_most_alike_labels_is_caught(folder):
    def swap(spec):
        ranked = sorted(spec["labels"], key=spec["reference"].get)
        at = np.diff([spec["reference"][label] for label in ranked]).argmin()
        other = {ranked[at]: ranked[at + 1], ranked[at + 1]: ranked[at]}
        return {"labels": [other.get(label, label) for label in spec["labels"]]}

    edit(folder, swap)
    with pytest.raises(bhava.ModelError, match="reference output"):
        bhava.load(folder)


@pytest.mark.parametrize("name", ["model.json", "model.onnx"])
def test_a_cut_empty_or_missing_file_is_named(folder, name):
    content = (folder / name).read_bytes()
    for damaged in (content[: len(content) // 2], b"", b"\xff" + content[1:]):
        (folder / name).write_bytes(damaged)
        with pytest.raises(bhava.ModelError, match=f"{name} is damaged"):
            bhava.load(folder)
    (folder / name).unlink()
    with pytest.raises(bhava.ModelError, match=f"not a whole model folder.*{name}"):
        bhava.load(folder)


def test_a_graph_that_matches_its_checksum_must_still_run(folder):
    (folder / "model.onnx").write_bytes(b"junk")
    edit(folder, lambda spec: {"graph_sha256": hashlib.sha256(b"junk").hexdigest()})
    with pytest.raises(bhava.ModelError, match="does not run"):
        bhava.load(folder)


def test_the_reference_signal_never_changes():
    signal = reference_signal(16_000)
    assert len(signal) == 8_000
    np.testing.assert_allclose(
        signal[[0, 1234, 4321, 7999]], [-0.02435, -0.051777, -0.124298, -0.012478], atol=1e-5
    )
