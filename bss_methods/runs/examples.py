"""Repeats one run, to get its audio for mir_eval and for the report."""

import base64
import warnings
from functools import lru_cache

import numpy as np
from mir_eval.separation import bss_eval_sources

from bss_methods.audio import sound_files, spectrograms
from bss_methods.audio.tracks import Tracks
from bss_methods.metrics.bss_eval import Scorer
from bss_methods.runs.perform import PreparedScene, perform, prepare_scene
from bss_methods.runs.records import CROSS_CHECK_DB, Clip, Example, RunRecord
from bss_methods.runs.specs import RunSpec
from bss_methods.runs.store import Store

EXCERPT_SECONDS, PLAYBACK_RATE = 10, 16_000
CHECKED_SAMPLES = 2_000_000  # mir_eval is slow and greedy, so both scorers then get an excerpt
ROUNDING_ABOVE_DB = 60  # errors this small are rounding, in either scorer
DITHER = 1e-5


def disagreement(references: np.ndarray, sources: np.ndarray) -> float:
    """The largest difference in dB between our SDR, SIR or SAR and mir_eval's, in our order."""
    ours = Scorer(references).ratios(sources)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = bss_eval_sources(references, sources[ours.permutation], False)[:3]
    both = np.minimum([(ours.sdr, ours.sir, ours.sar), theirs], ROUNDING_ABOVE_DB)
    return float(np.abs(both[0] - both[1]).max())


def _excerpts(signals: np.ndarray, rate: int) -> np.ndarray:
    return sound_files.resample(signals[:, : EXCERPT_SECONDS * rate], rate, PLAYBACK_RATE)


class _SceneClips:
    """Sounds and pictures on the scale of a scene's mixture."""

    def __init__(self, scene: PreparedScene):
        self._rate = scene.mixed.sample_rate
        given = np.vstack([scene.mixed.mixture[scene.microphone], scene.references])
        excerpts = _excerpts(given, self._rate)
        self._gain = 0.7 / max(np.abs(excerpts[0]).max(), 1e-30)
        self._top = spectrograms.levels(Tracks.of(self._gain * excerpts[:1]), PLAYBACK_RATE).max()
        self._given = [self._clip(excerpt) for excerpt in excerpts]

    def _clip(self, excerpt: np.ndarray) -> Clip:
        scaled = self._gain * excerpt
        sound = sound_files.encode(scaled / max(1, np.abs(scaled).max()), PLAYBACK_RATE, "MP3")
        picture = spectrograms.thumbnail(scaled, PLAYBACK_RATE, self._top)
        return Clip(
            sound=base64.b64encode(sound).decode(), picture=base64.b64encode(picture).decode()
        )

    def with_sources(self, sources: np.ndarray) -> list[Clip]:
        """The mixture, the references and these estimates."""
        return [*self._given, *map(self._clip, _excerpts(sources, self._rate))]


@lru_cache(maxsize=1)
def _scene_clips(store: Store, key: str, microphone: int) -> _SceneClips:
    return _SceneClips(prepare_scene(store, key, microphone))


def _kept_or_repeated(store: Store, run: RunSpec) -> tuple[RunRecord, np.ndarray | None]:
    stored, kept = store.load_run(run), store.audio_path(run.key, run.launch)
    if kept.exists():
        return stored, sound_files.read(kept)[0]
    again = {"settings": stored.settings, "curve_points": 1, "dense_until": 0, "wants_costs": False}
    return perform(run.model_copy(update=again), store)


def make_example(store: Store, run: RunSpec) -> Example:
    record, sources = _kept_or_repeated(store, run)
    if sources is None:
        return Example(status=record.status)
    scene = prepare_scene(store, run.scene_key, run.ref_mic)
    references, estimates = (
        signals[:, :CHECKED_SAMPLES].astype(float) for signals in (scene.references, sources)
    )
    if (gap := disagreement(references, estimates)) > CROSS_CHECK_DB:
        # With an empty band the projection is singular, and mir_eval's answer is rounding noise.
        dither = np.random.default_rng(0).standard_normal(references.shape)
        dither *= DITHER * references.std(axis=1, keepdims=True)
        gap = disagreement(references + dither, estimates)
    clips = _scene_clips(store, run.scene_key, run.ref_mic).with_sources(sources)
    seconds = min(EXCERPT_SECONDS, sources.shape[1] / scene.mixed.sample_rate)
    return Example(status=record.status, sdr=record.sdr, gap=gap, clips=clips, seconds=seconds)
