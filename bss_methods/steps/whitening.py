"""Second-order statistics of a (channels, bins, frames) spectrogram, in double precision."""

from typing import Literal, get_args

import numpy as np

from bss_methods.errors import BSSError
from bss_methods.steps.arrays import check_plain
from bss_methods.threads import in_chunks
from bss_methods.validation import check_known

Start = Literal["symmetric", "pca", "identity", "random", "random_whitened"]
EIGENVALUE_FLOOR = 1e-11  # relative to a bin's largest; float32 signals hold nothing below it
LEAST_POWER = 1e-50  # for bins that are all zero
CHUNK_CELLS = 30_000
QUIET_SHARE, QUIET_LOADING = 0.3, 0.03  # of a bin's frames; of their mean power


def covariances(spectrogram: np.ndarray) -> np.ndarray:
    """The mean of x x^H over frames, as (bins, channels, channels)."""
    check_plain("spectrogram", spectrogram, channels=None, bins=None, frames=None)
    n_channels, n_bins, n_frames = spectrogram.shape
    result = np.zeros((n_bins, n_channels, n_channels), np.complex128)
    bin_step, frame_step = CHUNK_CELLS // (256 * n_channels), 256

    def accumulate(start: int, stop: int) -> None:
        for frame in range(0, n_frames, frame_step):
            chunk = spectrogram[:, start:stop, frame : frame + frame_step].swapaxes(0, 1)
            chunk = chunk.astype(np.complex128, order="C")
            result[start:stop] += np.vecdot(chunk[:, None], chunk[:, :, None])

    in_chunks(accumulate, n_bins, bin_step, spectrogram.nbytes)
    return result / n_frames


def symmetric_whitening(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whitener C^(-1/2) and the dewhitener C^(1/2), each (bins, channels, channels)."""
    values, vectors = np.linalg.eigh(covariance)
    floor = EIGENVALUE_FLOOR * np.maximum(values[:, -1:], EIGENVALUE_FLOOR * values.max())
    roots = np.sqrt(np.maximum(values, floor + LEAST_POWER))[:, None, :]
    adjoint = vectors.conj().swapaxes(1, 2)
    return (vectors / roots) @ adjoint, (vectors * roots) @ adjoint


def starting_matrices(
    start: Start, dewhitener: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """The W that turns symmetrically whitened signals into those that `start` names.

    The random starts have real entries from U(0, 1): `random` applies them to the microphone
    signals, and `random_whitened` to the whitened ones.
    """
    check_known("start", start, get_args(Start))
    if start in ("random", "random_whitened"):
        if rng is None:
            raise BSSError(f"start={start!r} needs a random generator")
        # A child generator leaves `rng` as it was, so T and V are the same under every start.
        matrices = rng.spawn(1)[0].random(dewhitener.shape).astype(complex)
        if start == "random_whitened":
            return matrices
        matrices = matrices @ dewhitener
        # One factor for all bins gives unit mean power, whatever the recording's level.
        return matrices / np.sqrt(np.mean(np.linalg.norm(matrices, axis=2) ** 2))
    if start == "pca":
        return np.linalg.eigh(dewhitener)[1][:, :, ::-1].conj().swapaxes(1, 2)
    if start == "identity":
        return dewhitener / np.linalg.norm(dewhitener, axis=2, keepdims=True)
    return np.broadcast_to(np.eye(dewhitener.shape[1], dtype=complex), dewhitener.shape)


def principal_projection(spectrogram: np.ndarray, n_sources: int) -> np.ndarray:
    """(bins, n_sources, channels): the first microphones, within each bin's principal subspace."""
    principal = np.linalg.eigh(covariances(spectrogram))[1][:, :, -n_sources:]
    return principal[:, :n_sources] @ principal.conj().swapaxes(1, 2)


def source_projection(spectrogram: np.ndarray, n_sources: int) -> np.ndarray:
    """As `principal_projection`, but for the directions that rise most above the quiet frames.

    A steady noise is as loud in those frames as in others, so it takes no source's place.
    """
    power, size = np.square(np.abs(spectrogram)).sum(axis=0), len(spectrogram)
    quiet = covariances(spectrogram * (power <= np.quantile(power, QUIET_SHARE, axis=1)[:, None]))
    quiet += QUIET_LOADING / size * np.trace(quiet, axis1=1, axis2=2)[:, None, None] * np.eye(size)
    whitener, dewhitener = symmetric_whitening(quiet)
    rising = np.linalg.eigh(whitener @ covariances(spectrogram) @ whitener)[1][:, :, -n_sources:]
    return (dewhitener @ rising)[:, :n_sources] @ rising.conj().mT @ whitener


def least_squares_filter(spectrogram: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (bins, targets, channels) matrices that bring the spectrogram closest to `targets`."""
    size, joint = len(spectrogram), covariances(np.concatenate([spectrogram, targets]))
    whitener, _ = symmetric_whitening(joint[:, :size, :size])
    return joint[:, size:, :size] @ whitener @ whitener


def filtered(matrices: np.ndarray, spectrogram: np.ndarray) -> np.ndarray:
    """(bins, outputs, channels) matrices applied to a spectrogram: (outputs, bins, frames)."""
    columns = np.ascontiguousarray(matrices.T[:, :, None], spectrogram.dtype)
    frames, (n_bins, n_outputs, _) = spectrogram.swapaxes(1, 2), matrices.shape
    outputs = np.empty((n_outputs, frames.shape[1], n_bins), spectrogram.dtype)
    step = -(-CHUNK_CELLS // (n_outputs * n_bins))

    def filter_frames(start: int, stop: int) -> None:
        total = np.multiply(columns[0], frames[0, start:stop], out=outputs[:, start:stop])
        for column, channel in zip(columns[1:], frames[1:, start:stop], strict=True):
            total += column * channel

    in_chunks(filter_frames, frames.shape[1], step, n_outputs * spectrogram.nbytes)
    return outputs.swapaxes(1, 2)
