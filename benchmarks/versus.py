"""Our methods and scores against the peers'."""

import os
import time
import warnings
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, groupby
from unittest.mock import patch

import numpy as np

from benchmarks.measuring import (
    BUDGET,
    N_ITER,
    Size,
    cpu_time,
    header,
    in_own_process,
    load,
    peak_megabytes,
    row,
    scene_file,
)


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
    Case("ss_ilrma", "pra ILRMA", Size(bases=2)),
    Case("ilrma_t", "pra ILRMA"),
    Case("overiva", "pra AuxIVA gauss"),
    Case("cacgmm", "ssspy cACGMM"),
    Case("hva", "ssspy HVA", Size(hop=2048)),
]


ROUNDS = 3
HEADLINE = [
    Case("iva", "pra AuxIVA"),
    *(Case(m, "pra ILRMA") for m in ("ilrma", "ilrma_alt_sim")),
    Case("ilrma", "pra ILRMA", Size(channels=3)),
    *(Case(m, "ssspy PDSIVA", POSTER) for m in ("pds_iva", "sparse_iva")),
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
    from benchmarks.peers import NOT_LINEAR, PEERS
    from bss_methods.audio.stft import Stft
    from bss_methods.steps.whitening import covariances, symmetric_whitening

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


def avx2_only():
    """The environment that keeps numba, NumPy and OpenBLAS to AVX2, or None if they already are."""
    found = np.show_config(mode="dicts")["SIMD Extensions"]["found"]
    if wider := [name for name in found if name == "X86_V4" or name.startswith("AVX512")]:
        numba = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
        return numba | {"NPY_DISABLE_CPU_FEATURES": " ".join(wider), "OPENBLAS_CORETYPE": "Haswell"}
    return None


def instruction_sets(folder):
    """The headline ratios, with both sides on each instruction set. Medians of `ROUNDS`."""
    sets = {"AVX-512": {}, "AVX2": limits} if (limits := avx2_only()) else {"native": {}}
    header("ours", "input", "peer", *(f"{name}: {c}" for name in sets for c in ("s", "ratio")))
    for (peer, size), group in groupby(HEADLINE, lambda case: (case.peer, case.size)):
        cases, path, seconds = list(group), scene_file(size.channels, size.rate, folder), []
        for environment in list(sets.values()) * ROUNDS:
            with patch.dict(os.environ, environment):
                ours = [in_own_process(time_ours, case, path)["seconds"] for case in cases]
                seconds.append([*ours, in_own_process(time_peer, peer, size, path)["seconds"]])
        medians = np.median(np.reshape(seconds, (ROUNDS, len(sets), -1)), axis=0)
        for k, case in enumerate(cases):
            cells = [(f"{s[k]:.3f} / {s[-1]:.2f}", f"**{s[-1] / s[k]:.1f}**") for s in medians]
            row(f"`{case.method}`", size, peer, *chain(*cells))


def time_scores(path):
    import fast_bss_eval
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
