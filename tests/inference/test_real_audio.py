"""The default model on real recordings. Run with -s to see the figures."""

from collections import defaultdict

import numpy as np
import pytest
import soxr
from support import encode_audio

from bhava.audio.decode import read_samples

RATE = 16_000
RAVDESS = {
    "01": "neutral",
    "03": "happy",
    "04": "sad",
    "05": "angry",
    "06": "fearful",
    "07": "disgusted",
    "08": "surprised",
}


@pytest.fixture(scope="module")
def ravdess(data, recognizer):
    """Each emotion's results, for every clip but the calm ones."""
    results = defaultdict(list)
    for code, label in RAVDESS.items():
        results[label] += recognizer.predict_many(sorted((data / "ravdess").glob(f"*/03-01-{code}-*")))
    assert sum(map(len, results.values())) == 1248
    return results


def test_an_unseen_corpus_is_labelled_well_above_chance(ravdess):
    recalls = {label: np.mean([each.label == label for each in found]) for label, found in ravdess.items()}
    print(f"RAVDESS UAR {np.mean(list(recalls.values())):.3f}")
    assert np.mean(list(recalls.values())) >= 0.45
    assert min(recalls.values()) > 0


def test_clips_of_every_emotion_get_a_label(ravdess):
    labelled = {label: np.mean([each.status == "ok" for each in found]) for label, found in ravdess.items()}
    print(f"Lowest share labelled {min(labelled.values()):.3f}")
    assert min(labelled.values()) >= 0.99, labelled


def test_music_animals_and_machines_get_no_emotion(data, recognizer):
    paths = [path for path in (data / "wild" / "nonspeech").iterdir() if not path.name.startswith("vocal_")]
    refused = [result.status == "no_speech" for result in recognizer.predict_many(paths)]
    print(f"no_speech for {sum(refused)} of {len(refused)}")
    assert np.mean(refused) >= 0.95


def test_everyday_speech_is_mostly_neutral(data, recognizer):
    results = list(recognizer.predict_many(data / "wild" / "speech"))
    assert {result.status for result in results} == {"ok"}
    print(f"Neutral share {np.mean([result.shares.get('neutral', 0) for result in results]):.3f}")
    assert np.mean([result.label == "neutral" for result in results]) >= 0.8


def test_every_format_gives_a_record_or_a_cause(data, recognizer):
    results = list(recognizer.predict_many(sorted((data / "wild" / "formats").glob("*/*"))))
    assert len(results) == 103
    assert all((result.status == "error") == bool(result.error) for result in results)
    assert sum(result.status != "error" for result in results) >= 85


def resampled(rate):
    return lambda samples: encode_audio(soxr.resample(samples, RATE, rate), rate)


CHANGES = {
    "quieter": lambda samples: encode_audio(samples / 3),
    "louder": lambda samples: encode_audio(samples * 0.99 / np.abs(samples).max()),
    "44.1 kHz": resampled(44_100),
    "22.05 kHz": resampled(22_050),
    "mp3": lambda samples: encode_audio(samples, kind="mp3", bit_rate=64_000),
    "opus": lambda samples: encode_audio(samples, kind="webm", bit_rate=32_000),
    "aac": lambda samples: encode_audio(samples, kind="m4a", bit_rate=64_000),
    "padding": lambda samples: encode_audio(np.pad(samples, (round(2.01 * RATE), 3 * RATE))),
    "one channel of two": lambda samples: encode_audio(np.outer(samples, (0, 1))),
    "opposite phase": lambda samples: encode_audio(np.outer(samples, (1, -1))),
}


@pytest.fixture(scope="module")
def confident(ravdess):
    results = [result for found in ravdess.values() for result in found if (result.confidence or 0) >= 0.6]
    return [(read_samples(result.file), result.label) for result in results[:: max(len(results) // 60, 1)]]


@pytest.mark.parametrize("change", CHANGES)
def test_confident_clips_keep_their_label(recognizer, confident, change):
    results = recognizer.predict_many(CHANGES[change](samples) for samples, _ in confident)
    kept = [result.label == label for result, (_, label) in zip(results, confident, strict=True)]
    print(f"{change}: {sum(kept)} of {len(kept)}")
    assert len(kept) >= 50 and np.mean(kept) >= 0.95
