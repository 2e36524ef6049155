from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bhava.corpora.dataset import Clip
from bhava.corpora.read import read_dataset
from bhava.corpora.splits import check_protocol, inner_folds, make_split
from bhava.errors import BhavaError


def corpus(speakers, source="mine", takes=6):
    return [
        Clip(Path(f"{source}/{speaker}-{take}.wav"), "abc"[take % 3], speaker and str(speaker), source)
        for speaker in speakers
        for take in range(takes)
    ]


def split(clips, *args):
    return make_split(clips, list(map(str, range(len(clips)))), *args)


def people(clips, indices):
    return {clips[index].person for index in indices}


def codes(result):
    return [warning.code for warning in result.warnings]


SPEAKER_PROTOCOLS = ["speaker-folds", "speaker-folds:3", "loso", "speaker-70-15-15", "speaker-rotations"]


@pytest.mark.parametrize("protocol", [*SPEAKER_PROTOCOLS, "speakers:1,2", "clip-folds", "clip-80-20"])
@given(speakers=st.integers(4, 12), seed=st.integers(0, 99))
def test_no_speaker_or_recording_is_on_two_sides(protocol, speakers, seed):
    clips = corpus(range(1, speakers + 1))
    audio = [str(each) for each in np.random.default_rng(seed).integers(3 * len(clips), size=len(clips))]
    result = make_split(clips, audio, protocol, seed)
    assert (
        result.unseen_speakers == (not protocol.startswith("clip")) == ("split_by_clip" not in codes(result))
    )
    for fold in result.folds:
        parts = [fold.train, fold.test] + [fold.validation] * (fold.validation is not None)
        sides = [[{audio[index] for index in part} for part in parts]]
        sides += [[people(clips, part) for part in parts]] * result.unseen_speakers
        for sets in sides:
            assert sum(map(len, sets)) == len(set().union(*sets))
    if len(result.folds) > 1:
        assert sorted(np.concatenate([fold.test for fold in result.folds])) == list(range(len(clips)))


