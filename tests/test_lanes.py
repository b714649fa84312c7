"""The vector type and the small linear algebra on it, against numpy."""

import re
import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bss_methods.kernels import blocks, elementary, fft, lanes, linalg, lookup
from bss_methods.kernels.jit import kernel
from bss_methods.kernels.processor import WIDTH
from bss_methods.kernels.views import complexes, real_vector, reals, scalars
from tests.helpers import ROOT, relative_error

seeds = st.integers(0, 10_000)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


@kernel
def arithmetic():
    def loop(complex_pair, real_pair, results):
        z, w = complexes(complex_pair)[0, 0], complexes(complex_pair)[0, 1]
        a, b, out = reals(real_pair)[0, 0], reals(real_pair)[0, 1], complexes(results)[0]
        out[0], out[1], out[2], out[3] = z + w, z - w, z * w, z / a
        out[4], out[5], out[6], out[7] = a + z, a - z, a * z, a / b
        out[8], out[9], out[10] = 2 - z, 0.5 * z, 3.0 / a
        out[11], out[12], out[13] = lanes.conj(z), lanes.abs2(z), lanes.real(z)
        out[14], out[15] = lanes.sqrt(lanes.abs2(a)), lanes.if_less(a, b, z, a)
        out[16], out[17] = lanes.at_least(a, b), lanes.at_most(a, 0.1)
        out[18], out[19], out[20] = lanes.lane_sum(a), lanes.lane_max(a), lanes.complex_zero()
        out[21], out[22] = lanes.complex_of(a, lanes.imag(z)), lanes.inverse_sqrt(lanes.abs2(z))
        out[23], out[24] = lanes.plus_product(a, z, w), lanes.plus_product(z, a, w)
        out[25], out[26] = lanes.plus_product(a, z, b), lanes.plus_product(a, a, b)

    return loop


@given(seeds)
def test_arithmetic(seed):
    (z, w), (a, b) = normal(seed, 2, WIDTH), normal(seed + 1, 2, WIDTH).real
    expected = np.broadcast_arrays(
        *(z + w, z - w, z * w, z / a, a + z, a - z, a * z, a / b, 2 - z, 0.5 * z, 3 / a),
        *(z.conj(), abs(z) ** 2, z.real, abs(a), np.where(a < b, z, a)),
        *(np.maximum(a, b), np.minimum(a, 0.1), a.sum(), a.max(), 0),
        *(a + 1j * z.imag, 1 / abs(z), a + z * w, z + a * w, a + z * b, a + a * b),
    )
    out = blocks.pack(np.full((WIDTH, len(expected)), 9 + 9j))
    arithmetic()(blocks.pack(np.c_[z, w]), blocks.pack(np.c_[a, b]), out)
    np.testing.assert_allclose(blocks.unpack_complex(out, WIDTH).T, expected, rtol=1e-5, atol=1e-5)


@kernel
def scaled_transpose():
    def loop(values, factors, out):
        for b in range(len(values)):
            for m in range(values.shape[1]):
                for j in range(values.shape[2]):
                    total = real_vector(2)  # must be zero again on every pass
                    total[1] += reals(values)[b][m][j] * scalars(factors)[m, j]
                    reals(out)[b, j, m] = total[0] + total[1]

    return loop


@given(st.integers(1, 40), st.integers(1, 4), st.integers(1, 5))
def test_views_index_like_arrays(n_bins, rows, columns):
    values, factors = normal(0, n_bins, rows, columns).real, normal(1, rows, columns).real
    out = blocks.pack(np.zeros((n_bins, columns, rows)))
    scaled_transpose()(blocks.pack(values), factors.astype(np.float32), out)
    np.testing.assert_allclose(blocks.unpack(out, n_bins), (values * factors).mT, rtol=1e-5)


@kernel
def looked_up():
    def loop(table, values, results):
        cell, position = lookup.octave_cell(reals(values)[0], 2)
        numbers = real_vector(2)
        numbers[1] = lookup.row_number(cell)
        row, out = lookup.table_row(table, numbers, 1), reals(results)[0]
        for k in range(8):
            out[k] = row[k]
        out[8] = position

    return loop


