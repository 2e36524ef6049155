import numpy as np
import pytest
from support import encode_audio, tone

from bhava.audio.channels import mix
from bhava.audio.decode import read_samples
from bhava.errors import AudioError


def test_an_array_needs_its_rate_and_a_file_refuses_one():
    with pytest.raises(AudioError, match="Pass sample_rate="):
        read_samples(tone())
    with pytest.raises(AudioError, match="a file states its own rate"):
        read_samples(encode_audio(tone()), sample_rate=16_000)


@pytest.mark.parametrize(
    ("kind", "full", "zero"), [("i2", 2**15, 0), (">i2", 2**15, 0), ("i4", 2**31, 0), ("u1", 128, 128)]
)
def test_integers_are_scaled_by_their_type(kind, full, zero):
    samples = (tone() * full + zero).round().astype(kind)
    np.testing.assert_allclose(read_samples(samples, sample_rate=16_000), tone(), atol=0.005)


def test_either_axis_order_is_read():
    stereo = np.c_[tone(), tone(level=0.1)]
    for samples in (stereo, stereo.T):
        np.testing.assert_allclose(read_samples(samples, sample_rate=16_000), tone(level=0.3), atol=1e-6)


@pytest.mark.parametrize(("samples", "cause"), [
    (np.zeros((100, 100)), r"\(samples, channels\)"),
    (np.zeros((2, 2, 100)), r"\(samples, channels\)"),
    (np.zeros(100, np.int64), "not int64"),
    (np.zeros(100, complex), "not complex128"),
    (None, "not object"),
    ([[0.1], [0.1, 0.2]], "do not form an array"),
    ([0.1, np.nan], "non-finite"),
    ([0.1, -np.inf], "non-finite"),
])  # fmt: skip
def test_bad_arrays_are_refused_with_the_cause(samples, cause):
    with pytest.raises(AudioError, match=cause):
        read_samples(samples, sample_rate=16_000)


@pytest.mark.parametrize("shape", [(0,), (0, 2), (2, 0), (0, 0)])
def test_empty_arrays_hold_no_samples(shape):
    assert not len(read_samples(np.zeros(shape), sample_rate=16_000))


def test_mixing_flips_an_opposed_channel_and_keeps_a_different_one():
    np.testing.assert_allclose(mix(np.c_[tone(), -tone()]), tone())
    np.testing.assert_allclose(mix(np.c_[tone(), tone(700)]), (tone() + tone(700)) / 2)
