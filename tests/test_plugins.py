"""Users' methods: their own settings reach them, or are refused by name."""

import numpy as np
import pytest

import bss_methods as bss
from bss_methods.metrics.extra import find_metric
from bss_methods.registry import find_method
from tests.helpers import RATE, easy_scene

MIXTURE = easy_scene()[0][:, :RATE]
TEMPLATES = {
    "source_model": "@bss.source_model(n_iter=2)\ndef mine(power, *, {0}):\n"
    "    seen.append({1})\n    return power.mean(axis=1, keepdims=True) ** -0.5",
    "mask": "@bss.mask(n_iter=2)\ndef mine(z, *, {0}):\n"
    "    seen.append({1})\n    return abs(z) / (abs(z) + 0.1)",
    "generator": "@bss.method(n_iter=2)\ndef mine(x, count, generator, *, {0}):\n"
    "    seen.append({1})\n    yield x",
    "plain": "def mine(x, rate, *, {0}):\n    seen.append({1})\n    return x",
}
every_kind = pytest.mark.parametrize("kind", TEMPLATES)
iterative_kinds = pytest.mark.parametrize("kind", ["source_model", "mask", "generator"])


def plugin(kind, parameter):
    """A method with one parameter, and a list of the values that it receives there."""
    names = {"bss": bss, "seen": []}
    exec(TEMPLATES[kind].format(parameter, parameter.partition("=")[0]), names)
    return names["mine"], names["seen"]


@every_kind
@pytest.mark.parametrize("name", ["alpha", "mu", "update", "spectrogram", "title", "keys"])
def test_her_setting_reaches_her_and_not_the_solver(kind, name):
    method, seen = plugin(kind, f"{name}=0.25")
    by_default = bss.separate(MIXTURE, RATE, method)
    np.testing.assert_array_equal(bss.separate(MIXTURE, RATE, method, **{name: 5}), by_default)
    assert (seen[0], seen[-1]) == (0.25, 5)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [("mask", "alpha", 0.5), ("mask", "mu", 2), ("source_model", "update", "iss")],
)
def test_the_solvers_setting_stays_in_reach(kind, name, value):
    (clashing, seen), (other, _) = plugin(kind, f"{name}=7"), plugin(kind, "other=7")
    expected = bss.separate(MIXTURE, RATE, other, **{name: value})
    assert not np.array_equal(expected, bss.separate(MIXTURE, RATE, other))
    renamed = bss.separate(MIXTURE, RATE, clashing, **{f"solver_{name}": value})
    np.testing.assert_array_equal(renamed, expected)
    assert set(seen) == {7}


@iterative_kinds
@pytest.mark.parametrize("name", ["window", "hop", "n_fft", "n_iter", "n_sources"])
def test_a_common_name_is_refused_where_the_run_uses_it(kind, name):
    with pytest.raises(bss.BSSError, match=f"mine: rename its setting '{name}'"):
        bss.separate(MIXTURE, RATE, plugin(kind, f"{name}=3")[0])


@every_kind
@pytest.mark.parametrize("name", ["ref_mic", "state", "stft", "rng", "seed", "model_config", "_x"])
def test_a_reserved_name_is_refused(kind, name):
    with pytest.raises(bss.BSSError, match=f"mine: rename its setting '{name}'"):
        bss.separate(MIXTURE, RATE, plugin(kind, f"{name}=0.5")[0])


@pytest.mark.parametrize("name", ["window", "hop", "n_fft", "n_iter"])
def test_a_plain_function_may_use_the_names_that_the_run_does_not(name):
    method, seen = plugin("plain", f"{name}=3")
    bss.separate(MIXTURE, RATE, method)
    bss.separate(MIXTURE, RATE, method, **{name: 5})
    assert seen == [3, 5]


def test_a_plain_function_that_asks_for_the_stft_may_not():
    with pytest.raises(bss.BSSError, match="rename its setting 'window'"):
        bss.separate(MIXTURE, RATE, lambda x, rate, stft, window=3: x)


def test_the_count_of_iterations_is_always_a_count():
    with pytest.raises(bss.BSSError, match="n_iter"):
        find_method(plugin("plain", "n_iter='auto'")[0]).settings({})


@every_kind
@pytest.mark.parametrize(
    ("parameter", "expected"),
    [("n_fft", 512), ("window", "blackman"), ("n_iter", 3), ("n_sources=None", 2), ("seed=0", 4)],
)
def test_a_parameter_may_ask_for_the_runs_value(kind, parameter, expected):
    method, seen = plugin(kind, parameter)
    bss.separate(MIXTURE, RATE, method, n_fft=512, window="blackman", n_iter=3, seed=4)
    assert set(seen) == {expected}


def test_the_default_hop_arrives_as_a_number():
    method, seen = plugin("generator", "hop")
    bss.separate(MIXTURE, RATE, method)
    assert seen == [1024]


@pytest.mark.parametrize("header", ["", "from __future__ import annotations\n"])
def test_a_type_imported_only_for_type_checkers_does_no_harm(header, tmp_path):
    (tmp_path / "typed.py").write_text(
        f"{header}from typing import Literal\n"
        "def typed(x: Array, rate, gain: Gain | None = 1.0, sign: Literal[1, -1] = 1) -> Array:\n"
        "    return sign * gain * x\n"
        "def peak(reference: Array, estimate: Array) -> float:\n"
        "    return estimate.max()\n"
    )
    method = str(tmp_path / "typed.py")
    plain = bss.separate(MIXTURE, RATE, method)
    assert np.allclose(bss.separate(MIXTURE, RATE, method, gain=2, sign=-1), -2 * plain)
    with pytest.raises(bss.BSSError, match="sign"):
        bss.separate(MIXTURE, RATE, method, sign=3)
    peaks = find_metric(f"{method}:peak", "peak").measure(MIXTURE, MIXTURE, RATE)
    assert peaks == {"peak": MIXTURE.max(axis=1).tolist()}
