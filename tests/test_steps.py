"""The steps refuse arrays that a kernel would misread, and exchange plain arrays faithfully."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bss_methods import BSSError
from bss_methods.audio import sound_files
from bss_methods.audio.stft import Stft
from bss_methods.steps import permutation
from bss_methods.steps.arrays import relative_to_mean
from bss_methods.steps.cepstrum import harmonic_mask
from bss_methods.steps.consistency import Consistency
from bss_methods.steps.demixer import NOISE, Demixer
from bss_methods.steps.joint_diagonal import ChannelGains
from bss_methods.steps.mosie import Mosie
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.packed_stft import PackedStft
from bss_methods.steps.primal_dual import primal_dual
from bss_methods.steps.thresholding import threshold_bins
from tests.helpers import RATE, easy_scene, random_spectrogram, relative_error


@pytest.fixture
def s():
    demixer = Demixer(random_spectrogram(2))
    model, gains = LowRankModel(demixer, 2, np.random.default_rng(0)), ChannelGains(demixer, 0.1, 2)
    return SimpleNamespace(demixer=demixer, model=model, gains=gains, power=demixer.power().copy())


# Each takes `spoil`, and applies it to one packed argument.
PACKED_CALLS = [
    lambda s, spoil: s.demixer.update(spoil(s.power)),
    lambda s, spoil: s.demixer.unpack(spoil(s.power)),
    lambda s, spoil: s.demixer.sum_over_bins(spoil(s.power)),
    lambda s, spoil: s.demixer.demixed_scale(spoil(s.power)),
    lambda s, spoil: s.demixer.to_images(spoil(s.demixer.x)),
    lambda s, spoil: s.demixer.filter(spoil(s.demixer.w), s.demixer.x),
    lambda s, spoil: s.demixer.filter(s.demixer.w, spoil(s.demixer.x)),
    lambda s, spoil: s.demixer.filter(s.demixer.w, s.demixer.x, spoil(s.demixer.x)),
    lambda s, spoil: setattr(s.demixer, "w", spoil(s.demixer.w)),
    lambda s, spoil: setattr(s.demixer, "x", spoil(s.demixer.x)),
    lambda s, spoil: setattr(s.model, "basis", spoil(s.model.basis)),
    lambda s, spoil: setattr(s.model, "activation", spoil(s.model.activation)),
    lambda s, spoil: s.model.update_basis(spoil(s.power)),
    lambda s, spoil: s.model.update_basis(s.power, spoil(s.power)),
    lambda s, spoil: s.model.update_activation(spoil(s.power)),
    lambda s, spoil: s.model.update_activation(spoil(s.power), s.power),
    lambda s, spoil: s.model.activation_sums(s.power, spoil(s.power)),
    lambda s, spoil: s.model.mean_over_bins(spoil(s.model.basis)),
    lambda s, spoil: s.gains.source_terms(s.power, spoil(s.power)),
    lambda s, spoil: s.gains.update(spoil(s.power), s.power),
    lambda s, spoil: s.gains.weights(spoil(s.power)),
    lambda s, spoil: s.gains.wiener_images(spoil(s.power)),
    lambda s, spoil: harmonic_mask(s.demixer, spoil(s.power), 1e-3, 0.1, 3),
    lambda s, spoil: threshold_bins(s.demixer, spoil(s.power), 0.1, 1, s.demixer.occupied),
    lambda s, spoil: s.demixer.update_and_sum(spoil(s.power)),
    lambda s, spoil: Mosie(s.demixer, 1.0, 0.5, 0.98, 1e-3).target(1, spoil(s.power)),
]
SPOILERS = [
    lambda array: array.mean(axis=2, keepdims=True),
    lambda array: array[1:],
    lambda array: array.astype(float),
    np.asfortranarray,
    np.ndarray.tolist,
]


@pytest.mark.parametrize("call", PACKED_CALLS)
def test_packed_arguments_are_checked(s, call):
    for spoil in SPOILERS:
        with pytest.raises(BSSError, match=r"should be .* shape \(.*got"):
            call(s, spoil)
    call(s, np.copy)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: Demixer(abs(s.demixer.spectrogram)), "complex array"),
        (lambda s: Demixer(s.demixer.spectrogram[0]), "channels, bins, frames"),
        (lambda s: Demixer(s.demixer.spectrogram, "ip3"), "unknown update rule"),
        (lambda s: Demixer(s.demixer.spectrogram, start="pac"), "unknown start"),
        (lambda s: Demixer(s.demixer.spectrogram, start="random"), "random generator"),
        (lambda s: s.demixer.pack(np.ones((2, 37, 1))), "70 frames"),
        (lambda s: s.demixer.update(np.ones((2, 69))), "70 frames"),
        (lambda s: s.demixer.update(np.ones((2, 70), complex)), "real array"),
        (lambda s: Demixer(random_spectrogram(3)).update(s.model.lazy_weights()), "shape"),
        (lambda s: s.demixer.set_matrices(np.ones((36, 2, 2))), "37 bins"),
        (lambda s: s.demixer.per_bin(np.ones(3)), "37 bins"),
        (lambda s: LowRankModel(s.demixer, 0, np.random.default_rng(0)), "n_bases"),
        (lambda s: s.model.set_factors(*s.model.factors()[::-1]), "T should be"),
        (lambda s: s.model.normalise(np.ones(3)), "2 sources"),
        (lambda s: s.model.normalise_bins(s.power), "bin_power"),
        (lambda s: relative_to_mean(s.demixer.unpack(s.power)), "power should be"),
        (lambda s: threshold_bins(s.demixer, s.power, 1, 1, s.demixer.occupied[1:]), "weights"),
        (lambda s: next(primal_dual(s.demixer, lambda z: np.ones((2, 1)), 1, 1, 1, 1)), "gains"),
        (lambda s: Consistency(s.demixer, Stft(72, 18, "hann", 8000, 999)), "bins and frames"),
        (lambda s: PackedStft(Stft(72, 18, "hann", 8000, 999)).inverse(s.demixer.x), "59 frames"),
        (lambda s: PackedStft(Stft(16, 4, "hann", 8000, 268)).inverse(s.demixer.x), "more bins"),
        (lambda s: permutation.refined_order(s.power[0], np.full((2, 70), 70), None), "0 to 69"),
    ],
)
def test_other_arguments_are_checked(s, call, message):
    with pytest.raises(BSSError, match=message):
        call(s)


def test_w_t_and_v_as_plain_arrays(s):
    rng = np.random.default_rng(1)
    w, t, v = rng.normal(size=(37, 2, 2)), rng.random((2, 37, 2)), rng.random((2, 2, 70))
    s.demixer.set_matrices(w)
    s.model.set_factors(t, v)
    for ours, wanted in zip([s.demixer.matrices(), *s.model.factors()], [w, t, v], strict=True):
        assert relative_error(ours, wanted) < 1e-6
    y = np.einsum("inm,mij->nij", w, s.demixer.unpack(s.demixer.x))
    assert relative_error(s.demixer.unpack(s.demixer.power()), abs(y) ** 2) < 1e-5
    assert relative_error(s.demixer.unpack(s.model.variance()), t @ v) < 1e-6


def test_normalising_bins_keeps_the_fit(s):
    s.demixer.update(s.model.weights())
    before = s.demixer.unpack(s.demixer.power() * s.model.weights())
    s.model.normalise_bins(s.demixer.normalise_bins())
    np.testing.assert_allclose(s.demixer.unpack(s.demixer.power()).mean(axis=2), 1, rtol=1e-4)
    assert relative_error(s.demixer.unpack(s.demixer.power() * s.model.weights()), before) < 1e-5


@given(st.integers(2, 3), st.integers(16, 90), st.floats(0.1, 1), st.integers(200, 3000))
@example(2, 59, 0.25, 500)  # a prime that the kernels leave to the library
def test_consistency_is_an_inverse_and_a_forward_transform(size, n_fft, share, n_samples):
    stft = Stft(n_fft, int(share * n_fft), "hamming", 8000, n_samples + 9 * n_fft)
    demixer = Demixer(random_spectrogram(size, stft.n_bins, stft.n_frames))
    consistent = stft.forward(stft.inverse(demixer.images()))
    expected = demixer.unpack(demixer.demixed_scale(demixer.pack(abs(consistent) ** 2))) + NOISE
    assert relative_error(demixer.unpack(Consistency(demixer, stft).power()), expected) < 1e-5


@given(st.integers(1, 3), st.integers(16, 90), st.floats(0.1, 1), st.integers(200, 3000))
@example(2, 64, 1.0, 1472)  # the recording fills every lane to its end
def test_packed_images_give_the_plain_ones_waveforms(size, n_fft, share, n_samples):
    stft = Stft(n_fft, int(share * n_fft), "hamming", 8000, n_samples + 9 * n_fft)
    images = Demixer(random_spectrogram(size, stft.n_bins, stft.n_frames)).images
    assert relative_error(images.waveforms(stft), stft.inverse(images())) < 1e-5


def test_packed_images_keep_an_empty_top_band():
    mixture = sound_files.resample(easy_scene()[0], RATE, 2 * RATE)
    mixture += 1e-4 * mixture.std() * np.random.default_rng(0).normal(size=mixture.shape)
    stft = Stft(1024, 256, "hamming", 2 * RATE, mixture.shape[1])
    demixer = Demixer(stft.forward(mixture))
    assert demixer.n_bins < 0.6 * stft.n_bins
    assert relative_error(demixer.images.waveforms(stft), stft.inverse(demixer.images())) < 1e-5


@pytest.mark.parametrize(
    "change",
    [
        lambda s: None,
        lambda s: s.model.update_activation(s.power),
        lambda s: s.model.update_basis(s.power),
        lambda s: s.model.normalise(np.array([2, 3])),
        lambda s: s.model.normalise_bins(s.power[:, :, :1].copy()),
        lambda s: s.model.set_factors(*(2 * each for each in s.model.factors())),
        lambda s: setattr(s.model, "basis", 2 * s.model.basis),
        lambda s: s.model.basis.fill(2),
        lambda s: s.model.activation.fill(2),
    ],
)
def test_sums_that_were_made_ahead_serve_only_while_they_are_right(s, change):
    power = s.demixer.update(s.model.lazy_weights(), and_power=True)
    change(s)
    sums = np.array(s.model.basis_sums(power))
    np.testing.assert_array_equal(sums, s.model.basis_sums(power.copy()))
