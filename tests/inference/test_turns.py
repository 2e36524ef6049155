import pytest

from bhava import BhavaError, Turn
from bhava.inference.turns import TurnTable

RTTM = "SPEAKER call 1 0.50 3.00 <NA> <NA> Zoë <NA> <NA>\nSPEAKER call 1 6.75 2.75 <NA> <NA> 2 <NA> <NA>\n"
TURNS = [Turn(0.5, 3.5, "Zoë"), Turn(6.75, 9.5, "2")]


def find(text, file="call.wav"):
    return TurnTable.parse(text).find(file, alone=False)


@pytest.mark.parametrize("text", [
    RTTM,
    RTTM.replace(" ", "\t").replace("\n", " \r\n"),
    RTTM.replace(".", ","),
    RTTM.replace("call", r"C:\calls\call.WAV"),
    RTTM.replace("<NA> <NA>\n", "0.93 <NA>\n"),
    RTTM.replace(" <NA>\n", "\n"),
    RTTM.replace(" <NA> <NA>\n", "\n"),
    RTTM.replace("SPEAKER", "\ufeffspeaker"),
    ";; a comment\n\nSPKR-INFO call 1 <NA> <NA> <NA> unknown 2 <NA> <NA>\n" + RTTM,
    "".join(RTTM.splitlines(True)[::-1]),
])  # fmt: skip
def test_rttm_is_read_as_diarisers_and_people_write_it(text):
    assert find(text) == TURNS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rttm_files_are_read_in_their_encoding(tmp_path, encoding):
    (tmp_path / "call.rttm").write_text(RTTM, encoding)
    assert TurnTable.of(tmp_path / "call.rttm").find("other.wav", alone=True) == TURNS


def test_names_may_hold_spaces_and_numbers():
    assert find(RTTM.replace("call", "my call 2"), "a/my call 2.wav") == TURNS
    assert find(RTTM.replace("call", "my_call"), "my call.wav") == TURNS
    assert find(RTTM.replace("Zoë", "Speaker 1"))[0].speaker == "Speaker 1"


@pytest.mark.parametrize("times", ["-1 2", "1 -2", "nan 2", "1 1e999", "0:01 2", "1"])
def test_a_bad_line_is_named(times):
    with pytest.raises(BhavaError, match="Line 2 "):
        find(RTTM.replace("6.75 2.75", times))


def test_turns_of_another_recording_are_not_used_in_a_batch():
    with pytest.raises(BhavaError, match="no recording 'other', only: call"):
        find(RTTM, "other.wav")
    with pytest.raises(BhavaError, match="no SPEAKER line"):
        find("start,end,speaker\n0,1,a\n")


def test_one_speakers_overlapping_turns_are_joined():
    turns = [Turn(0, 2, "a"), Turn(1, 3, "b"), Turn(1.5, 4, "a"), Turn(5, 6, "a")]
    assert set(TurnTable.of(turns).find(None, alone=True)) == {
        Turn(0, 4, "a"),
        Turn(1, 3, "b"),
        Turn(5, 6, "a"),
    }


def test_each_speaker_is_heard_in_their_own_turns(recognizer, speech, speech_samples):
    result = recognizer.predict(speech, turns=[*TURNS, Turn(100, 101, "late")])
    assert [segment.speaker for segment in result.segments] == list(result.speakers)[::-1] == ["Zoë", "2"]
    assert [warning.code for warning in result.warnings] == ["turns_past_end"]
    for turn, segment in zip(TURNS, result.segments, strict=True):
        alone = recognizer.predict(
            speech_samples[int(turn.start * 16_000) : int(turn.end * 16_000)], sample_rate=16_000
        )
        assert result.speakers[turn.speaker].scores == segment.scores == alone.scores
        assert segment.start == pytest.approx(turn.start + alone.segments[0].start, abs=1e-3)