@given(seeds)
def test_table_lookup(seed):
    rng = np.random.default_rng(seed)
    table, cells = rng.random((40, 8), np.float32), rng.integers(40, size=WIDTH)
    positions = rng.integers(64, size=WIDTH) / 64
    values, out = 2.0 ** (cells // 4) * (1 + (cells % 4 + positions) / 4), blocks.zeros(1, 9)
    looked_up()(table, blocks.pack(values), out)
    np.testing.assert_array_equal(blocks.unpack(out, WIDTH), np.c_[table[cells], positions])


@kernel
def elementary_functions():
    def loop(values, out):
        reals(out)[0, 0] = elementary.exp(reals(values)[0])
        reals(out)[0, 1] = elementary.log(reals(out)[0, 0])

    return loop


@given(seeds, st.sampled_from([1e-3, 1, 79]))
def test_exp_and_log(seed, reach):
    values = np.random.default_rng(seed).uniform(-reach, reach, WIDTH).astype(np.float32)
    elementary_functions()(blocks.pack(values), out := blocks.zeros(1, 2))
    powers, logs = blocks.unpack(out, WIDTH).T.astype(float)
    np.testing.assert_allclose(powers, np.exp(values, dtype=float), rtol=5e-7 * max(1, reach))
    np.testing.assert_allclose(logs, np.log(powers), rtol=2e-7, atol=3e-7)


@kernel
def there_and_back():
    def loop(signals, plan, spectra):
        z, work = complexes(signals)[0], complexes(spectra)[0]
        fft.transform(z, plan, work, False)
        for k in range(signals.shape[1]):
            complexes(spectra)[1, k] = z[plan.places[k]]
        fft.transform(z, plan, work, True)

    return loop


@given(st.integers(1, 300) | st.sampled_from([1024, 2048, 4096, 11_520, 17 * 241]))
def test_fft_of_any_length(length):
    signals = normal(length, WIDTH, length)
    packed, spectra = blocks.pack(signals), blocks.zeros(2, length, 2)
    there_and_back()(packed, fft.plan(length), spectra)
    assert relative_error(blocks.unpack_complex(spectra[1:], WIDTH), np.fft.fft(signals)) < 2e-6
    assert relative_error(blocks.unpack_complex(packed, WIDTH), length * signals) < 2e-6


@kernel
def inverses():
    def loop(general, hermitian, results):
        out = complexes(results)[0]
        for k in range(3):
            out[0, k, k] = 1.0
        linalg.solve(complexes(general)[0], out[0], 3, 3)
        linalg.invert_hermitian(complexes(hermitian)[0], out[1], 3)

    return loop


@given(seeds)
def test_inverses(seed):
    general = normal(seed, WIDTH, 3, 3)
    general[::2, 0, 0] = 0  # only some lanes must pivot
    hermitian, out = general @ general.conj().mT + np.eye(3), blocks.zeros(1, 2, 3, 3, 2)
    inverses()(blocks.pack(general), blocks.pack(hermitian), out)
    transposed, lower = blocks.unpack_complex(out, WIDTH).swapaxes(0, 1)
    inverse = np.tril(lower) + np.tril(lower, -1).conj().mT
    assert abs(transposed.mT @ general - np.eye(3)).max() < 1e-3
    assert abs(inverse @ hermitian - np.eye(3)).max() < 1e-4


@pytest.mark.parametrize("spoil", [np.float64, np.asfortranarray])
def test_a_view_of_another_type_or_order_does_not_compile(spoil):
    values = blocks.zeros(2, 2, 2)
    with pytest.raises(Exception, match="reals"):
        scaled_transpose()(spoil(values), np.ones((2, 2), np.float32), values)


def test_the_worked_example_in_the_docs(tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.DOTALL)
    (path := tmp_path / "example.py").write_text(code)
    example = runpy.run_path(path)
    demixer = example["demixer"]
    expected = (abs(demixer.unpack(demixer.x)) ** 2 @ example["weights"]).T
    np.testing.assert_allclose(example["power"], expected, rtol=1e-5)
