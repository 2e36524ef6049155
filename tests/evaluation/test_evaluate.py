import csv
import json

import msgspec
import numpy as np
import pytest
from support import tone, write_audio
from toy_models import toy_model

from bhava.corpora.audio import fingerprints
from bhava.corpora.dataset import Clip, Dataset
from bhava.corpora.read import read_dataset
from bhava.errors import BhavaError
from bhava.evaluation.evaluate import evaluate
from bhava.evaluation.leaks import speaker_hashes
from bhava.inference.folder import Training
from bhava.inference.model import Model
from bhava.inference.pipeline import Pipeline


@pytest.fixture(scope="module")
def folder(tmp_path_factory, speech_samples):
    folder = tmp_path_factory.mktemp("clips")
    write_audio(folder / "a.wav", speech_samples[:64_000])
    write_audio(folder / "b.flac", np.repeat(speech_samples[64_000:128_000], 3), 48_000)
    write_audio(folder / "quiet.wav", np.zeros(16_000))
    rows = ["a.wav,Neutral,anna,f", "b.flac,anger,ben,m", "quiet.wav,sad,ben,m", "a.wav,calm,anna,f"]
    (folder / "manifest.csv").write_text("\n".join(["path,label,speaker,sex", *rows]))
    return folder


def messages(evaluation):
    return {warning.code: warning.message for warning in evaluation.warnings}


def trained_on(clips, **front_end):
    model = toy_model(**front_end)
    training = Training(audio=fingerprints(clips), speakers=speaker_hashes(clips))
    return Pipeline(Model(msgspec.structs.replace(model.spec, training=training), model.graph), whole=True)


def test_clips_are_scored_as_predict_scores_them(folder, recognizer):
    result = evaluate(Pipeline(recognizer.model), read_dataset([folder]))
    for prediction in result.predictions:
        expected = recognizer.predict(prediction.file)
        assert (prediction.predicted, prediction.scores) == (expected.label, expected.scores)
    assert (result.clips, result.no_speech, result.labels) == (3, 1, recognizer.labels)
    assert "calm (1)" in messages(result)["labels_left_out"]
    assert "seen_in_training" not in messages(result)


def test_degrade_changes_what_is_heard_but_not_the_leak_check(tmp_path):
    clips = [Clip(write_audio(tmp_path / "a.wav", tone()), "loud")]
    pipeline = trained_on(clips)
    faint = evaluate(pipeline, Dataset(clips), degrade=lambda _, block: block / 100)
    assert (evaluate(pipeline, Dataset(clips)).accuracy, faint.accuracy) == (1, 0)
    assert "seen_in_training" in messages(faint)


@pytest.mark.parametrize("rate", [16_000, 8_000])
def test_training_clips_and_speakers_are_recognised(tmp_path, rate):
    samples = np.rint(tone() * 32_768) / 32_768
    pipeline = trained_on(
        [Clip(write_audio(tmp_path / "a.wav", samples), "loud", "07", "train.csv")], rate=rate
    )
    copy, new = write_audio(tmp_path / "copy.flac", samples), write_audio(tmp_path / "new.wav", tone(300))

    def leak(*clip):
        return messages(evaluate(pipeline, Dataset([Clip(*clip)]))).get("seen_in_training", "")

    assert "1 of these 1 clips" in leak(copy, "loud", "8", "test.csv")
    assert "1 of these speakers" in leak(new, "loud", "7", "test.csv")
    assert leak(new, "loud", "8", "test.csv") == leak(new, "loud", "07", "ravdess") == ""


def test_a_known_speaker_is_recognised_under_a_manifests_own_id(tmp_path):
    take = Clip(write_audio(tmp_path / "03a01Fa.wav", tone()), "loud", "03", "emodb")
    pipeline = trained_on([take])
    other_take = Clip(write_audio(tmp_path / "03b02Wb.wav", tone(300)), "loud", "first man", "m.csv")
    assert "first man" in messages(evaluate(pipeline, Dataset([other_take])))["seen_in_training"]
    assert "(03)" in messages(evaluate(trained_on([other_take]), Dataset([take])))["seen_in_training"]


def test_without_speakers_the_score_may_be_optimistic(folder):
    result = evaluate(Pipeline(toy_model(), whole=True), Dataset([Clip(folder / "a.wav", "loud")]))
    assert "optimistic_score" in messages(result)


def test_data_with_none_of_the_models_labels_is_refused(folder):
    with pytest.raises(BhavaError, match=r"angry, calm, neutral, sad.*loud, soft, other"):
        evaluate(Pipeline(toy_model()), read_dataset([folder]))


def test_the_command_writes_json_a_page_and_a_spreadsheet(folder, run_cli, tmp_path):
    page, sheet = tmp_path / "report.html", tmp_path / "clips.csv"
    options = ["--labels", "neutral,angry", "--format", "json", "--report", page, "--predictions", sheet]
    done = run_cli("evaluate", folder, *options)
    result, rows = json.loads(done.stdout), list(csv.DictReader(sheet.read_text().splitlines()))
    assert (done.returncode, result["format"], result["labels"]) == (0, 1, ["angry", "neutral"])
    assert result["accuracy"] == sum(row["label"] == row["predicted"] for row in rows) / 2
    assert page.read_text().count("<svg") == 5
    assert "src=" not in page.read_text()


def test_the_command_declares_an_assumed_label(folder, run_cli, tmp_path):
    (tmp_path / "list.csv").write_text(f"path\n{folder / 'a.wav'}\n")
    assert (
        "'neutral' is an assumption"
        in run_cli("evaluate", tmp_path / "list.csv", "--assume", "neutral").stdout
    )


def test_the_command_does_not_write_over_the_manifest(folder, run_cli):
    before = (folder / "manifest.csv").read_text()
    done = run_cli("evaluate", folder, "--predictions", folder / "manifest.csv")
    assert (done.returncode, (folder / "manifest.csv").read_text()) == (2, before)
