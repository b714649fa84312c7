"""Runs one method on one mixture: checks the input, transforms it, and iterates."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from bss_methods.audio import signals
from bss_methods.audio.stft import Stft, fast_hop
from bss_methods.contract import AUTO, Estimate, Method, RunSettings, check_one_microphone
from bss_methods.errors import BSSError
from bss_methods.limits import (
    MAX_CELLS,
    MAX_CHANNELS,
    MAX_WINDOW,
    check_at_once,
    check_limit,
    check_sample_rate,
)
from bss_methods.steps.packed_images import PackedImages
from bss_methods.steps.pause_cut import PauseCut, explains, is_too_short, nearest_fixed_filter
from bss_methods.steps.whitening import filtered, principal_projection

OFFSET_ABOVE = 0.03  # a mean above this share of a channel's RMS is an offset, not sound


@dataclass(frozen=True)
class Step:
    """The state after one iteration. It is valid until the next one is asked for."""

    sources: Callable[[], np.ndarray]
    demixing: Callable[[], tuple[np.ndarray, Stft]] | None = None


def choose_stft(method: Method, settings: RunSettings, rate: float, n_samples: int) -> Stft:
    hops = method.hops_per_window
    default_hop = fast_hop(method.window_seconds, hops, rate)
    n_fft = settings.n_fft or hops * default_hop
    check_limit("window length", n_fft, MAX_WINDOW)
    return Stft(n_fft, settings.hop or n_fft // hops, settings.window, rate, n_samples)


def without_offset(mixture: np.ndarray) -> tuple[np.ndarray, float]:
    """The mixture as float32 with a peak near 1 and no DC offset, and its former scale."""
    scale = 2.0 ** math.frexp(signals.peak(mixture))[1]
    scaled = np.empty(mixture.shape, np.float32)
    for channel, out in zip(mixture, scaled, strict=True):
        np.divide(channel, np.float64(scale), out=out, casting="same_kind")
        mean, power = out.mean(dtype=float), np.einsum("t,t", out, out, dtype=float) / len(out)
        if mean**2 > OFFSET_ABOVE**2 * power:
            out -= mean
    return scaled, scale


def projected_back(mixture: np.ndarray, matrices: np.ndarray, stft: Stft) -> np.ndarray:
    """(sources, channels, samples): the outputs of demixing matrices, at every microphone."""
    scaled, scale = without_offset(mixture)
    outputs = filtered(matrices, stft.forward(scaled))
    paths = np.linalg.pinv(matrices).T[..., None].astype(np.complex64)
    images = [stft.inverse(a * y) for a, y in zip(paths, outputs, strict=True)]
    return np.multiply(images, scale, dtype=mixture.dtype)


def check_run(rate: Any, seed: Any, ref_mic: Any, n_channels: int) -> None:
    check_sample_rate(rate)
    if not isinstance(seed, Integral) or seed < 0:
        raise BSSError(f"seed should be a whole number from 0, got {seed!r}")
    check_one_microphone(ref_mic)
    if ref_mic >= n_channels:
        raise BSSError(f"ref_mic asks for microphone {ref_mic + 1}, but there are {n_channels}")


def channel_order(
    mixture: np.ndarray, method: Method, settings: RunSettings, numbers: Sequence[int]
) -> list[int]:
    """The channels with the reference microphone first, once they are known to be usable."""
    n_channels, n_sources = len(mixture), settings.n_sources or len(mixture)
    is_excused = method.takes_more_sources and n_sources > n_channels
    if n_channels == 1 and (method.spatial or not is_excused):
        raise BSSError("the mixture is mono; separation needs at least 2 channels")
    if n_sources > n_channels and not is_excused:
        raise BSSError(
            f"n_sources is {n_sources}, but the mixture has only {n_channels} channels, and "
            f"{method.name} needs one for each source; the default method does not"
        )
    order = sorted(range(n_channels), key=lambda channel: channel != settings.ref_mic)
    used = order[:n_sources]
    moments = signals.covariance(mixture)[np.ix_(used, used)]
    signals.check_distinct(moments, "channel", [numbers[channel] for channel in used])
    return order


def with_source_count(settings: RunSettings, mixture: np.ndarray, rate: float) -> RunSettings:
    """The settings with an estimate in place of `n_sources="auto"`."""
    if str(settings.n_sources) != AUTO:
        return settings
    from bss_methods.methods.counting import WINDOW_SECONDS, count_talkers

    hop = fast_hop(WINDOW_SECONDS, 4, rate)
    stft, count = Stft(4 * hop, hop, "hann", rate, mixture.shape[1]), len(mixture)
    if count > 1 and not is_too_short(stft, count):  # otherwise a later check names the cause
        scaled, _ = without_offset(mixture)
        cut = PauseCut(scaled, stft)
        count = count_talkers(cut.forward(scaled), cut.stft, np.random.default_rng(0))
    return settings.model_copy(update={"n_sources": count})


def _checked_output(result: Any, shape: tuple[int, ...], axes: str) -> np.ndarray:
    result = np.asarray(result)
    if result.shape != shape:
        raise BSSError(f"the method should give shape {axes} = {shape}, but gave {result.shape}")
    return result


def _checked_sources(result: Any, shape: tuple[int, int]) -> np.ndarray:
    result = _checked_output(result, shape, "(sources, samples)")
    return signals.as_signals(result, "the method's output")


def iterate(
    method: Method,
    settings: RunSettings,
    mixture: Any,
    sample_rate: float,
    seed: int,
    references: np.ndarray | None = None,
    numbers: Sequence[int] = range(1, MAX_CHANNELS + 1),
) -> Iterator[Step]:
    """The method's iterations on the mixture as it is. Messages call its channels by `numbers`."""
    mixture = signals.as_signals(mixture, "mixture")
    check_run(sample_rate, seed, settings.ref_mic, len(mixture))
    check_at_once(mixture.size)
    if method.oracle and references is None:
        raise BSSError(
            f"{method.name} is an oracle: it needs references, so only a workflow runs it"
        )
    settings = with_source_count(settings, mixture, sample_rate)
    order, rng = channel_order(mixture, method, settings, numbers), np.random.default_rng(seed)
    shape = settings.n_sources or len(mixture), mixture.shape[1]
    offered = {**vars(settings), "seed": seed, "rng": rng, "state": {}, "references": references}

    def call(*inputs: Any) -> Any:
        return method(*inputs, **{name: offered[name] for name in method.parameters})

    offered["n_sources"] = shape[0]
    if method.uses_stft:
        stft = choose_stft(method, settings, sample_rate, shape[1])
        offered |= {"stft": stft, "n_fft": stft.n_fft, "hop": stft.hop}
    if not method.iterative:
        result = call(mixture[order].astype(float), sample_rate)
        yield Step(partial(_checked_sources, result, shape))
        return

    if is_too_short(stft, len(mixture)):
        needed = max(stft.n_fft, (len(mixture) + 2) * stft.hop - stft.n_fft)
        raise BSSError(
            f"the mixture is too short to separate: {shape[1]} samples, where {len(mixture)} "
            f"channels and a window of {stft.n_fft} need at least {needed}"
        )
    cells = len(mixture) * stft.n_bins * stft.n_frames
    check_limit("spectrogram size (channels x bins x frames; use a longer hop)", cells, MAX_CELLS)
    scaled, scale = without_offset(mixture)
    cut = PauseCut(scaled, stft)  # the method learns from the recording without its pauses
    offered["stft"] = cut.stft
    spectrogram, to_channels = cut.forward(scaled[order]), np.eye(len(order))[order]
    del scaled
    if shape[0] < len(mixture) and not method.all_channels:
        projection = principal_projection(spectrogram, shape[0])
        spectrogram, to_channels = filtered(projection, spectrogram), projection @ to_channels
    if method.oracle and references is not None:
        offered["references"] = cut.forward(references / scale)

    def filtered_recording(matrices: np.ndarray) -> np.ndarray:
        recording = stft.forward(without_offset(mixture)[0])
        return stft.inverse(filtered(matrices @ to_channels, recording))

    def with_pauses(estimate: Estimate, images: np.ndarray) -> np.ndarray:
        if estimate.demixing and explains(matrices := estimate.demixing(), spectrogram, images):
            return filtered_recording(matrices)
        # A filter that varies in time has no value in a pause, so the nearest fixed one stands in.
        waveforms = filtered_recording(nearest_fixed_filter(spectrogram, images))
        cut.paste(images, waveforms)
        return waveforms

    def unscaled_sources(estimate: Estimate) -> np.ndarray:
        images, expected = estimate.images, (shape[0], *spectrogram.shape[1:])
        if isinstance(images, PackedImages) and images.suits(stft) and not cut.has_pauses:
            return images.waveforms(stft)
        plain = _checked_output(images(), expected, "(sources, bins, frames)")
        return with_pauses(estimate, plain) if cut.has_pauses else stft.inverse(plain)

    def sources(estimate: Estimate) -> np.ndarray:
        precision = np.float32 if mixture.dtype == np.float32 else np.float64
        scaled = np.multiply(unscaled_sources(estimate), scale, dtype=precision)
        return _checked_sources(scaled, shape)

    def demixing(matrices: Callable[[], np.ndarray]) -> tuple[np.ndarray, Stft]:
        return matrices() @ to_channels, stft

    estimate = None
    for estimate in islice(call(spectrogram, settings.n_iter, rng), settings.n_iter):
        if not isinstance(estimate, Estimate):
            estimate = Estimate(estimate if callable(estimate) else partial(np.asarray, estimate))
        linear = partial(demixing, estimate.demixing) if estimate.demixing else None
        yield Step(partial(sources, estimate), linear)
    if estimate is None:
        raise BSSError(f"{method.name} yielded no estimate")
