"""Times us and the peers in turn: `python -m benchmarks.speed [PART ...]`.

Each measurement is a process of its own, on one thread, after a warm-up. A peer that would take
over BUDGET seconds runs fewer iterations, and its time for each iteration is scaled up.
"""

import argparse
import os
import platform
import tempfile

from benchmarks.arithmetic import arithmetic
from benchmarks.studies import datasets, edit_loop, libraries, variants
from benchmarks.versus import METHODS, SIZES, compare, instruction_sets, scores
from benchmarks.waiting import cores, main_job, waits

PARTS = {
    "methods": lambda folder: compare(METHODS, folder),
    "sizes": lambda folder: compare(SIZES, folder),
    **{part.__name__: part for part in (instruction_sets, scores, arithmetic, waits, cores)},
    **{part.__name__: part for part in (main_job, edit_loop, variants, libraries, datasets)},
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    for variable in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(variable, None)
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    print(platform.platform(), f"Python {platform.python_version()}", f"{os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().parts or PARTS:
            PARTS[name](scratch)
