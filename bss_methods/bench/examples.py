"""Repeats one run, to get its audio for mir_eval and for the report."""

import base64
import warnings

import numpy as np
from mir_eval.separation import bss_eval_sources

from bss_methods import audio, spectrograms
from bss_methods.bench.runner import perform, prepared
from bss_methods.bench.store import Record, Store
from bss_methods.metrics import LIMIT_DB, Scorer

EXCERPT_SECONDS, PLAYBACK_RATE = 10, 16_000
REFEREE_SAMPLES = 2_000_000  # mir_eval is slow and greedy, so both scorers then get an excerpt


def _clips(signals: np.ndarray, mixture: np.ndarray, rate: int) -> list[Record]:
    """Sounds and pictures, on the scale of the mixture."""
    excerpts = np.vstack([mixture, signals])[:, : EXCERPT_SECONDS * rate]
    excerpts = audio.resample(excerpts, rate, PLAYBACK_RATE)
    excerpts *= 0.7 / max(np.abs(excerpts[0]).max(), 1e-30)
    top = spectrograms.levels(excerpts[:1], PLAYBACK_RATE).max()
    return [
        {
            "sound": base64.b64encode(audio.encode(heard, PLAYBACK_RATE, "MP3")).decode(),
            "picture": base64.b64encode(spectrograms.thumbnail(x, PLAYBACK_RATE, top)).decode(),
        }
        for x in excerpts[1:]
        for heard in [x / max(1, np.abs(x).max())]
    ]


def make_example(run: Record, store: Store) -> Record:
    record, sources = perform(run | {"curve_points": 1}, store)
    if sources is None:
        return record
    microphone = run["settings"].get("ref_mic", 0)
    scene, references, scorer, _ = prepared(store, run["scene_key"], microphone)
    checked = (
        references[:, :REFEREE_SAMPLES].astype(float),
        sources[:, :REFEREE_SAMPLES].astype(float),
    )
    ours = (scorer if references.shape[1] <= REFEREE_SAMPLES else Scorer(checked[0]))(checked[1])
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        if len(sources) <= 2:
            theirs = bss_eval_sources(*checked)[:3]
        else:  # its search for the order takes minutes beyond two sources
            theirs = bss_eval_sources(checked[0], checked[1][ours.permutation], False)[:3]
    mixture = scene.mixture[microphone]
    heard = np.vstack([mixture, references, sources[record["permutation"]]])
    return {
        "status": "ok",
        "sdr": record["sdr"],
        "ours": [ours.sdr.tolist(), ours.sir.tolist(), ours.sar.tolist()],
        "mir_eval": np.clip(theirs, -LIMIT_DB, LIMIT_DB).tolist(),
        "clips": _clips(heard, mixture, scene.sample_rate),
    }
