"""Compiled methods against the plain equations, from the same start."""

from functools import partial

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bss_methods import threads
from bss_methods.audio.stft import Stft
from bss_methods.kernels import blocks
from bss_methods.kernels.jit import kernel
from bss_methods.kernels.lookup import table_row
from bss_methods.kernels.mosie import RHO_MAX, RHO_MIN, nu_place, raised_bracket, rho_place
from bss_methods.kernels.permutation import NEIGHBOURHOODS, neighbour_scores
from bss_methods.kernels.primal_dual import log_det_prox
from bss_methods.kernels.views import complexes, real_vector, reals
from bss_methods.methods.poster import threshold_scales
from bss_methods.steps import mosie, permutation
from bss_methods.steps.demixer import Demixer
from bss_methods.steps.mosie_table import table
from tests.helpers import final_images, random_spectrogram, relative_error
from tests.reference import demixing, low_rank, ozerov, poster

SIZES = [2, 3, 8]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("rule", ["ip", "ip2", "iss"])
@pytest.mark.parametrize(("model", "exponent"), [("laplace", 0.5), ("gauss", 1)])
def test_iva(size, rule, model, exponent):
    x = random_spectrogram(size)
    ours = final_images("iva", x, 4, update=rule, model=model, start="symmetric")
    assert relative_error(ours, demixing.iva(x, 4, rule, exponent)) < 2e-3


ALT = {"interval": 2, "n_retrain": 3}


@pytest.mark.parametrize(("size", "n_bases"), [(2, 10), (3, 3), (8, 2), (2, 25)])
@pytest.mark.parametrize(
    ("name", "settings", "as_printed"),
    [
        ("ilrma", {}, {}),
        ("ilrma_l1", {"weight": 20}, {"l1": 20}),
        ("t_ilrma", {"degrees": 5}, {"degrees": 5}),
        ("t_ilrma", {"degrees": 1, "domain": 1.5}, {"degrees": 1, "domain": 1.5}),
        ("ilrma_alt", ALT, ALT | {"alt_until": 6}),
        ("ilrma_sim", {"weight": 0.7}, {"weight": 0.7, "sim_after": 0}),
        ("ilrma_alt_sim", ALT | {"weight": 2}, ALT | {"weight": 2, "alt_until": 3, "sim_after": 3}),
    ],
)
def test_ilrma_family(size, n_bases, name, settings, as_printed):
    x = random_spectrogram(size)
    postfilter = {"exponent": 0.5, "xi_min": 0.01} if "alt" in name or "sim" in name else {}
    ours = final_images(name, x, 6, n_bases=n_bases, update="ip", **settings, **postfilter)
    assert relative_error(ours, low_rank.ilrma(x, 6, n_bases, 0, **as_printed, **postfilter)) < 2e-3
    if name != "ilrma":  # the comparison would notice a variant that did nothing
        assert relative_error(ours, low_rank.ilrma(x, 6, n_bases, 0)) > 1e-2


def test_consistent_ilrma():
    x, stft = random_spectrogram(2, 33, 70), Stft(64, 16, "hann", 16_000, 67 * 16)
    expected = low_rank.consistent_ilrma(x, 6, 2, 0, lambda y: stft.forward(stft.inverse(y)))
    assert (
        relative_error(final_images("consistent_ilrma", x, 6, n_bases=2, stft=stft), expected)
        < 2e-3
    )


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("n_iter_start", "n_first"), [(0, 0), (1, 1), (30, 2)])
def test_fastmnmf(size, n_iter_start, n_first):
    x = random_spectrogram(size)
    ours = final_images("fastmnmf", x, 6, n_bases=3, n_iter_start=n_iter_start)
    assert relative_error(ours, low_rank.fastmnmf(x, 6, 3, 0, n_first)) < 1e-3


@pytest.mark.parametrize(
    ("size", "n_bins", "n_bases"), [*((size, 37, 2) for size in SIZES), (2, 300, 2), (2, 300, 5)]
)
def test_ozerov(size, n_bins, n_bases):
    x, noises = random_spectrogram(size, n_bins), ozerov.annealing(0.5, 0.05, 8)
    ours = final_images("ozerov_mnmf", x, 8, n_bases=n_bases, noise_start=0.5, noise_end=0.05)
    assert relative_error(ours, ozerov.ozerov(x, noises, n_bases, 0)) < 1e-3


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", ["pds_fdica", "pds_iva", "sparse_iva", "hva"])
def test_masks(size, name):
    x = random_spectrogram(size)
    per_bin, per_frame = threshold_scales(Demixer(x))
    mask = {
        "pds_fdica": partial(poster.fdica_mask, threshold=0.03 * per_bin * 0.8),
        "pds_iva": partial(poster.iva_mask, threshold=per_frame * 0.8),
        "sparse_iva": partial(poster.sparse_mask, lambda1=2 * per_frame, lambda2=0.01 * per_bin),
        "hva": partial(poster.harmonic_mask, floor=1e-3 * per_bin, threshold=0.08, kappa=3),
    }[name]
    settings = {"threshold": 0.08 * (37 / 2049) ** 0.5, "n_shrink": 3} if name == "hva" else {}
    ours = final_images(name, x, 10, mu=0.8, alpha=1.2, **settings)
    assert relative_error(ours, poster.primal_dual(x, mask, 10, 0.8, 1.2)) < 1e-3


