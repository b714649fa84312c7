"""Times us and the peers in turn: `python -m benchmarks.speed [PART ...]`.

Each measurement is a process of its own, on one thread, after a warm-up. A peer that would take
over BUDGET seconds runs fewer iterations, and its time for each iteration is scaled up.
"""

import argparse
import json
import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT, N_ITER, BUDGET = Path(__file__).parents[1], 200, 4.0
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


@dataclass(frozen=True)
class Case:
    method: str
    peer: str
    size: Size = field(default_factory=Size)
    settings: tuple = ()


POSTER = Size(n_fft=2048)
METHODS = [
    Case("iva", "pra AuxIVA"),
    *(
        Case(m, "pra ILRMA")
        for m in ("ilrma", "ilrma_l1", "ilrma_alt", "ilrma_sim", "ilrma_alt_sim")
    ),
    *(Case(m, "ssspy PDSIVA", POSTER) for m in ("pds_iva", "sparse_iva")),
    Case("ozerov_mnmf", "numpy EM", Size(bases=2)),
    Case("mira", "pra ILRMA"),
    Case("iva", "pra AuxIVA gauss", settings=(("model", "gauss"),)),
    Case("iva", "ssspy IVA IP2", settings=(("update", "ip2"),)),
    Case("iva", "ssspy IVA ISS", settings=(("update", "iss"),)),
    Case("ilrma", "ssspy ILRMA ISS", settings=(("update", "iss"),)),
    Case("fdica", "ssspy FDICA"),
    Case("t_ilrma", "ssspy t-ILRMA"),
    Case("consistent_ilrma", "pra ILRMA"),
    Case("fastmnmf", "pra FastMNMF2"),
    Case("hva", "ssspy HVA", Size(hop=2048)),
]
SHAPES = [
    *(Size(channels=n) for n in (3, 4, 6, 8)),
    *(Size(seconds=n) for n in (1, 600)),
    Size(rate=48_000, n_fft=8192, hop=2048),
    *(Size(n_fft=n, hop=n // 4) for n in (512, 8192)),
]
SIZES = [
    *(
        Case(m, p, size)
        for size in SHAPES
        for m, p in [("iva", "pra AuxIVA"), ("ilrma", "pra ILRMA")]
    ),
    *(Case("ilrma", "pra ILRMA", Size(bases=n)) for n in (2, 30)),
]


def cpu_time(function, repeats=1):
    """Mean user time, and the result. System time is page faults, which would flatter us."""
    start = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    for _ in range(repeats):
        result = function()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_utime - start) / repeats, result


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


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


def time_ours(case, path, n_iter=N_ITER):
    import bss_methods as bss
    from bss_methods.registry import find_method

    (mixture, sdr), size = load(path, case.size), case.size
    settings = {"n_fft": size.n_fft, "hop": size.hop, **dict(case.settings)}
    settings |= {"n_bases": size.bases} if "n_bases" in find_method(case.method).parameters else {}

    def separate(signals, n):
        return bss.separate(signals, size.rate, case.method, n_iter=n, **settings)

    separate(mixture[:, -size.rate :], 45)
    repeats = 3 if size.seconds * size.channels**2 < 200 else 1
    start = time.perf_counter()
    seconds, sources = cpu_time(lambda: separate(mixture, n_iter), repeats)
    wall = (time.perf_counter() - start) / repeats
    return {"seconds": seconds, "wall": wall, "memory": peak_megabytes(), "sdr": sdr(sources)}


def time_peer(peer, size, path):
    """Its STFT is ours and counts. Its whitening, which gives it our start, does not."""
    import numpy as np

    from benchmarks.peers import NOT_LINEAR, PEERS
    from bss_methods.steps.whitening import covariances, symmetric_whitening
    from bss_methods.stft import Stft

    mixture, sdr = load(path, size)
    stft = Stft(
        size.n_fft,
        size.hop,
        "hann" if 2 * size.hop == size.n_fft else "hamming",
        size.rate,
        mixture.shape[1],
    )
    transform, x = cpu_time(lambda: stft.forward(mixture))
    microphone = x[0].copy()
    x = (
        x.astype(complex)
        if peer in NOT_LINEAR
        else (symmetric_whitening(covariances(x))[0] @ x.swapaxes(0, 1)).swapaxes(0, 1)
    )
    x = np.ascontiguousarray(x)
    PEERS[peer](x[:, :40, :40].copy(), 1, size.bases)
    one, _ = cpu_time(lambda: PEERS[peer](x, 1, size.bases).shape)
    three, y = cpu_time(lambda: PEERS[peer](x, 3, size.bases))
    n_iter, seconds = int(min(N_ITER, max(3, 3 * BUDGET / max(three, 1e-3)))), three
    while n_iter > 3:
        try:
            seconds, y = cpu_time(lambda n=n_iter: PEERS[peer](x, n, size.bases))
            break
        except np.linalg.LinAlgError:  # pyroomacoustics' ILRMA can turn singular
            n_iter = max(3, n_iter // 2)
    seconds += (seconds - one) / (n_iter - 1) * (N_ITER - n_iter) + 2 * transform
    memory = peak_megabytes()
    if peer not in NOT_LINEAR:
        gram = np.einsum("nij,mij->inm", y.conj(), y)
        y *= np.linalg.solve(
            gram, np.einsum("nij,ij->in", y.conj(), microphone)[..., None]
        ).transpose(1, 0, 2)
    quality = sdr(stft.inverse(y)) if np.isfinite(y).all() else np.nan
    return {"seconds": seconds, "memory": memory, "sdr": quality, "n_iter": n_iter}


@cache
def peer_result(peer, size, folder):
    return in_own_process(time_peer, peer, size, scene_file(size.channels, size.rate, folder))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compare(cases, folder):
    header("ours", "input", "peer", "ours, s", "peer, s", "ratio", "SDR, dB", "peak MB")
    for case in cases:
        ours = in_own_process(
            time_ours, case, scene_file(case.size.channels, case.size.rate, folder)
        )
        peer = peer_result(case.peer, case.size, folder)
        scaled = f" at {peer['n_iter']}" * (peer["n_iter"] < N_ITER)
        row(
            " ".join([f"`{case.method}`", *(value for _, value in case.settings)]),
            case.size,
            case.peer,
            f"{ours['seconds']:.3f}",
            f"{peer['seconds']:.2f}",
            f"**{peer['seconds'] / ours['seconds']:.1f}**",
            f"{ours['sdr']:.1f} / {peer['sdr']:.1f}{scaled}",
            f"{ours['memory']:.0f} / {peer['memory']:.0f}",
        )


def time_scores(path):
    import fast_bss_eval
    import numpy as np
    from mir_eval.separation import bss_eval_sources

    import bss_methods as bss

    warnings.simplefilter("ignore", FutureWarning)
    mixture, references = np.load(path).astype(float)
    pair = references, bss.separate(mixture, 16_000, "iva", n_iter=20)
    scorer = bss.Scorer(references)
    calls = [
        lambda: bss.evaluate(*pair),
        lambda: fast_bss_eval.bss_eval_sources(*pair, use_cg_iter=None),
        lambda: scorer(pair[1]),
        lambda: bss_eval_sources(*pair),
    ]
    for call in calls:
        call()
    return [cpu_time(call, n)[0] for call, n in zip(calls, (30, 10, 200, 5), strict=True)]


@cache
def score_times(folder):
    return in_own_process(time_scores, scene_file(2, 16_000, folder))


def scores(folder):
    first, fast, further, mir = score_times(folder)
    header("ours", "peer", "ours, ms", "peer, ms", "ratio")
    row(
        "`bss.evaluate`",
        "fast_bss_eval, exact",
        f"{first * 1e3:.1f}",
        f"{fast * 1e3:.0f}",
        f"**{fast / first:.1f}**",
    )
    row(
        "each further score",
        "mir_eval",
        f"{further * 1e3:.1f}",
        f"{mir * 1e3:.0f}",
        f"**{mir / further:.0f}**",
    )


def command(*arguments, cwd, copies=1, **environment):
    """Wall and processor seconds of `bss arguments`, started `copies` times at once."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    line, quiet = [sys.executable, "-m", "bss_methods", *map(str, arguments)], subprocess.DEVNULL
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

    from bss_methods import audio

    path = scene_file(2, 16_000, folder)
    audio.write(Path(folder, "mixture.wav"), np.load(path)[0], 16_000)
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
    header("10 minutes of audio", "1 thread, wall s", "2 threads, wall s", "speed-up", "same SDR")
    for method in "iva", "ilrma", "mira":
        results = []
        for threads in "21":
            os.environ["OMP_NUM_THREADS"] = threads
            case = Case(method, "", Size(seconds=600))
            results.append(in_own_process(time_ours, case, scene_file(2, 16_000, folder)))
        two, one = results
        same = "yes" if abs(one["sdr"] - two["sdr"]) < 1e-6 else "no"
        row(
            f"`{method}`",
            f"{one['wall']:.1f}",
            f"{two['wall']:.1f}",
            f"**{one['wall'] / two['wall']:.2f}**",
            same,
        )


def table2(folder):
    """Against the ILRMA row alone, scaled from one pyroomacoustics run and one mir_eval score."""
    arguments = "run", "--cores", "16", "--config", "experiments=[table2]"
    wall, ours = command(*arguments, cwd=folder)
    idle, _ = command(*arguments, cwd=folder)
    records = [json.loads(path.read_text()) for path in Path(folder).glob("results/*/store/runs/*")]
    per_run, per_score = peer_result("pra ILRMA", Size(), folder)["seconds"], score_times(folder)[3]
    theirs = sum(
        (1.4 if "song" in record["scene"] else 1) * (per_run + per_score * len(record["curve"]))
        for record in records  # the songs last 14 s
        if record["method"] == "ilrma"
    )
    header(
        "`table2`, processor s", "wall s", "peers' ILRMA row, s", "ratio", "nothing to do, wall s"
    )
    row(f"{ours:.0f}", f"{wall:.0f}", f"{theirs:.0f}", f"**{theirs / ours:.1f}**", f"{idle:.1f}")


def time_arithmetic():
    """ILRMA's useful GFLOP/s, and that of a loop of nothing but independent multiply-adds."""
    import numpy as np

    from bss_methods.registry import find_method
    from bss_methods.simd import blocks
    from bss_methods.simd.jit import kernel
    from bss_methods.simd.views import real_vector, reals
    from tests.helpers import random_spectrogram

    @kernel
    def multiply_adds():
        def loop(first, last, values):
            sums, factor, term = real_vector(12), reals(values)[0], reals(values)[1]
            for k in range(12):
                sums[k] = reals(values)[k]
            for _ in range(first, last):
                for k in range(12):
                    sums[k] = sums[k] * factor + term
            for k in range(12):
                reals(values)[k] = sums[k]

        return loop

    peak = 1e8 * 12 * 32 / cpu_time(lambda: multiply_adds()(0, 10**8, blocks.zeros(12)), 3)[0]
    steps = find_method("ilrma")(random_spectrogram(2, 2049, 160), 1000, np.random.default_rng(0))
    seconds, _ = cpu_time(lambda: [next(steps) for _ in range(100)], 5)
    # For each source, bin and frame: T V three times and four sums over 10 bases, 7 for the
    # elementwise terms, 18 for |y|², and 15 for the covariances.
    return 100 * 2 * 2049 * 160 * (7 * 2 * 10 + 7 + 18 + 15) / seconds / 1e9, peak / 1e9


def arithmetic(folder):
    reached, peak = in_own_process(time_arithmetic)
    header("ILRMA, GFLOP/s", "one core's measured float32 peak", "share")
    row(f"{reached:.0f}", f"{peak:.0f}", f"**{reached / peak:.0%}**")


PARTS = {
    "methods": lambda folder: compare(METHODS, folder),
    "sizes": lambda folder: compare(SIZES, folder),
    **{part.__name__: part for part in (scores, arithmetic, waits, cores, table2)},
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