def test_the_seed_decides_the_folds():
    clips = corpus(range(1, 21))
    first, again, other = (split(clips, "speaker-folds", seed).folds[0].test.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_70_15_15_counts_speakers():
    clips = corpus(range(1, 21))
    (fold,) = split(clips, "speaker-70-15-15").folds
    assert [len(people(clips, part)) for part in (fold.train, fold.validation, fold.test)] == [14, 3, 3]


def test_in_rotations_the_next_speaker_validates():
    clips = corpus([1, 2, 10])
    pairs = [
        (*people(clips, f.test), *people(clips, f.validation))
        for f in split(clips, "speaker-rotations").folds
    ]
    assert pairs == [("1", "2"), ("2", "10"), ("10", "1")]


def test_clip_splits_keep_the_labels_shares():
    clips = corpus([1], takes=60)
    (fold,) = split(clips, "clip-80-20").folds
    assert Counter(clips[index].label for index in fold.test) == {"a": 4, "b": 4, "c": 4}


def test_speakers_with_one_label_are_spread_over_the_folds():
    clips = [Clip(Path(str(at)), "ab"[at < 5], str(at)) for at in range(10)]
    assert all({clips[index].label for index in fold.test} == {"a", "b"} for fold in split(clips).folds)


@pytest.mark.parametrize("source", ["ravdess", "manifest"])
def test_published_folds(source):
    clips = corpus([f"{actor:02}" for actor in range(1, 25)], source)
    folds = split(clips, "ravdess-emobox").folds
    assert len(folds) == 6
    assert {clips[index].speaker for index in folds[0].test} == {"01", "11", "20", "21"}
    assert len(split(clips, "ravdess-luna-jimenez").folds) == 5
    assert len(split(corpus(range(1001, 1092), "cremad"), "cremad-emo-superb").folds) == 5


def test_published_folds_refuse_other_speakers():
    with pytest.raises(BhavaError, match="needs every speaker of ravdess"):
        split(corpus(range(1, 35), "banglaser"), "ravdess-emobox")


def test_known_corpora_number_their_own_speakers():
    clips = corpus(["03", "08"], "emodb") + corpus(["03"], "ravdess")
    assert len(split(clips, "loso").folds) == 3
    assert people(clips, split(clips, "speakers:8, ravdess/03").folds[0].test) == {"emodb/8", "ravdess/3"}
    with pytest.raises(BhavaError, match="could be emodb/3, ravdess/3"):
        split(clips, "speakers:03")
    with pytest.raises(BhavaError, match="no speaker '9'"):
        split(clips, "speakers:9")


def test_a_corpus_left_out_takes_its_speakers_with_it():
    clips = corpus([1, 2], "may.csv") + corpus([2, 3], "june.csv")
    result = split(clips, "leave-one-corpus-out")
    assert {fold.name: people(clips, fold.train) for fold in result.folds} == {
        "may.csv": {"3"},
        "june.csv": {"1"},
    }
    assert codes(result) == ["kept_out_of_training"]


@pytest.mark.parametrize("protocol", SPEAKER_PROTOCOLS)
@pytest.mark.parametrize("speakers", [[None], [1]])
def test_without_speakers_to_hold_out_the_result_says_so(protocol, speakers):
    result = split(corpus(speakers, takes=30), protocol)
    assert codes(result) == ["optimistic_score", "split_by_clip"]
    assert result.protocol.startswith("clip-folds")
    assert not result.unseen_speakers


def test_few_speakers_give_fewer_folds():
    assert split(corpus([1, 2, 3])).protocol == "speaker-folds:3"
    result = split(corpus([1, 2]), "speaker-70-15-15")
    assert (result.protocol, codes(result)) == ("leave-one-speaker-out", ["protocol_changed"])


def test_clips_without_a_speaker_are_never_tested():
    clips = corpus([1, 2, None])
    result = split(clips)
    assert [people(clips, fold.test) & {None} for fold in result.folds] == [set(), set()]
    assert codes(result) == ["optimistic_score"]


def test_a_label_that_only_the_test_speaker_has_is_reported():
    assert codes(split([*corpus([1, 2]), Clip(Path("z"), "rare", "2", "mine")])) == ["label_not_in_training"]


@pytest.mark.parametrize(
    ("speakers", "by_speaker"), [([1, 2, 3, 4], True), ([1, 2, 3, 4], False), ([1, 2], True)]
)
def test_inner_folds_stay_among_the_training_clips(speakers, by_speaker):
    clips = corpus(speakers)
    train = np.arange(6, len(clips))
    folds = inner_folds(clips, list(map(str, range(len(clips)))), train, 3, 0, by_speaker=by_speaker)
    assert len(folds) == 3
    for fold in folds:
        assert sorted([*fold.train, *fold.test]) == train.tolist()
        assert people(clips, fold.train).isdisjoint(people(clips, fold.test)) == (
            by_speaker and len(speakers) > 2
        )


@pytest.mark.parametrize("name", ["random", "speaker-folds:1", "speaker-folds:x", "speakers", "loso:3", ""])
def test_a_wrong_protocol_fails_before_any_work(name):
    with pytest.raises(BhavaError, match="speaker"):
        check_protocol(name)


def test_a_manifest_of_100_000_rows(tmp_path):
    rows = (f"clips/{at}.wav,{'abc'[at % 3]},s{at % 2000}\n" for at in range(100_000))
    (tmp_path / "m.csv").write_text("path,label,speaker\n" + "".join(rows))
    clips = read_dataset([tmp_path / "m.csv"]).clips
    assert [len(fold.test) for fold in split(clips).folds] == [20_000] * 5
    with pytest.raises(BhavaError, match="pass the limit"):
        split(clips, "loso")
