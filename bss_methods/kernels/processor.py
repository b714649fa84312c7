"""The vector registers of the processor that numba compiles for. Every tile size follows them."""

import numba
from llvmlite import binding

from bss_methods.errors import BSSError

if numba.config.DISABLE_JIT:
    raise BSSError(
        "NUMBA_DISABLE_JIT is set, but the methods exist only as compiled code; unset it. "
        "Your own method is plain Python, and can be debugged without it"
    )


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES
    if features is None and numba.config.ENABLE_AVX:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in (features or "")


# AVX2 has 16 registers of 8 floats. NEON has 32 of 4 floats, which serve as 16 pairs.
WIDTH, N_REGISTERS = (16, 32) if _has_avx512() else (8, 16)
CACHE_LINE = 16  # floats
ACCUMULATORS = N_REGISTERS - 4  # the others hold the operands


def group_size(count: int, registers_each: int) -> int:
    """How many of `count` items one pass can sum in registers, with the passes about equal.

    Kernels let the last group overlap the one before it.
    """
    n_groups = -(-count // max(1, ACCUMULATORS // registers_each))
    return -(-count // n_groups)
