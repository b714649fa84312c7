"""The same results with other vector registers, and commands for other systems."""

import os
import subprocess
import sys

import numpy as np
import pytest

from bss_methods.kernels.processor import ACCUMULATORS, group_size
from bss_methods.shell import command_line
from tests.helpers import ROOT, final_images, random_spectrogram, relative_error

METHODS = "iva", "ilrma", "ss_ilrma"
SHAPE = 3, 150, 70  # 150 bins fill 10 wide blocks, or 19 narrow ones
NARROW_RUN = f"""
import sys
import numpy as np
from bss_methods.kernels.processor import WIDTH
from tests.helpers import final_images, random_spectrogram
assert WIDTH == 8
np.save(sys.argv[1], [final_images(name, random_spectrogram{SHAPE}, 8) for name in {METHODS}])
"""


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )


def test_the_narrowest_registers_give_the_same_sources(tmp_path):
    done = python(NARROW_RUN, tmp_path / "narrow.npy", NUMBA_CPU_NAME="generic")
    assert done.returncode == 0, done.stderr
    for name, narrow in zip(METHODS, np.load(tmp_path / "narrow.npy"), strict=True):
        assert relative_error(narrow, final_images(name, random_spectrogram(*SHAPE), 8)) < 1e-3


@pytest.mark.parametrize("count", range(1, 101, 9))
def test_groups_fit_the_registers_in_the_fewest_passes(count):
    size = group_size(count, registers_each=2)
    assert 2 * size <= ACCUMULATORS
    assert -(-count // size) == -(-count // (ACCUMULATORS // 2))


def test_a_disabled_compiler_is_named():
    code = "import bss_methods as bss; bss.separate([[0, 1, 2], [1, 0, 2]], 8000)"
    assert "BSSError: NUMBA_DISABLE_JIT is set" in python(code, NUMBA_DISABLE_JIT="1").stderr


@pytest.mark.parametrize(
    ("platform", "expected"),
    [("win32", r'"C:\My Study\python.exe" -P'), ("darwin", r"'C:\My Study\python.exe' -P")],
)
def test_commands_are_quoted_for_the_systems_shell(platform, expected, monkeypatch):
    monkeypatch.setattr("bss_methods.shell.sys.platform", platform)
    assert command_line([r"C:\My Study\python.exe", "-P"]) == expected
