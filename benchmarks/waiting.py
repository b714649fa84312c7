"""What a person waits for: commands, long recordings and the whole workflow."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measuring import (
    RELEASE,
    ROOT,
    Size,
    header,
    in_own_process,
    row,
    scene_file,
    unpack_release,
)
from benchmarks.versus import Case, time_ours


def command(*arguments, cwd, copies=1, module="bss_methods", **environment):
    """Wall and processor seconds of `bss arguments`, started `copies` times at once."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    line, quiet = [sys.executable, "-m", module, *map(str, arguments)], subprocess.DEVNULL
    started = [
        subprocess.Popen(
            [part.replace("{n}", str(n)) for part in line],
            cwd=cwd,
            env=os.environ | environment,
            stdout=quiet,
            stderr=quiet,
        )
        for n in range(copies)
    ]
    if any([process.wait() for process in started]):
        sys.exit(f"failed: {line}")
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def waits(folder):
    import numpy as np

    from bss_methods.audio import sound_files

    path = scene_file(2, 16_000, folder)
    sound_files.write(Path(folder, "mixture.wav"), np.load(path)[0], 16_000)
    header("what a person waits for", "wall, s", "processor, s")

    def show(label, *arguments, **options):
        row(label, *(f"{value:.2f}" for value in command(*arguments, cwd=folder, **options)))

    show("`bss --help`", "--help")
    separate = "separate", "mixture.wav", "--overwrite", "-o", "out{n}", "--method"
    for method in "ilrma", "mira":
        for state in "cold", "warm":
            show(
                f"`bss separate`, {method}, {state} cache",
                *separate,
                method,
                BSS_CACHE_DIR=f"{folder}/{method}",
            )
    for state in "cold", "warm":
        show(
            f"8 at once, ilrma, {state} cache",
            *separate,
            "ilrma",
            copies=8,
            BSS_CACHE_DIR=f"{folder}/many",
        )


def cores(folder):
    header("method", "audio, s", "1 thread, wall s", "2 threads, wall s", "speed-up", "same SDR")
    for method, seconds in ("iva", 600), ("ilrma", 600), ("mira", 80), ("mira", 600):
        results = []
        for threads in "21":
            os.environ["OMP_NUM_THREADS"] = threads
            case = Case(method, "", Size(seconds=seconds))
            results.append(in_own_process(time_ours, case, scene_file(2, 16_000, folder)))
        two, one = results
        same = "yes" if abs(one["sdr"] - two["sdr"]) < 1e-6 else "no"
        row(
            f"`{method}`",
            seconds,
            f"{one['wall']:.1f}",
            f"{two['wall']:.1f}",
            f"**{one['wall'] / two['wall']:.2f}**",
            same,
        )


def main_job(folder):
    """`snakemake --cores 16` in an empty folder with a cold cache: here, and in the release."""
    header("the main job", "wall, s", "processor, s", "of which in the methods")
    for name, code in {f"release {RELEASE}": unpack_release(folder), "this code": ROOT}.items():
        (study := Path(folder, f"main job of {name}")).mkdir()
        settings = {"PYTHONPATH": str(code), "BSS_CACHE_DIR": str(study / "cache")}
        arguments = "--cores", 16, "--snakefile", code / "Snakefile"
        wall, seconds = command(*arguments, cwd=study, module="snakemake", **settings)
        records = (json.loads(path.read_text()) for path in study.glob("results/*/store/runs/*"))
        row(name, f"{wall:.0f}", f"{seconds:.0f}", f"{sum(r['seconds'] for r in records):.0f}")
