"""The share of the processor's peak rate that ILRMA reaches."""

from benchmarks.measuring import cpu_time, header, in_own_process, row


def time_arithmetic():
    """ILRMA's useful GFLOP/s, and that of a loop of nothing but independent multiply-adds."""
    import numpy as np

    from bss_methods.kernels import blocks
    from bss_methods.kernels.jit import kernel
    from bss_methods.kernels.views import real_vector, reals
    from bss_methods.registry import find_method
    from tests.helpers import random_spectrogram

    @kernel
    def multiply_adds():
        def loop(first, last, values):
            sums, factor, term = real_vector(12), reals(values)[0], reals(values)[1]
            for k in range(12):
                sums[k] = reals(values)[k]
            for _ in range(first, last):
                for k in range(12):
                    sums[k] = sums[k] * factor + term
            for k in range(12):
                reals(values)[k] = sums[k]

        return loop

    multiply_adds()(0, 1, blocks.zeros(12))
    seconds, _ = cpu_time(lambda: multiply_adds()(0, 10**8, blocks.zeros(12)), 3)
    peak = 1e8 * 12 * 2 * blocks.WIDTH / seconds
    steps = find_method("ilrma")(random_spectrogram(2, 2049, 160), 1000, np.random.default_rng(0))
    for _ in range(3):  # which compile
        next(steps)
    seconds, _ = cpu_time(lambda: [next(steps) for _ in range(100)], 5)
    # For each source, bin and frame: T V twice and four sums over 10 bases, 6 for the
    # elementwise terms, 14 for |y|², and 15 for the covariances.
    return 100 * 2 * 2049 * 160 * (6 * 2 * 10 + 6 + 14 + 15) / seconds / 1e9, peak / 1e9


def arithmetic(folder):
    reached, peak = in_own_process(time_arithmetic)
    header("ILRMA, GFLOP/s", "one core's measured float32 peak", "share")
    row(f"{reached:.0f}", f"{peak:.0f}", f"**{reached / peak:.0%}**")
