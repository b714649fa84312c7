"""Which files a plug-in's results depend on."""

import pytest

from bss_methods.bench.digest import code_parts


@pytest.mark.parametrize(
    ("code", "covered", "ignored"),
    [
        ("def f():\n    from tools.inner import g", "deep.py", "other.py"),
        ("import importlib\nimportlib.import_module('other')", "other.py", "inner.py"),
        ("import bss_methods as bss\nbss.separate", "ozerov.py", "plots.py"),
        ("import bss_methods as bss\nbss.source_model", "spatial.py", "ozerov.py"),
    ],
)
def test_a_plugin_covers_what_it_can_reach(code, covered, ignored, tmp_path):
    (tmp_path / "tools").mkdir()
    files = {"mine": code, "other": "", "tools/inner": "from . import deep", "tools/deep": ""}
    for name, text in files.items():
        (tmp_path / f"{name}.py").write_text(text)
    names = {file.name for file, _ in code_parts(tmp_path / "mine.py")}
    assert covered in names
    assert ignored not in names
