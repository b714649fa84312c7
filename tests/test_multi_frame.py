"""The steps and methods that span frames or spare microphones, against the plain equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bss_methods import BSSError
from bss_methods.kernels import blocks
from bss_methods.methods.ss_ilrma import sub_bands
from bss_methods.steps.angular_mixture import AngularMixture
from bss_methods.steps.beamformer import TallDemixer, beamformed
from bss_methods.steps.lagged import Lagged
from bss_methods.steps.reverberation import dereverberated, with_reverberation
from bss_methods.steps.whitened import Whitened
from bss_methods.steps.whitening import filtered, source_projection
from bss_methods.steps.wiener import component_variances, wiener_images
from tests.helpers import final_images, random_spectrogram, relative_error
from tests.reference import demixing, low_rank, multi_frame, ozerov


@given(
    st.integers(1, 4),
    st.lists(st.integers(-5, 9), min_size=1, max_size=4, unique=True),
    st.integers(60, 99),
)
def test_weighted_least_squares(size, lags, n_frames):
    x, targets = (random_spectrogram(n, 21, n_frames, seed) for seed, n in enumerate([size, 2]))
    weights = np.random.default_rng(0).random((21, n_frames))
    frames = Lagged(blocks.pack(x.swapaxes(0, 1)), lags)
    filters = frames.predictor(blocks.pack(targets.swapaxes(0, 1)), blocks.pack(weights))
    z = multi_frame.stacked(x, lags)
    expected = multi_frame.predictor(z, targets, weights) @ z
    assert relative_error(blocks.unpack_complex(frames.filter(filters), 21), expected) < 1e-3


@pytest.mark.parametrize(("size", "lags"), [(2, [2, 3, 4, 5, 6, 8, 10]), (4, [2, 3, 4])])
def test_wpe(size, lags):
    x = random_spectrogram(size)
    assert relative_error(dereverberated(x), multi_frame.wpe(x, lags)) < 1e-3


def test_wpd_and_the_reverberation_given_back():
    x, guide = random_spectrogram(3), random_spectrogram(2, seed=1)
    mixture = Whitened(x)
    dry = beamformed(mixture, mixture.to_blocks(guide))
    expected = multi_frame.wpd(x, guide, [0, 2, 3, 4])
    assert relative_error(*map(multi_frame.unit_power, (mixture.from_blocks(dry), expected))) < 1e-2
    ours = mixture.from_blocks(with_reverberation(mixture, dry, [0, -1, 2]))
    assert relative_error(ours, multi_frame.with_reverberation(x, expected, [0, -1, 2])) < 1e-2


@pytest.mark.parametrize(("size", "n_sources", "n_lags"), [(2, 2, 4), (2, 3, 4), (5, 4, 3)])
def test_wiener_filter(size, n_sources, n_lags):
    x, guide = random_spectrogram(size, 20, 200), random_spectrogram(n_sources, 20, 200, seed=1)
    mixture = Whitened(x)
    variances = component_variances(mixture, mixture.to_blocks(guide), 0.8, 0.2, size > n_sources)
    ours = mixture.from_blocks(wiener_images(mixture, variances, n_sources))
    expected = multi_frame.wiener(x, mixture.from_blocks(variances), n_sources, n_lags)
    assert relative_error(ours, expected) < 2e-3


def test_an_echo_follows_its_source():
    mixture, guide = Whitened(random_spectrogram(2)), np.zeros((1, 37, 70), np.complex64)
    guide[:, :, 10] = 1
    own, echo = mixture.from_blocks(
        component_variances(mixture, mixture.to_blocks(guide), 1, 0.2, False)
    )
    np.testing.assert_allclose(echo[0, 10:15] / own[0, 10], [0, 0, 0.08, 0.048, 0.0288], atol=1e-5)


@pytest.mark.parametrize(("size", "n_sources"), [(2, 2), (2, 3), (4, 2)])
def test_cacgmm(size, n_sources):
    x = random_spectrogram(size)
    clusters = AngularMixture(x, n_sources, np.random.default_rng(0))
    first = clusters.masks()
    for _ in range(8):
        clusters.update(clusters.bin_priors())
    assert relative_error(clusters.masks(), multi_frame.cacgmm(x, n_sources, 8, 0)) < 2e-3

    z = demixing.whiten(x)
    z = (z / np.linalg.norm(z, axis=0)).swapaxes(0, 1)
    covariance = (z * first[:, :, None]) @ z.conj().mT
    ssspy = pytest.importorskip("ssspy.bss.cacgmm")  # scripts/try-aarch64 has no peers
    peer = ssspy.CACGMM(n_sources, permutation_alignment=False, record_loss=False)
    peer._init_parameters = lambda rng: None  # it would draw a start of its own
    peer(z.swapaxes(0, 1), n_iter=7, mixing=first.mean(axis=2), covariance=covariance)
    assert relative_error(clusters.masks(), peer.posterior) < 2e-2


@given(st.integers(1, 60), st.integers(0, 90))
def test_shared_priors_are_means_over_the_bins_around(n_bins, width):
    clusters = AngularMixture(random_spectrogram(2, n_bins, 9), 3, np.random.default_rng(0))
    is_near = abs(np.subtract.outer(*[np.arange(n_bins)] * 2)) <= width // 2
    expected = is_near / is_near.sum(axis=1, keepdims=True) @ clusters.masks() + 1e-4
    assert relative_error(clusters.from_blocks(clusters.shared_priors((width,))), expected) < 1e-4


@pytest.mark.parametrize(("size", "n_sources"), [(2, 1), (4, 2), (3, 3), (8, 3)])
@pytest.mark.parametrize(("model", "exponent"), [("laplace", 0.5), ("gauss", 1)])
def test_overiva(size, n_sources, model, exponent):
    x = random_spectrogram(size)
    ours = final_images("overiva", x, 6, n_sources=n_sources, model=model)
    assert relative_error(ours, multi_frame.overiva(x, n_sources, 6, exponent)) < 2e-3


def test_overiva_against_pyroomacoustics():
    pra = pytest.importorskip("pyroomacoustics")
    x = random_spectrogram(4, 100)
    x /= np.sqrt(np.mean(abs(x) ** 2, axis=2, keepdims=True))  # so that both start alike
    theirs = pra.bss.auxiva(x.T.astype(complex), n_src=2, n_iter=10, proj_back=False).T
    theirs = demixing.images(demixing.identity(theirs), theirs, x)
    ours = final_images("overiva", x, 10, n_sources=2, model="laplace", start="identity")
    assert relative_error(ours, theirs) < 1e-2


@pytest.mark.parametrize("size", [2, 3])
def test_ilrma_t(size):
    x = random_spectrogram(size)
    ours = final_images("ilrma_t", x, 6, n_bases=2, delay=2, n_taps=2, dry=True)
    assert relative_error(ours, multi_frame.ilrma_t(x, 6, 2, 0, [2, 3])) < 2e-3


def test_ss_ilrma():
    x = random_spectrogram(2, 60)
    bands = [slice(48, 60), slice(32, 60), slice(16, 48), slice(0, 32), slice(0, 16)]
    ours = final_images("ss_ilrma", x, 6, n_bases=2, splits=2, overlaps=2)
    assert relative_error(ours, multi_frame.ss_ilrma(x, bands, 3, 2, 0)) < 2e-3
    whole = final_images("ss_ilrma", x, 6, n_bases=2, splits=1, overlaps=1)
    assert relative_error(whole, low_rank.ilrma(x, 6, 2, 0)) < 2e-3 < relative_error(ours, whole)


@given(st.integers(1, 300), st.integers(1, 32), st.integers(1, 32))
def test_every_bin_lies_in_as_many_sub_bands(n_blocks, splits, overlaps):
    counts = np.zeros(n_blocks)
    for band in sub_bands(n_blocks, splits, overlaps):
        assert band.start < band.stop
        counts[band] += 1
    assert set(counts) == {overlaps}


def test_more_sources_than_channels_in_both_kinds_of_mnmf():
    x = random_spectrogram(2)
    ours = final_images("fastmnmf", x, 6, n_bases=3, n_sources=3)
    assert relative_error(ours, low_rank.fastmnmf(x, 6, 3, 0, 2, n_sources=3)) < 1e-3
    ours = final_images("ozerov_mnmf", x, 8, n_sources=3, noise_start=0.5, noise_end=0.05)
    assert relative_error(ours, ozerov.ozerov(x, ozerov.annealing(0.5, 0.05, 8), 2, 0, 3)) < 1e-3


def test_a_loud_steady_noise_takes_no_sources_place():
    rng = np.random.default_rng(0)
    talker, noise, hiss = rng.normal(size=(3, 3, 20, 400, 2)) @ [1, 1j]
    talker = np.array([1, 1, 1])[:, None, None] * talker[0] * (np.arange(400) % 2) * 3
    noise = np.array([1, -1, 0])[:, None, None] * noise[0]
    hum = 4 * noise / abs(noise[0]) + 0.01 * hiss
    assert (
        relative_error(filtered(source_projection(talker + hum, 1), talker + hum), talker[:1]) < 0.3
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: Lagged(x[..., 0, :]),
        lambda x: Lagged(x.astype(float)),
        lambda x: Lagged(x, []),
        lambda x: Lagged(x).predictor(x[:, :, 1:].copy()),
        lambda x: Lagged(x).predictor(x[1:]),
        lambda x: Lagged(x).covariance(x[:, 0, 1:, 0]),
        lambda x: Lagged(x, [0, 1]).filter(Lagged(x).predictor(x)),
        lambda x: Lagged(x[1:]).filter(Lagged(x).predictor(x)),
        lambda x: TallDemixer(random_spectrogram(2), 3),
        lambda x: TallDemixer(random_spectrogram(2), 1).update(x[..., 0, :].copy()),
        lambda x: AngularMixture(random_spectrogram(2), 3, np.random.default_rng(0)).update(x),
        lambda x: wiener_images(Whitened(random_spectrogram(2)), x[..., 0, :].copy(), 2),
    ],
)
def test_arrays_that_a_kernel_would_misread_are_refused(call):
    with pytest.raises(BSSError):
        call(Whitened(random_spectrogram(2)).x)
