import json
from collections import defaultdict

import msgspec
import numpy as np
import pytest
from support import write_audio

import bhava
from bhava.corpora.read import read_dataset
from bhava.evaluation.metrics import uar


@pytest.fixture(scope="module")
def voice(recognizer, speech):
    return recognizer.enroll(speech, neutral=True)


def test_calm_enrolment_makes_that_speech_neutral_and_only_when_asked(recognizer, speech, voice):
    before = recognizer.predict(speech)
    judged = recognizer.predict(speech, voice=voice)
    assert judged.label == "neutral" and judged.scores != before.scores
    assert recognizer.predict(speech) == before


def test_the_file_is_small_private_and_names_no_recording(recognizer, speech, run_cli, tmp_path):
    silent, path = write_audio(tmp_path / "silent.wav", np.zeros(16_000)), tmp_path / "me.voice"
    done = run_cli("enroll", speech, silent, "--neutral", "--output", path)
    assert done.returncode == 0 and "silent.wav holds no speech and was skipped" in done.stderr
    assert path.stat().st_size < 20_000 and path.stat().st_mode & 0o077 == 0
    assert json.loads(path.read_text())["format"] == 1 and ".wav" not in path.read_text()
    record = json.loads(run_cli("predict", speech, "--voice", path, "--format", "jsonl").stdout)
    assert record["scores"] == recognizer.predict(speech, voice=bhava.Voice.load(path)).scores


def test_too_little_speech_is_refused_with_advice(recognizer, speech_samples):
    with pytest.raises(bhava.BhavaError, match=r"Too little speech.*Add more recordings"):
        recognizer.enroll(speech_samples[:40_000], neutral=True, sample_rate=16_000)


def test_a_voice_of_another_encoder_is_refused_with_advice(recognizer, speech, voice):
    with pytest.raises(bhava.ModelError, match=r"another encoder.*bhava enroll"):
        recognizer.predict(speech, voice=msgspec.structs.replace(voice, encoder="other"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"format": 2}', "newer format"), (b"RIFF", "damaged"), (b'{"x":' * 100_000, "damaged")],
    ids=["newer", "not JSON", "nested"],
)
def test_a_damaged_or_newer_voice_file_names_the_cause(content, cause):
    with pytest.raises(bhava.ModelError, match=cause):
        bhava.Voice.from_bytes(content)


def test_enrolling_never_overwrites_a_recording(speech, run_cli):
    before = speech.read_bytes()
    assert run_cli("enroll", speech, "--output", speech).returncode == 2
    assert speech.read_bytes() == before


def test_unlabelled_clips_improve_unseen_speakers(recognizer, data):
    people, random = defaultdict(list), np.random.default_rng(0)
    for clip in read_dataset([data / "ravdess"]).only(recognizer.labels).clips:
        people[clip.person].append(clip)
    rows = []
    for own in list(people.values())[:8]:
        order = [own[at] for at in random.permutation(len(own))]
        voice = recognizer.enroll([clip.path for clip in order[:20]])
        for clip in order[20:]:
            answers = [recognizer.predict(clip.path, voice=given).label for given in (None, voice)]
            rows.append([recognizer.labels.index(label) if label else -1 for label in (clip.label, *answers)])
    truth, plain, judged = np.array(rows).T
    assert uar(truth, judged) > uar(truth, plain) + 0.05