@kernel
def prox_kernel(size):
    def loop(matrices, mu):
        for b in range(len(matrices)):
            log_det_prox(complexes(matrices)[b], mu, size)

    return loop


@given(st.sampled_from(SIZES), st.integers(0, 1000), st.floats(0.01, 10), st.floats(-2, 2))
def test_log_det_prox(size, seed, mu, log_scale):
    w = 10**log_scale * np.random.default_rng(seed).normal(size=(20, size, size, 2)) @ [1, 1j]
    packed = blocks.pack(w)
    prox_kernel(size)(packed, mu)
    assert relative_error(blocks.unpack_complex(packed, 20), poster.log_det_prox(w, mu)) < 1e-4


@kernel
def bracket_kernel():
    def loop(first, last, rows, rho, nu, out):
        for b in range(first, last):
            (first_row, s), row = rho_place(reals(rho)[b]), real_vector(1)
            row[0], t = nu_place(first_row, reals(nu)[b])
            reals(out)[b] = raised_bracket(table_row(rows, row, 0), s, t)

    return loop


@pytest.mark.parametrize(("beta", "exponent"), [(1, 0.5), (1, 2), (0.5, 4), (2, 1)])
def test_mosie_bracket_matches_mpmath_over_its_range(beta, exponent):
    rng = np.random.default_rng(0)
    rho = np.r_[[RHO_MIN, RHO_MAX] * 3, 10 ** rng.uniform(-4, np.log10(50), 394)]
    nu = np.r_[0, 0, 128, 128, 1e11, 1e11, 10 ** rng.uniform(-8, 11, 197), rng.uniform(0, 30, 197)]

    def term(a, nu):
        return mpmath.gamma(a) * mpmath.hyp1f1(1 - mpmath.mpf(a), 1, -nu)

    exact = [
        float((term(r + beta / 2, n) / term(r, n)) ** exponent)
        for r, n in zip(rho, nu, strict=True)
    ]
    out = blocks.pack(np.zeros(400))
    bracket_kernel()(0, len(out), table(beta, exponent), blocks.pack(rho), blocks.pack(nu), out)
    np.testing.assert_allclose(blocks.unpack(out, 400), exact, rtol=2e-3 * max(1, exponent**2 / 2))


@pytest.mark.parametrize("exponent", [0.5, 2])
def test_mosie(exponent):
    demixer = Demixer(x := random_spectrogram(2))
    postfilter = mosie.Mosie(demixer, 1.0, exponent, 0.98, 1e-3)
    ours = demixer.unpack(postfilter.target(0.4, demixer.power()))
    w, whitened = demixing.identity(x), demixing.whiten(x)
    d = low_rank.mosie(x[0], demixing.images(w, whitened, x), 0.4, exponent=exponent, xi_min=1e-3)
    np.testing.assert_allclose(ours, d / abs(demixing.paths(w, whitened, x)) ** 2, rtol=0.03)


@given(st.integers(1, 70), st.integers(1, 5), st.booleans())
def test_packing_round_trip(n_bins, width, is_complex):
    plain = np.arange(n_bins * width).reshape(n_bins, width) * (1 + 2j if is_complex else 1.0)
    unpack = blocks.unpack_complex if is_complex else blocks.unpack
    np.testing.assert_array_equal(unpack(blocks.pack(plain), n_bins), plain)


@given(st.integers(2, 5), st.integers(0, 1000))
def test_alignment_undoes_any_shuffle(size, seed):
    rng = np.random.default_rng(seed)
    power = rng.gamma(0.5, size=(size, 120)) * rng.gamma(3, size=(90, size, 120))
    shuffle = rng.permuted(permutation.unchanged_order(power), axis=1)
    shuffled = permutation.reordered(power, shuffle).astype(np.float32)
    features, matches = permutation.activity(shuffled), permutation.Matches(shuffled, 4.0)
    order = permutation.refined_order(features, permutation.merged_order(features), matches)
    sources = permutation.reordered(shuffle, order)
    assert (sources == sources[0]).all()


def test_neighbour_scores():
    features = np.random.default_rng(0).normal(size=(30, 3, 11)).astype(np.float32)
    order = np.random.default_rng(1).permuted(permutation.unchanged_order(features), axis=1)
    scores, distance = np.zeros((30, 3, 3), np.float32), np.subtract.outer(range(30), range(30))
    neighbour_scores()(0, 30, features, order, scores)
    decay = sum((1 - 1 / n) ** (distance - 1.0) / (2 * n) for n in NEIGHBOURHOODS)
    ordered = permutation.reordered(features, order)
    expected = np.einsum("ik,knj,imj->inm", decay * (distance > 0), ordered, features)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize(
    "name", ["iva", "ilrma_sim", "sparse_iva", "hva", "ozerov_mnmf", "fastmnmf"]
)
def test_threads_do_not_change_a_bit(name, monkeypatch):
    x = random_spectrogram(2, 300, 150)
    alone = final_images(name, x, 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(threads, "CACHED_BYTES", 100_000)
    monkeypatch.setattr(threads, "BYTES_PER_THREAD", 100)
    np.testing.assert_array_equal(final_images(name, x, 4), alone)
