"""`bhava benchmark` and `bhava reproduce`, on a few synthetic phrases."""

import csv
import json
import re
import runpy
import subprocess
import sys

import msgspec
import numpy as np
import pytest
import soxr
from support import BHAVA, ROOT, write_audio

from bhava.errors import BhavaError
from bhava.evaluation.runs import read_run
from bhava.experiments import trial
from bhava.experiments.benchmark import FAILED, benchmark
from bhava.experiments.grid import run_folder, run_trials
from bhava.experiments.reproduce import study_tables, study_trials, write_reports
from bhava.experiments.studies import changed, load_study
from bhava.training.recipe import load_recipe, recipe_names

PLAIN = {"augment": {"pitch": [], "speed": [], "noise_snr": []}}


@pytest.fixture(scope="module")
def corpus(speech_samples, tmp_path_factory):
    """Named as RAVDESS is: three actors, who sound high when angry (05) and low when sad (04)."""
    folder, random = tmp_path_factory.mktemp("corpus") / "ravdess", np.random.default_rng(0)
    for actor in "123":
        for emotion, pace in (("04", 0.85), ("05", 1.3)):
            for take in ("01-01", "01-02", "02-01"):
                samples = soxr.resample(speech_samples[9_000:36_000], pace * random.uniform(0.98, 1.02), 1)
                write_audio(folder / f"03-01-{emotion}-01-{take}-0{actor}.wav", samples)
    return folder


@pytest.fixture(scope="module")
def recipes():
    small = {"front_end": {"window": 32_000}, "model": {"heads": 1, "head_size": 8}}
    return [changed(load_recipe("svm"), PLAIN), changed(load_recipe("transformer"), small)]


def test_a_benchmark_ranks_tests_and_reports(corpus, recipes, tmp_path):
    named = changed(recipes[0], {"name": "=<b>svm</b>/.."})
    ranked, warnings = benchmark([corpus], [recipes[1], named], tmp_path, epochs=2)
    assert not warnings
    assert [one.scores["uar"] for one in ranked] == sorted(
        (one.scores["uar"] for one in ranked), reverse=True
    )
    assert max(one.scores["uar"] for one in ranked) == 1
    assert [run.clips for run in ranked[0].runs] == [run.clips for run in ranked[1].runs]
    assert all(len(set(run.speakers)) == 1 for run in ranked[0].runs)

    record = json.loads((tmp_path / "benchmark.json").read_text())
    assert [test["pairs"] for test in record["tests"]] == [3]
    rows = list(csv.DictReader((tmp_path / "benchmark.csv").read_text().splitlines()))
    assert {(row["recipe"], row["epoch_cap"]) for row in rows} == {
        ("'" + named.name, ""),
        ("transformer", "2"),
    }
    page = (tmp_path / "benchmark.html").read_text()
    assert "<b>svm" not in page
    for part in "capped at 2", "Holm", "against speed", "under noise", "Fall: attention", "validation loss":
        assert part in page


def test_it_resumes_and_never_takes_a_shorter_run_for_a_longer(corpus, recipes, tmp_path, monkeypatch):
    done, perform = [], trial.perform
    monkeypatch.setattr(trial, "probe", lambda *_: None)
    monkeypatch.setattr(
        trial, "perform", lambda one, examples: done.append(one.fold) or perform(one, examples)
    )

    def folds_run(**caps):
        done.clear()
        benchmark([corpus], recipes[1:], tmp_path, **caps)
        return done

    assert folds_run(epochs=1, folds=1) == [1]
    assert folds_run(epochs=1, folds=2) == [2]
    assert folds_run(epochs=2, folds=1) == [1]
    assert folds_run(epochs=1, folds=2) == []
    assert "1 to 2, capped at 1 or 2" in (tmp_path / "benchmark.html").read_text()


def test_results_of_other_settings_or_data_are_neither_reused_nor_lost(corpus, recipes, tmp_path):
    benchmark([corpus], recipes[:1], tmp_path, folds=1)
    (stored,) = tmp_path.rglob("seed-*.json")
    before = stored.read_bytes()
    with pytest.raises(BhavaError, match="other settings"):
        benchmark([corpus], [changed(recipes[0], {"model": {"gamma": 0.5}})], tmp_path)
    for path in sorted(corpus.iterdir())[1:]:
        write_to = tmp_path / "ravdess" / path.name
        write_to.parent.mkdir(exist_ok=True)
        write_to.write_bytes(path.read_bytes())
    with pytest.raises(BhavaError, match="other data"):
        benchmark([tmp_path / "ravdess"], recipes[:1], tmp_path)
    assert stored.read_bytes() == before


def test_one_failing_recipe_costs_the_others_nothing(corpus, recipes, tmp_path):
    broken = changed(load_recipe("hubert"), {"model": {"checkpoint": str(tmp_path)}})
    ranked, warnings = benchmark([corpus], [broken, recipes[0]], tmp_path, folds=1)
    assert [(one.name, len(one.runs)) for one in ranked] == [("svm", 1), ("hubert", 0)]
    assert [(warning.code, "could not be loaded" in warning.message) for warning in warnings] == [
        (FAILED, True)
    ]
    assert "not run" in (tmp_path / "benchmark.html").read_text()


