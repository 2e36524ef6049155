import datetime
import json
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bhava.corpora.dataset import speaker_hash
from bhava.corpora.read import read_dataset
from bhava.errors import BhavaError
from bhava.reports.text import csv_text

CLEAN = "path,label,speaker,start,end\nclips/a.wav,angry,01,0.5,2.25\nclips/b.wav,alegría,Søren,61,62.5\n"
EXPECTED = [("clips/a.wav", "angry", "1", 0.5, 2.25), ("clips/b.wav", "alegría", "søren", 61, 62.5)]
SEMICOLONS = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


def read(folder, content, name="m.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset([folder / name], **options)


def rows(folder, dataset):
    return [(c.path.relative_to(folder).as_posix(), c.label, c.person, c.start, c.end) for c in dataset.clips]


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": SEMICOLONS.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Audio\nRecorded in May, June, July, August, September, October\n\n" + SEMICOLONS,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("0.5", '"0,5"').replace("angry", ' "angry"'),
    "other headers": CLEAN.replace(
        "path,label,speaker,start,end", "File Name,EMOTION,Speaker-ID,Start (s),End"
    ),
    "two files joined": CLEAN.replace("clips/b", "path,label,speaker,start,end\nclips/b"),
    "Windows paths": CLEAN.replace("/", "\\"),
    "spellings": CLEAN.replace("angry", "Anger.").replace("01", "1.0").replace("Søren", "SØREN"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "clock times": CLEAN.replace("61,62.5", "1:01,00:01:02.500").replace("0.5,", "0.5 s,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, form):
    dataset = read(tmp_path, SAVED[form])
    assert rows(tmp_path, dataset) == EXPECTED
    assert dataset.warnings == []


@pytest.mark.parametrize("as_list", [False, True])
def test_json_lines(tmp_path, as_list):
    records = [dict(zip(["Path", "label", "speaker", "start", "end"], row, strict=True)) for row in EXPECTED]
    records[0]["speaker"] = 1
    text = json.dumps(records, indent=1) if as_list else "\n\n".join(map(json.dumps, records))
    assert rows(tmp_path, read(tmp_path, text, "m.jsonl")) == EXPECTED


def test_a_workbook_with_notes_a_title_numbers_and_times(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("clips")
    for row in [[], ["My corpus"], [None, "Path", "Label", "Speaker", "Start", "End"]]:
        sheet.append(row)
    sheet.append([None, "clips/a.wav", "angry", 1, 0.5, 2.25])
    sheet.append(
        [None, "clips/b.wav", "alegría", "Søren", datetime.time(0, 1, 1), datetime.timedelta(seconds=62.5)]
    )
    book.create_sheet("old").append(["path", "label"])
    book.save(tmp_path / "m.xlsx")
    dataset = read_dataset([tmp_path / "m.xlsx"])
    assert rows(tmp_path, dataset) == EXPECTED
    assert dataset.clips[1].origin.startswith("row 5 of ")
    assert [warning.code for warning in dataset.warnings] == ["sheets_left_out"]


def test_a_value_that_looks_like_a_header_is_not_taken_for_one(tmp_path):
    dataset = read(tmp_path, ",path,label,format\n0,a.wav,sad,wav\n1,b.wav,sad,wav\n")
    assert [(clip.path.name, clip.columns) for clip in dataset.clips] == [
        ("a.wav", {"format": "wav"}),
        ("b.wav", {"format": "wav"}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no `path` column"),
        ("a.wav,sad\nb.wav,angry\n", "no `path` column"),
        ("path,speaker\na.wav,1\n", "no `label` column"),
        ("path,label\n", "no labelled clips"),
        ("path,label,Label\na.wav,sad,angry\n", "two columns called 'label'"),
        ("path,label\n,sad\n", "no path in row 2"),
        ("path,label\na\0b.wav,sad\n", "no path in row 2"),
        ('path,label\na.wav,"sad\nb.wav,angry\n', "Row 2 .* quote"),
        ("path,label,start,end\na.wav,sad,0,5,2,5\n", "Row 2 .* more cells"),
        ("path,label,start,end\na.wav,sad,3,2\n", "row 2 .* not after its start"),
        ("path,label,start\na.wav,sad,-1\n", "'-1' in row 2"),
        ("path,label,start\na.wav,sad,1e999\n", "'1e999' in row 2"),
        ("path,label,start_ms\na.wav,sad,1500\n", "times in seconds"),
        ('path,label,start,end\na.wav,sad,0.5,"1,250"\n', "'1,250' in row 2 .* ambiguous"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(BhavaError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(("name", "cause"), [("m.xlsx", "not a spreadsheet"), ("m.jsonl", "Line 2 ")])
def test_other_formats_name_their_fault(tmp_path, name, cause):
    with pytest.raises(BhavaError, match=cause):
        read(tmp_path, '{"path": "a.wav", "label": "sad"}\n{"path": \n', name)


def test_gaps_are_reported(tmp_path):
    dataset = read(tmp_path, "path,label,speaker,start,end\na.wav,sad,n/a,,2\nb.wav,,x,,\nc.wav,खुश,x,,\n")
    assert rows(tmp_path, dataset) == [("a.wav", "sad", None, None, 2), ("c.wav", "खुश", "x", None, None)]
    assert [warning.code for warning in dataset.warnings] == ["unlabelled_rows", "missing_times"]


def test_an_assumed_label_fills_gaps_only_and_is_declared(tmp_path):
    dataset = read(tmp_path, "path,label\na.wav,sad\nb.wav,\n", label="Neutral")
    assert [clip.label for clip in dataset.clips] == ["sad", "neutral"]
    assert [warning.code for warning in dataset.warnings] == ["assumed_label"]


def test_paths_of_another_machine_are_found_without_merging_files(tmp_path):
    for name in ("s1/a.wav", "s2/a.wav", "a.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    dataset = read(tmp_path, "path,label\nC:\\Users\\me\\s1\\a.wav,sad\nC:\\Users\\me\\s2\\a.wav,sad\n")
    assert [row[0] for row in rows(tmp_path, dataset)] == ["s1/a.wav", "s2/a.wav"]


def test_manifests_share_their_speaker_ids_whatever_they_are_called(tmp_path):
    for name, speaker in (("train.csv", "07"), ("emodb", "7")):
        (tmp_path / name).write_text(f"path,label,speaker\n{name}.wav,sad,{speaker}\n")
    dataset = read_dataset([tmp_path / "train.csv", tmp_path / "emodb"])
    assert len({clip.source for clip in dataset.clips}) == 2
    assert {speaker_hash(clip) for clip in dataset.clips} == {"7902699be42c8a8e"}  # stored in model folders
    assert [warning.code for warning in dataset.warnings] == ["shared_speakers"]


@given(st.lists(st.text("abé字 ,;\t|\"'", min_size=1).map(lambda text: f"x{text}x"), min_size=1, max_size=5))
def test_any_quoted_cell_comes_back(tmp_path_factory, notes):
    text = csv_text([["path", "label", "note"], *(["a.wav", "sad", note] for note in notes)])
    dataset = read(tmp_path_factory.mktemp("cells"), text)
    assert [clip.columns["note"] for clip in dataset.clips] == [note.replace("\t", "\\t") for note in notes]
