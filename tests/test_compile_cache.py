"""An edit to a kernel while a program runs must not leave wrong machine code in the cache."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

PROBE = """
from bss_methods.kernels.callee import value
from bss_methods.kernels.jit import kernel

@kernel
def probe():
    def loop():
        return value()
    return loop
"""
CALLEE = "from bss_methods.kernels.jit import inline\n@inline\ndef value():\n    return {}\n"
IMPORT = "from bss_methods.kernels.probe import probe"
EDIT = f"open('bss_methods/kernels/callee.py', 'w').write({CALLEE.format(22)!r})"


@pytest.mark.parametrize(
    ("before_running", "loaded"),
    [([IMPORT, EDIT], 1), (["import bss_methods.kernels.jit", EDIT, IMPORT], 22)],
)
def test_each_version_of_the_sources_gets_its_own_code(before_running, loaded, tmp_path):
    shutil.copytree(ROOT / "bss_methods", tmp_path / "bss_methods")
    kernels = tmp_path / "bss_methods/kernels"
    (kernels / "probe.py").write_text(PROBE)

    def run(*lines):
        """The kernel's value, and whether it came from the cache."""
        code = "\n".join([*lines, "print(probe()(), len(probe().stats.cache_hits))"])
        environment = os.environ | {"BSS_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", code]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment)
        return [int(word) for word in output.split()]

    (kernels / "callee.py").write_text(CALLEE.format(1))
    assert run(*before_running) == [loaded, False]
    assert run(IMPORT) == [22, False]
    (kernels / "callee.py").write_text(CALLEE.format(1))
    assert run(IMPORT) == [1, loaded == 1]
