"""`bhava train` with lopsided data, odd recipes and awkward outputs."""

import json
import os
import shutil
import sys

import pytest
from support import tone, write_audio

import bhava
from bhava.audio.decode import read_samples
from bhava.errors import BhavaError
from bhava.training import run
from bhava.training.recipe import load_recipe
from bhava.training.run import train

PAIRS = [(hertz, label, speaker) for speaker in "xy" for hertz, label in [(110, "a"), (260, "b")] * 2]


@pytest.fixture(scope="module")
def recipe(probe_recipe):
    return load_recipe(probe_recipe)


@pytest.fixture
def edited(probe_recipe, tmp_path):
    def edit(top="", model=""):
        (path := tmp_path / "edited.toml").write_text(f"{top}\n{probe_recipe.read_text()}{model}")
        return path

    return edit


def test_a_fold_with_one_training_clip_does_not_end_the_run(make_clips, recipe, tmp_path):
    result = train([make_clips(PAIRS[:5])], recipe, tmp_path / "model")
    assert "label_not_in_training" in [warning.code for warning in result.warnings]
    assert bhava.load(tmp_path / "model").labels == ["a", "b"]


def test_what_was_not_learnt_is_said_without_a_score_too(make_clips, edited, tmp_path):
    manifest, warnings = make_clips(PAIRS), []
    write_audio(manifest.with_name("0.wav"), tone(level=0))
    cut = manifest.with_name("1.wav")
    flac = write_audio(tmp_path / "whole.flac", read_samples(cut)).read_bytes()
    cut.write_bytes(flac[: len(flac) * 4 // 5])
    recipe = load_recipe(edited(top='labels = ["a", "b", "typo"]'))
    train([manifest], recipe, tmp_path / "model", protocol="None", warn=warnings.append)
    absent, damaged, silent = (warning.message for warning in warnings)
    assert "typo" in absent and "1.wav" in damaged and "row 2" in silent


def test_says_when_nothing_could_calibrate_the_model(make_clips, recipe, tmp_path):
    def codes(rows, name):
        return [warning.code for warning in train([make_clips(rows)], recipe, tmp_path / name).warnings]

    assert "uncalibrated" in codes([(110, "a", "x"), (260, "b", "y")] * 3, "one label a speaker")
    stranger = make_clips([(110, "a", "z")], seed=9).with_name("0.wav")
    assert 0.5 < bhava.load(tmp_path / "one label a speaker").predict(stranger).scores["a"] < 0.9
    assert "uncalibrated" not in codes(PAIRS, "both labels")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode file names")
def test_names_in_another_encoding_are_stored_as_escapes(make_clips, recipe, tmp_path):
    odd, clips = os.fsdecode(b"col\xe8re"), make_clips(PAIRS).parent
    for number, label in enumerate([odd, "calm"] * 3):
        (folder := tmp_path / odd / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(clips / f"{number}.wav", folder)
    write_audio(tmp_path / odd / odd / "silent.wav", tone(level=0))
    train([tmp_path / odd], recipe, tmp_path / "model")
    assert bhava.load(tmp_path / "model").labels == ["calm", "col\\udce8re"]
    assert json.loads((tmp_path / "model/evaluation.json").read_bytes())["no_speech"] == 1


def test_a_folder_that_exists_is_the_only_place_written(make_clips, recipe, tmp_path):
    (output := tmp_path / "mounted").mkdir()
    beside = []
    train([make_clips(PAIRS)], recipe, output, report=lambda _: beside.extend(tmp_path.iterdir()) or "")
    assert beside == [output]
    assert len(list(output.iterdir())) == 4


def test_an_output_that_cannot_be_written_is_refused_before_the_data_is_read(recipe, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BhavaError, match="not a folder"):
        train([tmp_path / "absent.csv"], recipe, tmp_path / "file" / "model")


def test_other_folds_do_not_resume_from_an_unfinished_run(make_clips, recipe, tmp_path, monkeypatch):
    manifest, keys = make_clips(PAIRS * 2), []

    def interrupt(recipe, examples, split, work, warnings):
        keys.append(work)
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "cross_validate", interrupt)
    for size in (8, 8, 4):
        rows = [f"{n}.wav,{'ab'[n % 2]},s{n // 4},c{n // size}" for n in range(16)]
        manifest.write_text("\n".join(["path,label,speaker,corpus", *rows]))
        with pytest.raises(KeyboardInterrupt):
            train([manifest], recipe, tmp_path / "model", protocol="leave-one-corpus-out")
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize("line", ["shrinkage = [1e-30]", "inner_folds = 1"])
def test_a_setting_that_cannot_work_is_refused(edited, line):
    with pytest.raises(BhavaError, match=line.split()[0]):
        load_recipe(edited(model=line))


def test_a_checkpoint_folder_without_weights_is_named(make_clips, edited, tiny_whisper, tmp_path):
    path = edited()
    path.write_text(path.read_text().replace(json.dumps(str(tiny_whisper)), json.dumps(str(tmp_path))))
    with pytest.raises(BhavaError, match="holds no model"):
        train([make_clips(PAIRS)], load_recipe(path), tmp_path / "model")
