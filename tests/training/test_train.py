"""`bhava train`, from data to a model folder."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from support import BHAVA

import bhava
from bhava.corpora.read import read_dataset
from bhava.errors import BhavaError
from bhava.evaluation.evaluate import evaluate
from bhava.inference.model import Model
from bhava.inference.pipeline import Pipeline
from bhava.training.examples import Examples
from bhava.training.family import Task
from bhava.training.recipe import load_recipe, recipe_names
from bhava.training.run import train

NETWORK = """
[front_end]
speech = "whole"
window = 16_000
features = { kind = "mfcc", coefficients = 8, deltas = 0 }
[model]
family = "bilstm-attention"
units = 8
[schedule]
epochs = 6
batch_size = 8
learning_rate = 0.02
"""


@pytest.fixture(scope="module")
def trained(words, probe_recipe, run_cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    done = run_cli("train", words, "--recipe", probe_recipe, "--output", folder, "--format", "json")
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout)


@pytest.fixture
def network_recipe(tmp_path):
    (path := tmp_path / "network.toml").write_text(NETWORK)
    return path


def codes(evaluation):
    return [warning.code for warning in evaluation.warnings]


def test_reports_a_score_on_unseen_speakers_and_writes_a_whole_folder(trained):
    folder, result = trained
    assert (result["protocol"], result["clips"], result["split_by_clip"]) == ("speaker-folds:4", 36, False)
    assert result["uar"] > 0.9
    assert {path.name for path in folder.iterdir()} == {
        "model.onnx",
        "model.json",
        "evaluation.json",
        "report.html",
    }
    assert list(folder.parent.iterdir()) == [folder]
    assert bhava.load(folder).labels == ["angry", "neutral", "sad"]


def test_the_model_knows_its_training_data_without_naming_it(trained, words):
    result = evaluate(Pipeline(bhava.load(trained[0]).model), read_dataset([words]))
    assert "seen_in_training" in codes(result)
    assert '"s0"' not in (trained[0] / "model.json").read_text()


def test_fold_scores_are_those_of_the_exported_model(words, probe_recipe, tmp_path):
    recipe = load_recipe(probe_recipe)
    examples = Examples(read_dataset([words]), recipe.front_end)
    fitted = recipe.family.fit(Task(recipe, examples, np.arange(27), tmp_path))
    for piece in (27, 31, 35):
        logits, frames = fitted.model.run(examples.samples(piece), ["logits", "frame_logits"])
        assert logits == pytest.approx(fitted.logits(np.array([piece]))[0], rel=2e-3, abs=0.05)
        assert frames.sum(0) == pytest.approx(logits, rel=1e-3, abs=0.01)


def test_a_test_speakers_labels_change_nothing_that_is_fitted(words, probe_recipe, tmp_path):
    recipe = load_recipe(probe_recipe)
    examples = Examples(read_dataset([words]), recipe.front_end)
    first = recipe.family.fit(Task(recipe, examples, np.arange(27), tmp_path))
    examples.truth[27:] = examples.clip_truth[27:] = 0
    second = recipe.family.fit(Task(recipe, examples, np.arange(27), tmp_path))
    assert first.temperature == second.temperature
    assert np.array_equal(first.head.weight, second.head.weight)


def test_labels_that_depend_only_on_the_speaker_stay_at_chance(make_clips, probe_recipe, tmp_path):
    labels = np.random.default_rng(1).permutation(["a", "b"] * 12)
    rows = [(90 * 1.08**speaker, labels[speaker], f"p{speaker}") for speaker in range(24) for _ in range(5)]
    manifest, recipe = make_clips(rows), load_recipe(probe_recipe)
    unseen = train([manifest], recipe, tmp_path / "unseen")
    leaky = train([manifest], recipe, tmp_path / "leaky", protocol="clip-folds")
    assert unseen.uar < 0.65 and leaky.uar > 0.8
    assert leaky.split_by_clip and "split_by_clip" in codes(leaky)


def test_says_that_a_score_without_speakers_may_be_optimistic(make_clips, probe_recipe, tmp_path):
    manifest = make_clips([(hertz, hertz, "") for hertz in (110, 260) for _ in range(6)])
    assert "optimistic_score" in codes(train([manifest], load_recipe(probe_recipe), tmp_path / "model"))


def test_a_second_run_gives_the_same_model_from_cached_features(
    trained, words, probe_recipe, tmp_path, monkeypatch
):
    real = Model.run
    asked = []
    monkeypatch.setattr(Model, "run", lambda self, *a, **k: asked.append(a[1:]) or real(self, *a, **k))
    train([words], load_recipe(probe_recipe), tmp_path / "again")
    assert (["embedding"],) not in asked
    first, again = (
        bhava.load(folder).predict(words.with_name("0.wav")) for folder in (trained[0], tmp_path / "again")
    )
    assert again.scores == pytest.approx(first.scores, abs=1e-3)


def test_the_cache_follows_content_and_settings(make_clips, probe_recipe):
    front_end = load_recipe(probe_recipe).front_end
    manifest = make_clips([(110, "a", 1), (260, "b", 1)], seed=5)

    def first_value(setting):
        examples = Examples(read_dataset([manifest]), front_end)
        return examples.table(setting, lambda samples: np.float32([setting * samples.std()]))[0][0], examples

    before, examples = first_value(1)
    assert first_value(2)[0] == 2 * before
    manifest.with_name("0.wav").write_bytes(manifest.with_name("1.wav").read_bytes())
    assert first_value(1)[0] == examples.samples(1).std() != before


def test_never_overwrites_unasked_and_keeps_other_files(words, probe_recipe, tmp_path):
    recipe, folder = load_recipe(probe_recipe), tmp_path / "model"
    train([words], recipe, folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(BhavaError, match="--overwrite"):
        train([words], recipe, folder)
    train([words], recipe, folder, protocol="none", overwrite=True)
    assert {path.name for path in folder.iterdir()} == {"model.onnx", "model.json", "notes.txt"}


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("units", "untis", "untis"),
        ("[schedule]", "[shedule]", "shedule"),
        ("epochs = 6", "epochs = 0", "epochs"),
        ("bilstm-attention", "bilstm", "bilstm-attention"),
        ("0.02", "inf", "finite"),
        ("[front_end]", 'name = " "\n[front_end]', "name"),
        ("deltas = 0 }", "deltas = 0", "line 5"),
    ],
)
def test_a_fault_in_a_recipe_is_named(network_recipe, old, new, named):
    network_recipe.write_text(NETWORK.replace(old, new))
    with pytest.raises(BhavaError, match=named):
        load_recipe(network_recipe)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_by_notepad_is_the_same(network_recipe, encoding):
    clean = load_recipe(network_recipe)
    network_recipe.write_bytes(NETWORK.replace("\n", "\r\n").encode(encoding))
    assert load_recipe(network_recipe) == clean


def test_every_recipe_loads():
    assert {"fast", "accurate"} < {load_recipe(name).name for name in recipe_names()}


def test_bad_data_is_refused_before_training(make_clips, probe_recipe, tmp_path):
    recipe, manifest = load_recipe(probe_recipe), make_clips([(110, "a", 1), (120, "a", 2), (260, "b", 2)])
    manifest.with_name("1.wav").write_text("not audio")
    with pytest.raises(BhavaError, match="row 3"):
        train([manifest], recipe, tmp_path / "model")
    with pytest.raises(BhavaError, match="two labels"):
        train([make_clips([(110, "a", 1), (120, "a", 2)])], recipe, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_killed_run_resumes_and_ends_with_the_same_model(words, network_recipe, run_cli, tmp_path):
    network_recipe.write_text(NETWORK.replace("epochs = 6", "epochs = 20"))
    call = ["train", words, "--recipe", network_recipe, "--output"]
    with subprocess.Popen([*BHAVA, *call, tmp_path / "killed"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (done := list(tmp_path.glob(".killed*/*/fold-1.npy"))):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "killed").exists()
    np.save(
        done[0], np.tile(np.float32([1, 0, 0]), (9, 1))
    )  # a mark that survives only if the fold is not redone
    assert "Fold 1 of 4: UAR 33.3%" in run_cli(*call, tmp_path / "killed").stderr
    run_cli(*call, tmp_path / "whole", "--protocol", "none")
    assert (tmp_path / "killed/model.onnx").read_bytes() == (tmp_path / "whole/model.onnx").read_bytes()


def test_two_processes_train_one_model(words, network_recipe, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = [
        "--multi_gpu",
        "--num_processes",
        "2",
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        str(port),
    ]
    call = ["train", words, "--recipe", network_recipe, "--output", tmp_path / "model", "--format", "json"]
    done = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch, "-m", "bhava", *call],
        env=os.environ
        | {
            "OMP_NUM_THREADS": "1",
            "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
            "CUDA_VISIBLE_DEVICES": "",
        },
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Training in 2 processes" in done.stderr
    assert json.loads(done.stdout)["uar"] > 0.8
    assert bhava.load(tmp_path / "model").predict(words.with_name("0.wav")).label == "angry"
