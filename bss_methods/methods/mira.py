"""MIRA: multi-resolution ILRMA with repeated alignment. docs/default-method.md has its ablation.

ILRMA separates nearly every bin well. It loses most by swapping the sources in some of them, and to
reverberation that outlasts its window. MIRA first finds a *guide*: sources that are in the right
order, however rough. That gives the variances for filters over all microphones and several frames.
"""

from collections.abc import Callable, Generator
from functools import partial
from itertools import islice

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.contract import Estimate, Estimates, method
from bss_methods.methods.ilrma import fit_low_rank, ilrma_loop
from bss_methods.steps.angular_mixture import AngularMixture
from bss_methods.steps.arrays import Packed, powers_of, relative_to_mean
from bss_methods.steps.bands import improved_by_bands
from bss_methods.steps.beamformer import beamformed
from bss_methods.steps.decay import frames_of, without_decays
from bss_methods.steps.demixer import Demixer, Rule, Weights
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.permutation import align
from bss_methods.steps.reverberation import dereverberated, with_remainder, with_reverberation
from bss_methods.steps.whitened import Whitened
from bss_methods.steps.whitening import filtered, source_projection
from bss_methods.steps.wiener import component_variances, wiener_images
from bss_methods.threads import by_slices
from bss_methods.validation import Bases, Fraction

ROUGH_BASES = 2
WARM_UP = 10  # fits of a new model before it may move W
FRAMES_PER_SOURCE = 10  # fewer cannot support the long window
PRIOR_HZ = (80, 4000)  # the bands over which a cluster's weight is shared
EVEN_PRIOR = 0.2  # added to each such weight, so that a band in the wrong order does not spread
DEMIXED_CONTRAST, MASKED_CONTRAST = 0.85, 0.45  # exponents on a guide's power: masks overstate it
GUIDE_SHARE = 0.25  # of the result, which offsets the Wiener filter's distortion

Rounds = Generator[Callable[[], np.ndarray], None, np.ndarray]  # waveforms so far, and the last


def warm_fit(model: LowRankModel, power: Packed, iteration: int) -> Weights:
    """ILRMA's fit, repeated at first so that a random model does not spoil a good W."""
    if iteration == 1:
        for _ in range(WARM_UP):
            fit_low_rank(model, power, iteration)
    return fit_low_rank(model, power, iteration)


def _guide_weights(images: Packed) -> Packed:
    return 1 / (relative_to_mean(powers_of(images)) + 1e-3)


class Round:
    """Demixing of as many channels as sources, which learns from the frames that are no decay."""

    def __init__(self, signals: np.ndarray, stft: Stft, n_sources: int, update: Rule):
        self.stft, self.spectrogram = stft, stft.forward(signals)
        if n_sources < len(signals):
            projection = source_projection(self.spectrogram, n_sources)
            self.spectrogram = filtered(projection, self.spectrogram)
        self.frames = without_decays(self.spectrogram)
        self.demixer = Demixer(frames_of(self.spectrogram, self.frames), update)

    def follow(self, guide: np.ndarray) -> None:
        """Start from the demixing that takes a guide's powers for the sources' variances."""
        images = self.demixer.pack(frames_of(self.stft.forward(guide), self.frames))
        weights = by_slices(_guide_weights, images, self.demixer.real_zeros())
        for _ in range(3):
            self.demixer.update(weights)
        self.demixer.normalise()

    def sources(self) -> np.ndarray:
        return self.stft.inverse(filtered(self.demixer.demixing(), self.spectrogram))


def by_beamformer(signals: np.ndarray, guide: np.ndarray, stft: Stft) -> np.ndarray:
    """The sources from all microphones and earlier frames, with their reverberation given back."""

    def improve(mixture: Whitened, images: Packed) -> Packed:
        return with_reverberation(mixture, beamformed(mixture, images))

    return stft.inverse(improved_by_bands(improve, stft.forward(signals), stft.forward(guide)))


