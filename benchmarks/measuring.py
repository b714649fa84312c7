"""What the speed measurements share: inputs, clocks, processes and table rows."""

import multiprocessing
import resource
import subprocess
import tarfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path

ROOT, N_ITER, BUDGET = Path(__file__).parents[1], 200, 4.0
RELEASE = "a47a868"


CLIPS = "female1", "male1", "female2", "male2", "female4", "male3", "female3", "male4"


@dataclass(frozen=True)
class Size:
    channels: int = 2
    seconds: int = 10
    rate: int = 16_000
    n_fft: int = 4096
    hop: int = 1024
    bases: int = 10

    def __str__(self):
        changes = [
            f"{k} {v}" for k, v in vars(self).items() if v != getattr(Size, k) and k != "hop"
        ]
        return ", ".join(changes) or "standard"


def cpu_time(function, repeats=1):
    """Mean user time, and the result. System time is page faults, which would flatter us."""
    start = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    for _ in range(repeats):
        result = function()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_utime - start) / repeats, result


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@cache
def unpack_release(folder):
    """The first release's files, in a new folder under `folder`."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(release := Path(folder, "release"), filter="data")
    return release


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def simulate(channels, rate, path):
    import numpy as np

    from bss_methods.scenes.mixing import mix
    from bss_methods.scenes.recipe import Recipe
    from bss_methods.scenes.schema import Room

    sources = [ROOT / f"data/clips/{name}.flac" for name in CLIPS[:channels]]
    placed = {"room": Room(rt60=0.25), "angles": np.linspace(35, 140, channels).tolist()}
    filled = {"snr": 35, "sample_rate": rate, "n_microphones": channels}  # noise fills every band
    scene = mix(Recipe(name="speed", group="", sources=sources, **placed, **filled))
    np.save(path, [scene.mixture, scene.images[:, 0]])


@cache
def scene_file(channels, rate, folder):
    in_own_process(simulate, channels, rate, path := Path(folder, f"{channels}-{rate}.npy"))
    return path


def load(path, size):
    """The mixture at its full length, and a function that scores the start of an estimate."""
    import numpy as np

    import bss_methods as bss

    mixture, references = np.load(path)[:, :, -size.seconds * size.rate :]

    def sdr(estimates):
        return bss.evaluate(references, estimates[:, : references.shape[1]]).sdr.mean()

    return np.tile(mixture, max(1, size.seconds // 10)), sdr


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
