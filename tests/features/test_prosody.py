import msgspec
import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from bhava.audio.decode import read_samples
from bhava.features.prosody import MEASURES, VoiceMeasures, measure_voice, pitch, pool

RATE = 16_000


def voice(hertz=120.0, seconds=2.0, rate=RATE, *, jitter=0.0, shimmer=0.0, hnr=None, octaves=0.0):
    """Pulses that ring at two formants. Jitter and shimmer are exact means of the steps between cycles."""
    random = np.random.default_rng(0)

    def wander(size, count):
        values = random.standard_normal(count)
        return 1 + values * size / np.abs(np.diff(values)).mean()

    count = int(hertz * seconds)
    periods = wander(jitter, count) / (hertz * 2 ** np.linspace(0, octaves, count))
    samples = np.zeros(int((periods.sum() + 0.03) * rate))
    for start, size in zip(np.cumsum(periods), wander(shimmer, count), strict=True):
        at = int(np.ceil(start * rate)) + np.arange(int(0.02 * rate))
        time = at / rate - start
        ring = np.sin(2 * np.pi * 700 * time) + 0.4 * np.sin(2 * np.pi * 1250 * time)
        samples[at] += size * ring * np.exp(-700 * time)
    if hnr is not None:
        samples += random.standard_normal(len(samples)) * samples.std() * 10 ** (-hnr / 20)
    return (0.3 * samples).astype(np.float32)


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
@pytest.mark.parametrize("hertz", [65, 110, 233, 410, 650])
def test_pitch_is_within_half_a_percent(hertz, rate):
    samples = voice(hertz, 0.6, rate)
    track = pitch(samples, rate)
    assert len(track) == len(samples) * 100 // rate + 1
    assert track[6:-8] == pytest.approx(hertz, rel=0.005)


def test_pitch_frames_are_where_the_voice_is():
    gap = np.zeros(RATE, np.float32)
    voiced = np.flatnonzero(np.isfinite(pitch(np.concatenate([gap, voice(200, 1.0), gap]), RATE)))
    assert (voiced[0], voiced[-1]) == pytest.approx((100, 200), abs=2)


def test_noise_and_silence_have_no_voice():
    noise = np.random.default_rng(0).standard_normal(RATE).astype(np.float32)
    for samples in noise, np.zeros(RATE, np.float32), np.ones(RATE, np.float32):
        assert np.isnan(pitch(samples, RATE)).all()
        assert measure_voice(samples, RATE) == VoiceMeasures()


@pytest.mark.parametrize("hertz", [100, 210])
@pytest.mark.parametrize("size", [0.005, 0.02])
def test_jitter_and_shimmer_are_within_a_seventh(hertz, size):
    assert measure_voice(voice(hertz, jitter=size), RATE).jitter == pytest.approx(size, rel=0.14)
    assert measure_voice(voice(hertz, shimmer=4 * size), RATE).shimmer == pytest.approx(4 * size, rel=0.14)


def test_a_steady_voice_has_no_jitter_or_shimmer():
    steady = measure_voice(voice(137), RATE)
    assert steady.jitter < 0.001 and steady.shimmer < 0.005 and steady.hnr > 30


@pytest.mark.parametrize("hnr", [5, 15, 25])
def test_hnr_is_within_one_and_a_half_decibels(hnr):
    assert measure_voice(voice(hnr=hnr), RATE).hnr == pytest.approx(hnr, abs=1.5)


def test_range_of_a_glide_over_one_octave():
    assert measure_voice(voice(120, octaves=1), RATE).pitch_range == pytest.approx(0.8 * 12, abs=0.4)


def test_pace_and_pauses():
    swell = 0.2 + np.sin(np.pi * 5 * np.arange(2 * RATE, dtype=np.float32) / RATE) ** 2
    phrase, gap = voice(150)[: 2 * RATE] * swell, np.zeros(RATE, np.float32)
    measures = measure_voice(np.concatenate([gap, phrase, gap, phrase, gap]), RATE)
    assert measures.pace == pytest.approx(5, abs=0.2)
    assert measures.pauses == pytest.approx(1 / 5, abs=0.02)
    assert measures.loudness_variation == pytest.approx((20 * np.log10(swell)).std(), abs=1)


def test_gain_and_offset_change_nothing():
    samples = voice(jitter=0.01, shimmer=0.05, hnr=20)
    loud, soft = (msgspec.structs.astuple(measure_voice(x, RATE)) for x in (samples, samples / 500 + 0.01))
    assert soft == pytest.approx(loud, rel=0.01)


def test_pool_weighs_by_length_and_passes_over_what_is_missing():
    pooled = pool([VoiceMeasures(seconds=1, pitch=100, hnr=9), VoiceMeasures(seconds=3, pitch=200)])
    assert pooled == VoiceMeasures(seconds=4, pitch=175, hnr=9)
    assert pool([]) == VoiceMeasures()


@pytest.mark.filterwarnings("error")
@given(st.sampled_from([0, 1, 2, 399]) | st.integers(0, 8000), st.floats(40, 900), st.floats(-10, 40))
def test_any_length_gives_finite_measures_or_none(length, hertz, hnr):
    measures = measure_voice(voice(hertz, 0.5, hnr=hnr)[:length], RATE)
    assert all(getattr(measures, name) is None or np.isfinite(getattr(measures, name)) for name in MEASURES)


def test_real_speech_agrees_with_praat(data):
    cents, same_voicing, quality = [], [], []
    for path in sorted((data / "emodb").glob("*.flac"))[1::6]:
        samples = read_samples(path)
        track, ours = pitch(samples, RATE), measure_voice(samples, RATE)
        sound = parselmouth.Sound(samples.astype(float), RATE)
        reference = sound.to_pitch_ac(0.01, 60, pitch_ceiling=700)
        theirs = np.array([reference.get_value_at_time(frame / 100) for frame in range(len(track))])
        cents += np.abs(1200 * np.log2(track / theirs))[np.isfinite(track * theirs)].tolist()
        same_voicing += (np.isnan(track) == np.isnan(theirs)).tolist()
        pulses = call([sound, reference], "To PointProcess (cc)")
        jitter = call(pulses, "Get jitter (local)", 0, 0, 1e-4, 0.02, 1.3)
        shimmer = call([sound, pulses], "Get shimmer (local)", 0, 0, 1e-4, 0.02, 1.3, 1.6)
        hnr = call(sound.to_harmonicity_cc(minimum_pitch=60), "Get mean", 0, 0)
        quality.append([[ours.jitter, jitter], [ours.shimmer, shimmer], [ours.hnr, hnr]])
    assert np.median(cents) < 5 and np.mean(np.array(cents) > 100) < 0.03
    assert np.mean(same_voicing) > 0.94
    jitter, shimmer, hnr = np.transpose(quality, (1, 2, 0))
    assert all(np.corrcoef(pair)[0, 1] > 0.8 for pair in (jitter, shimmer, hnr))
    assert all(ours.mean() == pytest.approx(theirs.mean(), rel=0.2) for ours, theirs in (jitter, shimmer))
    # Praat matches windows of 17 ms, over which a voice changes more than over one cycle.
    assert 0 < hnr[0].mean() - hnr[1].mean() < 5.5
