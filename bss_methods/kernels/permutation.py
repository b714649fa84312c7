"""How well each output of a bin follows the sources in its neighbouring bins."""

import numpy as np

from bss_methods.kernels.jit import Loop, kernel

NEIGHBOURHOODS = (3, 20, 200)  # decay lengths, in bins


@kernel
def neighbour_scores() -> Loop:
    """Adds each output's products with decaying means over the bins from `first` up to its own."""

    def loop(
        first: int, last: int, features: np.ndarray, order: np.ndarray, scores: np.ndarray
    ) -> None:
        size, n_frames = features.shape[1:]
        near, middle, far = NEIGHBOURHOODS
        means, pull = np.zeros((size, 3, n_frames), np.float32), np.zeros(n_frames, np.float32)
        for i in range(first, last, 1 if last > first else -1):
            for n in range(size):
                own = order[i, n]
                for j in range(n_frames):
                    value = features[i, own, j]
                    a, b, c = means[n, 0, j], means[n, 1, j], means[n, 2, j]
                    pull[j] = a + b + c
                    means[n, 0, j] = a + (value - a) * np.float32(1 / near)
                    means[n, 1, j] = b + (value - b) * np.float32(1 / middle)
                    means[n, 2, j] = c + (value - c) * np.float32(1 / far)
                for m in range(size):
                    total = np.float32(0)
                    for j in range(n_frames):
                        total += pull[j] * features[i, m, j]
                    scores[i, n, m] += total / 2

    return loop
