"""A multichannel Wiener filter over several frames, with a model of late reverberation.

It follows Duong, Vincent and Gribonval's full-rank model (TASLP 2010). Each source has two
components: its own sound, and the room's echo of its earlier frames. Nothing is iterated. An
earlier estimate gives the variances, and the frames that a component dominates give its covariance.
"""

import numpy as np

from bss_methods.kernels import blocks, full_rank
from bss_methods.steps.arrays import (
    TINY,
    Packed,
    check_float32,
    check_powers,
    check_signals,
    mean_over_frames,
    powers_of,
    relative_to_mean,
)
from bss_methods.steps.lagged import Lagged
from bss_methods.steps.whitened import Whitened
from bss_methods.threads import split

MOST_LAGS, MOST_TAPS = 4, 16
ECHO_DELAY, ECHO_DECAY = 2, 0.6  # in frames, and for each frame
QUIETEST = 1e-4  # of a source's mean power
NOISE_MARGIN = 6.0  # times the median power that the guide leaves unexplained
FLOOR_MARGIN = 100.0  # times the power of the quietest frames, so that a clean room loses nothing
LOADING = 1e-4


def _echo(variances: Packed) -> Packed:
    """A decaying mean of earlier frames."""
    echo = np.zeros_like(variances)
    full_rank.decaying_means()(0, len(echo), variances, ECHO_DELAY, ECHO_DECAY, echo)
    return echo


def component_variances(
    mixture: Whitened, guide: Packed, contrast: float, leakage: float, has_noise: bool
) -> Packed:
    """At microphone 1: the sources, then their echoes, and then a steady noise if there is one."""
    check_signals("guide", guide, mixture.n_frames)
    power = powers_of(guide)
    level = mean_over_frames(power) + TINY
    own = relative_to_mean((power / level) ** np.float32(contrast))
    components = [level * (own + QUIETEST), leakage * level * (_echo(own) + QUIETEST)]
    if has_noise:
        rest = powers_of(mixture.heard() - guide.sum(axis=1, keepdims=True))
        noise = np.minimum(
            NOISE_MARGIN * np.median(rest, axis=2, keepdims=True),
            FLOOR_MARGIN * np.quantile(powers_of(mixture.heard()), 0.03, axis=2, keepdims=True),
        )
        components.append(np.broadcast_to(noise, rest.shape))
    variances = np.concatenate(components, axis=1)
    variances /= level.sum(axis=1, keepdims=True)
    return variances + 1e-12


def _spatial_covariances(frames: Lagged, variances: Packed, n_bins: int) -> np.ndarray:
    """Plain (bins, components, taps, taps), with a mean diagonal of 1."""
    total = variances.sum(axis=1, keepdims=True)
    weights = relative_to_mean(np.square(np.square(variances / total)) / np.sqrt(total))
    packed = np.stack([frames.covariance(weights[:, c]) for c in range(weights.shape[1])], axis=1)
    lower = blocks.unpack_complex(packed, n_bins)
    covariances = np.tril(lower) + np.tril(lower, -1).conj().mT
    scales = np.einsum("icmm->ic", covariances).real / frames.size + TINY
    return covariances / scales[:, :, None, None] + LOADING * np.eye(frames.size, dtype=np.float32)


def wiener_images(mixture: Whitened, variances: Packed, n_sources: int) -> Packed:
    """The sources at microphone 1, from the result of `component_variances`."""
    check_powers("variances", variances)
    n_components = max(2 * n_sources, variances.shape[1])
    shape = len(mixture.x), n_components, mixture.n_frames, blocks.WIDTH
    check_float32("variances", variances, shape)
    n_lags = max(1, min(MOST_LAGS, MOST_TAPS // mixture.n_channels))
    frames, present = Lagged(mixture.x, range(n_lags)), slice(mixture.n_channels)
    covariances = _spatial_covariances(frames, variances, mixture.n_bins)
    microphone = mixture.dewhitener[:, :1].astype(np.complex64)
    paths = (microphone[:, None] @ covariances[:, :, present])[:, :, 0]
    gains = np.vecdot(microphone, paths[:, :, present]).real  # each covariance's power there
    variances = (
        variances * blocks.pack(gains.min(axis=1, keepdims=True) / (gains + TINY))[:, :, None]
    )
    variances /= variances.sum(axis=1, keepdims=True) + TINY
    images = blocks.zeros(len(variances), n_sources, mixture.n_frames, 2)
    model = variances, blocks.pack(covariances), blocks.pack(paths[:, : 2 * n_sources])
    arrays = frames.samples, frames.taps, *model, images
    split(full_rank.wiener_filter(frames.size), len(images), n_lags * mixture.x.nbytes, *arrays)
    return images
