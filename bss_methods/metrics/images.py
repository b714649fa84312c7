"""BSS Eval's image metrics (`bss_eval_images`; Vincent et al., ICA 2007), as SiSEC reports them.

Unlike the source metrics, SDR forgives no filter or gain: those count as spatial distortion, ISR.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from bss_methods.audio import signals
from bss_methods.audio.tracks import Tracks
from bss_methods.errors import BSSError
from bss_methods.limits import MAX_IMAGE_CHANNELS, check_limit
from bss_methods.metrics.projections import (
    TAPS,
    DelayedReferences,
    UnitEnergy,
    decibels,
    explained,
)

IMAGE_VARIANT = f"BSS Eval v3 (bss_eval_images, {TAPS} taps)"


@dataclass(frozen=True)
class ImageScores:
    """In dB, one entry for each reference. Reference k was matched with estimate permutation[k]."""

    sdr: np.ndarray
    isr: np.ndarray
    sir: np.ndarray
    sar: np.ndarray
    permutation: np.ndarray
    si_sdr: np.ndarray


def _checked(images: ArrayLike, noun: str) -> list[Tracks]:
    if np.ndim(images) != 3:
        raise BSSError(f"{noun}s: expected (sources, channels, samples), got {np.shape(images)}")
    numbered = enumerate(np.asarray(images), start=1)
    return [Tracks.of(signals.as_signals(image, f"{noun} {number}")) for number, image in numbered]


def _sounding(images: Sequence[Tracks], noun: str) -> tuple[UnitEnergy, np.ndarray, np.ndarray]:
    """The channels that are not silent, with the source and the microphone of each."""
    is_sounding = np.array([image.peaks() > 0 for image in images])
    if not is_sounding.any(axis=1).all():
        raise BSSError(f"{noun} {is_sounding.any(axis=1).argmin() + 1} is silent")
    sources, microphones = np.nonzero(is_sounding)
    channels = [images[n].channels[m] for n, m in np.argwhere(is_sounding).tolist()]
    check_limit(f"channels of all {noun}s together", len(channels), MAX_IMAGE_CHANNELS)
    return UnitEnergy(Tracks(channels, images[0].n_samples), noun), sources, microphones


def score_images(references: Sequence[Tracks], estimates: Sequence[Tracks]) -> ImageScores:
    """As `evaluate_images`, for images of one shape and any length."""
    true, true_source, true_microphone = _sounding(references, "reference")
    guessed, guessed_source, guessed_microphone = _sounding(estimates, "estimate")
    delayed, count = DelayedReferences(true), len(references)
    products = delayed.correlate(guessed)[:, :, :TAPS]
    true_norms, guessed_norms = true.norms / true.norms.max(), guessed.norms / true.norms.max()
    # Each row sums an image's channels, and undoes their scaling to unit energy.
    true_sums = (true_source == np.arange(count)[:, None]) * true_norms
    guessed_sums = (guessed_source == np.arange(count)[:, None]) * guessed_norms

    def energies_within(first: int, last: int) -> np.ndarray:
        of_references = products[:, first:last].reshape(len(products), -1)
        return guessed_sums**2 @ explained(delayed.factor(first, last), of_references).sum(axis=1)

    in_all = energies_within(0, len(true))
    spans = pairwise(np.searchsorted(true_source, range(count + 1)))
    in_own = np.array([energies_within(*span) for span in spans])
    sir = decibels(in_own, in_all - in_own)
    rows, order = linear_sum_assignment(sir, maximize=True)

    undelayed = products[:, :, 0] * (guessed_microphone[:, None] == true_microphone)
    shared = (guessed_sums @ undelayed @ true_sums.T)[order, rows]
    target, whole = true_sums @ true_norms, (guessed_sums @ guessed_norms)[order]
    in_all, in_own = in_all[order], in_own[rows, order]
    return ImageScores(
        sdr=decibels(target, whole - 2 * shared + target),
        isr=decibels(target, in_own - 2 * shared + target),
        sir=sir[rows, order],
        sar=decibels(in_all, whole - in_all),
        permutation=order,
        si_sdr=decibels(shared**2, target * whole - shared**2),
    )


def evaluate_images(references: ArrayLike, estimates: ArrayLike) -> ImageScores:
    """Score source images, with all their channels, by SDR, ISR, SIR and SAR.

    Args:
        references: The true images, as (sources, channels, samples).
        estimates: Of the same shape and scale, in any order.

    Raises:
        BSSError: If the shapes differ, or an image is silent in every channel.
    """
    true, guessed = _checked(references, "reference"), _checked(estimates, "estimate")
    if (shape := np.shape(estimates)) != np.shape(references):
        raise BSSError(f"estimates have shape {shape}, but references have {np.shape(references)}")
    return score_images(true, guessed)
