"""MFCCs, log-mels and the acoustic vector against librosa; the gate, input noise and pitch shift."""

import librosa
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import tone

from bhava.features.acoustic import NAMES
from bhava.features.frontend import FrontEnd
from bhava.features.kinds import Acoustic, LogMel, Mfcc, Waveform
from bhava.features.pitch import pitch
from bhava.features.prosody import measure_voice
from bhava.features.spectrum import istft, spectral_gate, stft
from bhava.training.augment import shift_pitch

RATE = 16_000
SHORT_FRAMES = {"n_fft": 512, "win_length": 400, "hop_length": 160, "window": "hamming"}


@pytest.fixture(scope="module")
def phrase(speech_samples):
    return speech_samples[: 4 * RATE] + noise(4 * RATE, 1e-3)


def noise(length, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, length).astype(np.float32)


@pytest.mark.parametrize(
    ("kind", "rate", "settings"),
    [
        (Mfcc(), RATE, {"n_mfcc": 40}),
        (
            Mfcc(coefficients=39, frame=1102, taper="hamming"),
            22_050,
            {"n_mfcc": 39, "win_length": 1102, "window": "hamming"},
        ),
    ],
)
def test_mfccs_and_both_deltas_agree_with_librosa(phrase, kind, rate, settings):
    orders = [librosa.feature.mfcc(y=phrase, sr=rate, **settings)]
    for _ in range(2):
        orders.append(librosa.feature.delta(orders[-1], width=5, mode="nearest"))
    np.testing.assert_allclose(kind.compute(phrase, rate), np.vstack(orders).T, atol=0.01)


def test_log_mel_agrees_with_librosa(phrase):
    levels = librosa.power_to_db(
        librosa.feature.melspectrogram(y=phrase, sr=RATE, n_mels=80, **SHORT_FRAMES)
    ).T
    ours = LogMel(bands=80, fft=512, frame=400, hop=160, taper="hamming").compute(phrase, RATE)
    np.testing.assert_allclose(ours, (levels - levels.min()) / np.ptp(levels), atol=1e-4)


def test_the_acoustic_vector_agrees_with_librosa_and_the_voice_measures(phrase):
    vector = Acoustic().compute(phrase, RATE)[0]
    assert vector.shape == (180,)
    cepstra = librosa.feature.mfcc(y=phrase, sr=RATE, n_mfcc=40, n_mels=80, **SHORT_FRAMES)
    np.testing.assert_allclose(vector[np.r_[:40, 120:160]], [*cepstra.mean(1), *cepstra.std(1)], atol=0.01)
    named, voice = dict(zip(NAMES, vector[160:], strict=True)), measure_voice(phrase, RATE)
    for name in "centroid", "bandwidth", "rolloff", "flatness":
        rate = {} if name == "flatness" else {"sr": RATE}
        frames = getattr(librosa.feature, f"spectral_{name}")(y=phrase, **rate, **SHORT_FRAMES)
        assert (named[name], named[f"{name}_deviation"]) == pytest.approx((frames.mean(), frames.std()), 1e-3)
    assert [named[name] for name in ("jitter", "shimmer", "hnr")] == pytest.approx(
        [voice.jitter, voice.shimmer, voice.hnr]
    )
    assert 2 ** (named["pitch"] / 12) == pytest.approx(voice.pitch, 0.1)


@pytest.mark.parametrize(("reading", "axis"), [("each", 0), ("all", None)])
def test_padding_stays_out_of_an_utterances_statistics(phrase, reading, axis):
    values = FrontEnd(Mfcc(normalise=reading), window=12 * RATE).extract(phrase)
    heard = values[values.any(axis=1)]
    assert len(heard) < len(values) / 2.5
    np.testing.assert_allclose(heard.mean(axis), 0, atol=1e-3)
    np.testing.assert_allclose(heard.std(axis), 1, atol=0.01)


@given(
    st.sampled_from([Mfcc(normalise="each"), LogMel(), Acoustic(), Waveform()]),
    st.integers(1, 6_000),
    st.sampled_from([0, 1e-6, 0.3]),
    st.sampled_from([8_000, 22_050]),
)
def test_any_piece_gives_finite_features(kind, length, size, rate):
    values = FrontEnd(kind, rate, gate=True).extract(noise(length, size))
    assert values.dtype == np.float32
    assert np.isfinite(values).all()


@given(st.integers(1, 3_000))
def test_istft_undoes_stft(length):
    samples = noise(length, 0.3)
    np.testing.assert_allclose(istft(stft(samples, fft=512, hop=128), length), samples, atol=1e-5)


def test_the_gate_turns_steady_noise_down_and_leaves_clean_speech(speech_samples):
    clean = speech_samples[: 4 * RATE]
    noisy = clean + noise(len(clean), clean.std() / 3)
    assert (spectral_gate(noisy, RATE) - clean).std() < 0.6 * (noisy - clean).std()
    assert (spectral_gate(clean, RATE) - clean).std() < 0.02 * clean.std()


def test_input_noise_has_its_size_and_is_the_same_each_time(phrase):
    front_end = FrontEnd(Waveform(), gain="none", noise=0.01)
    assert (front_end.extract(phrase)[:, 0] - phrase).std() == pytest.approx(0.01, 0.02)
    np.testing.assert_array_equal(front_end.extract(phrase), front_end.extract(phrase))


@pytest.mark.parametrize("semitones", [-2, 2, 7])
def test_pitch_shift_moves_the_pitch_and_keeps_length_and_level(semitones):
    voice = sum(tone(150 * harmonic, level=0.2 / harmonic) for harmonic in range(1, 9))
    shifted = shift_pitch(voice, RATE, None, semitones=semitones)
    assert (shifted.shape, shifted.dtype) == (voice.shape, np.float32)
    assert np.nanmedian(pitch(shifted, RATE)) == pytest.approx(150 * 2 ** (semitones / 12), 0.005)
    assert shifted.std() == pytest.approx(voice.std(), 0.05)


@pytest.mark.parametrize("settings", [{"frame": 4096}, {"coefficients": 129}, {"fft": 511}, {"deltas": 3}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert({"kind": "mfcc", **settings}, Mfcc)
