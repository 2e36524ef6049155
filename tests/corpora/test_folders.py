"""Folders are recognised by their names alone, so empty files serve."""

from collections import Counter

import pytest

from bhava.corpora.dataset import KNOWN_SOURCES
from bhava.corpora.known import CORPORA
from bhava.corpora.read import read_dataset
from bhava.errors import BhavaError

RAVDESS = ["Actor_01/03-01-02-01-01-01-01.wav", "Actor_01/03-01-06-01-01-01-01.wav"]
BANGLASER = ["03-01-02-01-01-01-01.wav", "03-01-05-01-03-01-01.wav"]
EMODB = ["wav/03a01Fa.wav", "wav/08b10Ld.ogg", "wav/03a01Ac.wav"]
CREMAD = ["AudioWAV/1001_DFA_ANG_XX.wav", "AudioWAV/1040_ITH_SAD_X.wav"]
HINDI = ["4/session2/anger/4.2. anger-01.wav", "4/session2/sarcastic/4.2.sad-02.wav"]


def make(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def found(folder, **options):
    return sorted((clip.label, clip.person) for clip in read_dataset([folder], **options).clips)


def codes(folder):
    return [warning.code for warning in read_dataset([folder]).warnings]


KNOWN = [
    (RAVDESS, [("calm", "ravdess/1"), ("fearful", "ravdess/1")]),
    (BANGLASER, [("neutral", "banglaser/1"), ("sad", "banglaser/1")]),
    (EMODB, [("bored", "emodb/8"), ("fearful", "emodb/3"), ("happy", "emodb/3")]),
    (CREMAD, [("angry", "cremad/1001"), ("sad", "cremad/1040")]),
    (HINDI, [("angry", "hindi/4"), ("sarcastic", "hindi/4")]),
]


@pytest.mark.parametrize(("names", "expected"), KNOWN)
def test_each_corpus_is_known_under_any_folder_name(tmp_path, names, expected):
    assert found(make(tmp_path / "download", names)) == expected
    assert read_dataset([tmp_path]).credits[0].licence


def test_a_parent_of_all_of_them(tmp_path):
    for at, (names, _) in enumerate(KNOWN):
        make(tmp_path / str(at), names)
    assert found(tmp_path) == sorted(pair for _, expected in KNOWN for pair in expected)
    assert set(CORPORA) == KNOWN_SOURCES


def test_one_speakers_folder_from_inside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, HINDI) / "4")
    assert found(".") == KNOWN[4][1]


def test_a_download_with_every_take_twice_and_song_and_video(tmp_path):
    extra = [f"Actor_01/{name}" for name in ("03-02-03-01-01-01-01.wav", "02-01-02-01-01-01-01.mp4")]
    make(tmp_path, [*RAVDESS, *extra, "Actor_01/01-01-02-01-01-01-01.mp4", "__MACOSX/._a.wav"])
    make(tmp_path / "audio_speech_actors_01-24", RAVDESS)
    assert found(tmp_path) == KNOWN[0][1]
    assert {clip.path.suffix for clip in read_dataset([tmp_path]).clips} == {".wav"}
    assert codes(tmp_path) == ["files_left_out", "repeated_takes"]


def test_cremad_takes_the_wav_and_the_actors_sex(tmp_path):
    make(tmp_path, [*CREMAD, "AudioMP3/1001_DFA_ANG_XX.mp3"])
    (tmp_path / "VideoDemographics.csv").write_text(
        '"ActorID","Age","Sex"\n1001,51,"Male"\n1040,9,"Female"\n'
    )
    clips = read_dataset([tmp_path]).clips
    assert [(clip.path.suffix, clip.columns["sex"]) for clip in clips] == [
        (".wav", "male"),
        (".wav", "female"),
    ]


@pytest.mark.parametrize("names", [BANGLASER[:1], [*BANGLASER, "03-01-08-01-01-01-01.wav"]])
def test_names_that_fit_either_corpus_are_not_guessed_at(tmp_path, names):
    with pytest.raises(BhavaError, match="RAVDESS or of BanglaSER"):
        read_dataset([make(tmp_path, names)])


