"""Takes late reverberation out of a mixture, and gives it back to the separated sources."""

from collections.abc import Sequence

import numpy as np

from bss_methods.steps.arrays import TINY, Packed, powers_of, relative_to_mean, unit_power
from bss_methods.steps.bands import for_each_band
from bss_methods.steps.lagged import Lagged, affordable
from bss_methods.steps.whitened import Whitened

# With four hops in a window, a frame two back overlaps this one little.
PREDICTION_LAGS = (2, 3, 4, 5, 6, 8, 10, 12)
ROOM_LAGS = (0, 1, 2, -1, 3, 4, -2, 5, 6, -3, 7)  # by importance, for a window of 256 ms
N_PREDICTIONS = 2


def _frame_power(signals: Packed) -> Packed:
    """Over all channels, and relative to each bin's mean: (blocks, frames, lanes)."""
    return relative_to_mean(powers_of(signals).sum(axis=1, keepdims=True))[:, 0]


def dereverberated(spectrogram: np.ndarray) -> np.ndarray:
    """Each channel less what earlier frames predict of it: WPE, Nakatani et al., TASLP 2010."""
    result = np.empty_like(spectrogram)

    def subtract_late_sound(mixture: Whitened, bins: slice) -> None:
        past = Lagged(mixture.x, affordable(PREDICTION_LAGS, mixture.x))
        heard = dry = mixture.to_blocks(mixture.spectrogram)
        for _ in range(N_PREDICTIONS):
            dry = heard - past.filter(past.predictor(heard, 1 / (_frame_power(dry) + 1e-3)))
        result[:, bins] = mixture.from_blocks(dry)

    n_bins = for_each_band(subtract_late_sound, spectrogram)
    result[:, n_bins:] = spectrogram[:, n_bins:]
    return result


def with_reverberation(mixture: Whitened, dry: Packed, lags: Sequence[int] = ROOM_LAGS) -> Packed:
    """The images of dry sources at microphone 1, from the filters that together explain it best."""
    dry, n_sources = unit_power(dry), dry.shape[1]
    sources = Lagged(dry, affordable(lags, dry))
    room = sources.predictor(mixture.heard(), (_frame_power(dry) + 0.1) ** -0.5)
    is_own = np.arange(sources.size) % n_sources == np.arange(n_sources)[:, None]
    return sources.filter(room * is_own[:, :, None, None])


def with_remainder(mixture: Whitened, images: Packed) -> Packed:
    """Images that sum to microphone 1: each takes its share of what they leave unexplained."""
    shares = powers_of(images) + TINY
    shares /= shares.sum(axis=1, keepdims=True)
    return images + shares[:, :, :, None] * (mixture.heard() - images.sum(axis=1, keepdims=True))