def test_seeds_on_one_fold_are_not_counted_as_pairs(corpus, recipes, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "probe", lambda *_: None)
    twins = [recipes[0], changed(recipes[0], {"name": "twin"})]
    ranked, _ = benchmark([corpus], twins, tmp_path, seeds=3, folds=1)
    assert len(ranked[0].runs) == 3
    assert json.loads((tmp_path / "benchmark.json").read_text())["tests"] == []


def test_the_benchmark_command(corpus, run_cli, tmp_path):
    done = run_cli("benchmark", corpus, "--recipes", "svm", "--protocol", "clip-80-20", "--output", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Split by clip" in done.stdout
    assert "svm" in done.stdout


def test_a_cluster_gives_the_local_answers(corpus, tmp_path):
    """In a network namespace that has only loopback."""
    call = ["benchmark", corpus, "--recipes", "svm", "--folds", "2", "-o", tmp_path / "far"]
    command = [sys.executable, ROOT / "scripts" / "loopback_cluster.py", *BHAVA, *call]
    done = subprocess.run([*command, "--ray", "127.0.0.1:6379"], capture_output=True, text=True, timeout=600)
    if done.returncode == 77:
        pytest.skip("no network namespace can be made here")
    assert done.returncode == 0, done.stderr
    (local,), _ = benchmark([corpus], [load_recipe("svm")], tmp_path / "near", folds=2)
    far = map(read_run, sorted((tmp_path / "far").rglob("seed-*.json")))
    assert [(run.answers, run.probes) for run in far] == [(run.answers, run.probes) for run in local.runs]


def test_reproduce_puts_ours_beside_the_papers_and_fills_no_other_table(corpus, run_cli, tmp_path):
    caps = "--epochs", 1, "--seeds", 1, "--recipes", "bilstm-attention"
    done = run_cli("reproduce", "a", "--data", corpus, corpus, "--output", tmp_path, *caps)
    assert done.returncode == 0, done.stderr
    assert 'Leaving out "RAVDESS, unseen speakers"' in done.stderr
    ours, unseen = [line for line in done.stdout.splitlines() if line.startswith("| bilstm-attention")][:2]
    assert "| 70.14 |" in ours
    assert "1, capped at 1" in ours
    assert "| bilstm-attention | not run |" in unseen
    assert "Attention over time" in (tmp_path / "study-a.html").read_text()
    assert run_cli("reproduce", "a", "--output", tmp_path).stdout == done.stdout


def test_reproduce_says_what_splitting_by_clip_adds(corpus, tmp_path):
    study = load_study("c")
    folder = tmp_path / "hindi"
    for number, path in enumerate(sorted(corpus.iterdir())):
        speaker, label = path.stem[-1], "sad" if path.name[7] == "4" else "anger"
        copy = folder / speaker / "session1" / label / f"{speaker}.1.{number}.wav"
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
    assert run_trials(study_trials(study, [folder], tmp_path, only=["svm"], seeds=1, folds=1)) == []
    assert (
        "| svm | hindi | 100.0 (1 of 5 folds, 1 seed) | 100.0 (1 of 3 folds, 1 seed) | +0.0 |"
        in study_tables(study, tmp_path)
    )
    write_reports(study, tmp_path, "c", [])
    assert "The best of each family" in (tmp_path / "c.html").read_text()
    trials = study_trials(study, [folder], tmp_path, protocol="clip-folds:5")
    assert {trial.split.protocol for trial in trials} == {"clip-folds:5"}
    for unknown in ("clips", ""):
        with pytest.raises(BhavaError, match="It has: speaker-rotations, clip-folds:5"):
            study_trials(study, [folder], tmp_path, protocol=unknown)
    with pytest.raises(BhavaError, match="needs the folder of hindi"):
        study_trials(study, [corpus], tmp_path)


def test_a_capped_row_is_set_against_a_split_by_clip_with_as_many_epochs(tmp_path):
    stored = read_run(next((ROOT / "results" / "runs" / "emodb" / "clip-folds-5" / "twm").iterdir()))
    right, wrong = stored.truth, [(label + 1) % len(stored.labels) for label in stored.truth]

    def gap_after_storing(protocol, name, answers, cap=None):
        path = run_folder(tmp_path, "emodb", protocol, name) / "seed-0-fold-1.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(msgspec.structs.replace(stored, answers=answers, epoch_cap=cap)))
        return re.findall(r"^\| twm \| emodb \|.* (\S+) \|$", study_tables(load_study("b"), tmp_path), re.M)

    assert gap_after_storing("clip-folds:5", "twm", right) == []
    assert gap_after_storing("speaker-folds:5", "twm", wrong, cap=40) == ["+100.0"]
    assert gap_after_storing("clip-folds:5", "twm-40", wrong) == ["+0.0"]
    assert gap_after_storing("speaker-folds:5", "twm", wrong) == ["+100.0"]


def test_every_row_of_every_study_is_a_valid_recipe():
    used = set()
    for study in map(load_study, "abc"):
        for table in study.tables:
            assert table.rows[-1].name == "fast"
            for row in table.rows:
                recipe = study.recipe(row.name, table.corpus)
                recipe.family.check(recipe)
                used.add(row.name)
    assert len(used & set(recipe_names())) == 17


def test_stored_results_open_and_the_results_page_shows_them():
    for path in (ROOT / "results").rglob("seed-*.json"):
        run = read_run(path)
        assert len(run.clips) == len(run.truth) == len(run.answers)
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "scripts" / "fill_results.py"))["filled"](page) == page