@pytest.mark.parametrize(("folder", "label"), [("My-RAVDESS", "calm"), ("BanglaSER", "sad")])
def test_the_folders_name_settles_a_tie(tmp_path, folder, label):
    assert found(make(tmp_path / folder, BANGLASER[:1]))[0][0] == label


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["Anger/1.wav", "angry /2.mp3", "खुश/1.flac", "खुश/notes.txt"], {"angry": 2, "खुश": 1}),
        (["set/train/ja/1.wav", "set/test/ja/1.wav", "set/test/nein/1.wav"], {"ja": 2, "nein": 1}),
        (["anna/sad/1.wav", "ben/sad/1.wav", "ben/tired/1.wav"], {"sad": 2, "tired": 1}),
        (["sad/anna/1.wav", "sad/ben/1.wav", "tired/ben/1.wav"], {"sad": 2, "tired": 1}),
        (["one/sad/1.wav", "two/wav/sad/1.wav", "one/happy/1.wav"], {"sad": 2, "happy": 1}),
        (["1/session1/sad/take.wav", "2/session1/fear/take.wav"], {"sad": 1, "fearful": 1}),
    ],
)
def test_label_named_folders(tmp_path, names, labels):
    clips = read_dataset([make(tmp_path, names)]).clips
    assert Counter(clip.label for clip in clips) == labels
    assert {clip.speaker for clip in clips} == {None}


def test_a_corpus_sorted_into_own_labels_takes_them_and_keeps_its_speakers(tmp_path):
    make(tmp_path, ["high/03a01Wa.wav", "high/03a01Fa.wav", "low/03a01Ta.wav", "low/mine.wav"])
    clips = read_dataset([tmp_path]).clips
    assert [(clip.label, clip.speaker) for clip in clips] == [
        *[("high", "03")] * 2,
        ("low", "03"),
        ("low", None),
    ]


def test_sorting_one_corpus_does_not_relabel_its_neighbour(tmp_path):
    make(tmp_path, [*RAVDESS, "mine/sad/03a01La.wav", "mine/happy/03a01Fa.wav"])
    assert found(tmp_path) == sorted([*KNOWN[0][1], ("sad", "emodb/3"), ("happy", "emodb/3")])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["notes.txt"], "holds no audio"),
        (["1.wav", "2.wav"], "--assume"),
        (["anna/ja/1.wav", "anna/nein/1.wav", "ben/ja/1.wav"], "labels could be anna, ben or"),
    ],
)
def test_folders_without_clear_labels_are_refused(tmp_path, names, cause):
    with pytest.raises(BhavaError, match=cause):
        read_dataset([make(tmp_path, names)])


def test_a_plain_folder_takes_an_assumed_label(tmp_path):
    assert found(make(tmp_path, ["may/1.wav", "june/1.wav"]), label="neutral") == [("neutral", None)] * 2


def test_a_folders_manifest_speaks_for_it(tmp_path):
    (make(tmp_path, ["sad/1.wav", "sad/2.wav"]) / "manifest.csv").write_text(
        "path,label,speaker\nsad/1.wav,x,A\n"
    )
    assert found(tmp_path) == [("x", "a")]
    assert codes(tmp_path) == ["files_left_out"]


def test_the_real_corpora(data):
    dataset = read_dataset([data / "ravdess", data / "emodb"])
    counts = Counter((clip.source, clip.label) for clip in dataset.clips)
    assert (len(dataset.clips), len({clip.person for clip in dataset.clips})) == (1440 + 535, 24 + 10)
    assert (counts["ravdess", "neutral"], counts["ravdess", "calm"], counts["emodb", "angry"]) == (
        96,
        192,
        127,
    )
    assert dataset.only(["Anger", "fear"]).labels == ["angry", "fearful"]
