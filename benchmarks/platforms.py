"""Every method's SDR on one short scene, to compare two processors or systems."""

import argparse
import json
import platform
import sys
from pathlib import Path

import bss_methods as bss
from benchmarks.measuring import header, row
from bss_methods.kernels.processor import WIDTH
from tests.helpers import BLIND, RATE, easy_scene

N_ITER, TOLERANCE_DB = 30, 0.1


def sdr(method):
    mixture, references = (signals[:, : 3 * RATE] for signals in easy_scene())
    sources = bss.separate(mixture, RATE, method, n_iter=N_ITER)
    return float(bss.evaluate(references, sources).sdr.mean())


def compare(stored):
    header("method", "stored, dB", f"{platform.machine()}, {WIDTH} lanes, dB")
    gaps = []
    for method, expected in stored.items():
        row(method, f"{expected:.3f}", f"{(score := sdr(method)):.3f}")
        gaps.append(abs(score - expected))
    if not all(gap < TOLERANCE_DB for gap in gaps):
        sys.exit(f"a score differs by {TOLERANCE_DB} dB or more")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--save", type=Path)
    action.add_argument("--compare", type=Path)
    options = parser.parse_args()
    if options.save:
        options.save.write_text(json.dumps({method: sdr(method) for method in BLIND}))
    else:
        compare(json.loads(options.compare.read_text()))