def by_wiener_filter(
    signals: np.ndarray, guide: np.ndarray, stft: Stft, contrast: float, leakage: float
) -> np.ndarray:
    """With spare microphones, it removes noise. Otherwise the sources sum to microphone 1."""
    has_noise = len(signals) > len(guide)
    if has_noise:  # the guide already holds what the other microphones can add
        signals = np.vstack([signals[:1], guide])

    def improve(mixture: Whitened, images: Packed) -> Packed:
        if leakage:
            variances = component_variances(mixture, images, contrast, leakage, has_noise)
            images *= GUIDE_SHARE
            images += (1 - GUIDE_SHARE) * wiener_images(mixture, variances, len(guide))
        return images if has_noise else with_remainder(mixture, images)

    return stft.inverse(improved_by_bands(improve, stft.forward(signals), stft.forward(guide)))


def loudest_first(sources: np.ndarray) -> np.ndarray:
    return sources[np.argsort(-np.vecdot(sources, sources), kind="stable")]


@method(
    "MIRA",
    paper="this package",
    window="hann",
    time_varying=True,
    all_channels=True,
    spatial=True,
    mends=True,
)
def mira(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    stft: Stft,
    n_sources: int,
    n_bases: Bases = 10,
    dereverberate: bool = True,
    merge: bool = True,
    match: bool = True,
    long_window: bool = True,
    beamform: bool = True,
    leakage: Fraction = 0.15,
    update: Rule = "ip2",
) -> Estimates:
    """Dereverberate, separate roughly and align, and then filter over several frames.

    The rough separation is ILRMA, or clustering if the sources outnumber the channels. `leakage` is
    the share of a source's power that reaches later frames. With 0, there is no Wiener filter.
    """
    n_fine = max(1, n_iter // 4)
    n_rough = max(1, n_iter - 2 * n_fine)
    brief, short, long = stft.scaled(1 / 4), stft.scaled(1 / 2), stft.scaled(2)
    if not long_window or long.n_frames < FRAMES_PER_SOURCE * n_sources:
        long = stft
    signals = dry = stft.inverse(spectrogram)
    if dereverberate:
        dry = brief.inverse(dereverberated(brief.forward(signals)))

    def demixed() -> Rounds:
        first = Round(dry, stft, n_sources, update)
        for _ in ilrma_loop(first.demixer, ROUGH_BASES, n_rough, rng, fit_low_rank):
            yield first.sources
        align(first.demixer, stft.bin_hz, merge=merge, match=match)
        for _ in ilrma_loop(first.demixer, n_bases, n_fine, rng, warm_fit):
            yield first.sources
        align(first.demixer, stft.bin_hz, merge=False, match=match)
        guide = first.sources()
        del first

        second = Round(signals, long, n_sources, update)
        second.follow(guide)
        for _ in islice(ilrma_loop(second.demixer, n_bases, n_fine, rng, warm_fit), 1, None):
            yield second.sources
        align(second.demixer, long.bin_hz, merge=False, match=match)
        if beamform:
            guide = by_beamformer(signals, guide, stft.scaled(1))
        return (guide + second.sources()) / 2

    def clustered() -> Rounds:
        clusters = AngularMixture(short.forward(dry), n_sources, rng)
        widths = tuple(round(hertz / short.bin_hz) for hertz in PRIOR_HZ)

        def masked() -> np.ndarray:
            return short.inverse(clusters.masks() * clusters.spectrogram[0])

        for _ in range(n_rough):
            clusters.update(clusters.bin_priors())
            yield masked
        clusters.align(short.bin_hz, merge=merge, match=match)
        for iteration in range(1, 2 * n_fine + 1):
            clusters.update(clusters.shared_priors(widths) + EVEN_PRIOR)
            if iteration % n_fine == 0:
                clusters.align(short.bin_hz, merge=False, match=match)
            if iteration > 1:
                yield masked
        return masked()

    def rounds() -> Generator[Callable[[], np.ndarray]]:
        if n_sources > len(signals):
            guide, contrast = (yield from clustered()), MASKED_CONTRAST
        else:
            guide, contrast = (yield from demixed()), DEMIXED_CONTRAST
        yield partial(by_wiener_filter, signals, guide, short, contrast, leakage)

    for sources in islice(rounds(), max(0, 3 - n_iter), None):  # each round takes an iteration
        yield Estimate(lambda: stft.forward(loudest_first(sources())))  # noqa: B023
