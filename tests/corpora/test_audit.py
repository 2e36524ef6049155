import json

import numpy as np
import pytest
from support import tone, write_audio

from bhava.corpora.audit import audit
from bhava.corpora.read import read_dataset


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flawed")
    copied = np.rint(tone(200) * 32_768) / 32_768
    peaked = tone(500)
    peaked[100] = 1.0
    clips = [
        ("a.wav", "angry", "anna", copied),
        ("copy.flac", "sad", "anna", copied),
        ("silent.wav", "happy", "anna", np.full(16_000, 0.1)),
        ("loud.wav", "angry", "ben", tone(300, level=3).clip(-1, 1)),
        ("peaked.wav", "sad", "ben", peaked),
        ("quiet.wav", "sad", "[red]cem", tone(400, level=0.01)),
    ]
    for name, *_, samples in clips:
        write_audio(folder / name, samples)
    rows = [",".join(clip[:3]) for clip in clips]
    (folder / "m.csv").write_text("\n".join(["path,label,speaker", *rows, "gone.wav,sad,anna"]))
    return folder / "m.csv"


def test_inspect_finds_each_defect_and_nothing_else(manifest, run_cli):
    done = run_cli("inspect", manifest, "--format", "json")
    found = json.loads(done.stdout)

    def names(entries):
        return [entry["file"].rpartition("/")[2] for entry in entries]

    assert done.returncode == 1
    assert (found["clips"], found["speakers"], found["hours"]) == (7, 3, pytest.approx(6 / 3600))
    assert found["labels"] == {"angry": 2, "happy": 1, "sad": 4}
    assert list(map(names, found["duplicates"])) == [["a.wav", "copy.flac"]]
    assert found["conflicting_labels"] == found["duplicates"]
    assert (names(found["silent"]), names(found["clipped"])) == (["silent.wav"], ["loud.wav"])
    assert [entry["row"] for entry in found["unreadable"]] == [f"row 8 of {manifest}"]
    assert found["single_label_speakers"] == {"[red]cem": "sad"}
    assert found["missing_labels"] == {"ben": ["happy"]}


def test_the_table_names_them_too(manifest, run_cli):
    shown = run_cli("inspect", manifest).stdout
    for text in ("7 clips", "copy.flac", "silent.wav", "loud.wav", "gone.wav (row 8", "[red]cem: sad"):
        assert text in shown


def test_the_identical_pair_of_ravdess(data):
    (pair,) = audit(read_dataset([data / "ravdess" / "Actor_07"])).duplicates
    assert [entry.file[-25:-5] for entry in pair] == ["03-01-03-01-02-01-07", "03-01-03-01-02-02-07"]
