"""ILRMA's public parts, and the values that methods log."""

import numpy as np
import pytest

import bss_methods as bss
from bss_methods.observing import observed_by
from bss_methods.runs.logbook import Logbook
from bss_methods.runs.timing import Stopwatch
from tests.helpers import RATE, cli, easy_scene, relative_error


def plain(ilrma):
    ilrma.update_T()
    ilrma.update_V()
    ilrma.update_W()


def rewriting(ilrma):
    ilrma.T, ilrma.P = ilrma.T * 1, ilrma.P + 0
    ilrma.update_T()
    ilrma.update_V()
    ilrma.V *= 1
    ilrma.W[:] += 0
    ilrma.update_W()


def own_bases(ilrma):
    P, R, V = ilrma.P, ilrma.R, ilrma.V
    ilrma.T *= np.sqrt((P / R**2) @ V.mT / ((1 / R) @ V.mT))
    ilrma.update_V()
    ilrma.update_W()


def own_activations(ilrma):
    ilrma.update_T()
    P, R, T = ilrma.P, ilrma.R, ilrma.T
    ilrma.V[:] *= np.sqrt(T.mT @ (P / R**2) / (T.mT @ (1 / R)))
    ilrma.update_W()


def own_weights(ilrma):
    ilrma.update_T()
    ilrma.update_V()
    ilrma.update_W(1 / (ilrma.T @ ilrma.V))


def own_spatial_update(ilrma):
    ilrma.update_T()
    ilrma.update_V()
    W = ilrma.W
    for n, U in enumerate(ilrma.covariances()):
        w = np.linalg.inv(W @ U)[:, :, n]
        W[:, n] = w.conj() / np.sqrt(np.einsum("im,imk,ik->i", w.conj(), U, w).real)[:, None]


def separated(function, n_sources=2, **settings):
    method = function if isinstance(function, str) else bss.ilrma_variant()(function)
    return bss.separate(easy_scene(n_sources)[0], RATE, method, seed=3, **{"n_iter": 20} | settings)


@pytest.mark.parametrize("function", [plain, rewriting])
@pytest.mark.parametrize("settings", [{}, {"start": "random", "update": "iss", "n_sources": 3}])
def test_with_no_idea_a_variant_is_ilrma_to_the_bit(function, settings):
    assert np.array_equal(separated(function, **settings), separated("ilrma", **settings))


@pytest.mark.parametrize("function", [own_bases, own_activations, own_weights, own_spatial_update])
def test_any_one_step_can_be_written_in_numpy(function):
    assert relative_error(separated(function), separated("ilrma")) < 2e-3


@pytest.mark.parametrize("name", "TVWP")
def test_a_change_in_place_takes_effect_as_an_assignment_does(name):
    def in_place(ilrma):
        getattr(ilrma, name)[1, 1] *= 3
        plain(ilrma)

    def assigning(ilrma):
        values = getattr(ilrma, name).copy()
        values[1, 1] *= 3
        setattr(ilrma, name, values)
        plain(ilrma)

    assert np.array_equal(separated(in_place), separated(assigning))
    assert not np.array_equal(separated(in_place), separated(plain))


def test_the_arrays_have_the_papers_shapes_and_relations():
    def looking(ilrma):
        ilrma.W = ilrma.W[:, ::-1] * 2
        X, Y = ilrma.X, ilrma.Y
        assert ilrma.T.shape == (2, X.shape[1], 4)
        assert ilrma.V.shape == (2, 4, X.shape[2])
        assert relative_error(Y, np.einsum("inm,mij->nij", ilrma.W, X)) < 1e-5
        assert relative_error(ilrma.P, abs(Y) ** 2) < 1e-4
        assert relative_error(ilrma.R, ilrma.T @ ilrma.V) < 1e-5
        plain(ilrma)

    separated(looking, n_iter=2, n_bases=4)


def test_w_is_left_alone_without_normalising():
    seen = []

    def watching(ilrma):
        seen.append(ilrma.W.copy())
        plain(ilrma)
        seen.append(ilrma.W.copy())

    separated(watching, n_iter=2, normalise_every=0)
    assert np.array_equal(seen[1], seen[2])


def test_no_write_is_lost_in_silence():
    def late(ilrma):
        V = ilrma.V
        ilrma.update_T()
        V *= 2

    def misshapen(ilrma):
        ilrma.V = ilrma.V.mT

    with pytest.raises(ValueError, match="read-only"):
        separated(late)
    with pytest.raises(bss.BSSError, match=r"V should be .*2 sources, 10 bases"):
        separated(misshapen)
    with pytest.raises(bss.BSSError, match="weights should have shape"):
        separated(lambda ilrma: ilrma.update_W(ilrma.V))


def logged_by(method, **settings):
    with observed_by(logbook := Logbook(Stopwatch(), wants_costs=True, checkpoints=None)):
        separated(method, **settings)
    return {name: np.array(series)[:, 1] for name, series in logbook.series.items()}


def test_ilrmas_cost_is_the_papers():
    expected = []

    def computing(ilrma):
        plain(ilrma)
        P, R = ilrma.P.astype(float), ilrma.R.astype(float)
        log_det = np.log(abs(np.linalg.det(ilrma.W.astype(complex)))).sum()
        expected.append((P / R + np.log(R)).sum() - 2 * P.shape[2] * log_det)

    assert logged_by(computing)["ilrma_cost"] == pytest.approx(expected, rel=1e-4, abs=5)
    assert logged_by("ilrma")["ilrma_cost"] == pytest.approx(expected, rel=1e-4, abs=5)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        *((name, {}) for name in ("iva", "fdica", "ilrma", "t_ilrma")),
        ("fastmnmf", {"n_iter_start": 0}),
        ("ozerov_mnmf", {"noise_start": 0.1, "noise_end": 0.1, "n_fft": 256}),
        ("iva", {"model": "gauss", "update": "iss"}),
        ("t_ilrma", {"degrees": 5, "domain": 1}),
    ],
)
def test_our_majorising_methods_lower_their_cost(method, settings):
    (cost,) = logged_by(method, **settings).values()
    assert len(cost) == 20
    assert np.diff(cost).max() < 1e-5 * np.ptp(cost)


@pytest.mark.parametrize("method", ["pds_iva", "pds_fdica"])
def test_the_primal_dual_methods_end_at_their_least_cost(method):
    cost = logged_by(method, n_iter=500)["cost"]
    assert cost[-1] < cost.min() + 1e-3 * np.ptp(cost)


def test_check_says_when_a_cost_rises_and_shows_a_traceback(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import bss_methods as bss\n"
        "@bss.ilrma_variant()\n"
        "def bumpy(ilrma):\n"
        "    ilrma.update_T(); ilrma.update_V(); ilrma.update_W()\n"
        "    bss.log(my_cost=lambda: abs(ilrma.iteration - 25))\n"
        "def broken(mixture, rate):\n"
        "    return mixture[7]\n"
    )
    text = cli("check", "mine.py:bumpy", cwd=tmp_path)
    assert "my_cost rises in 5 of 29 steps, first at iteration 26" in text
    assert "ilrma_cost never rises" in text
    text = cli("check", "mine.py:broken", cwd=tmp_path, ok=False, traceback=True)
    assert "return mixture[7]" in text
