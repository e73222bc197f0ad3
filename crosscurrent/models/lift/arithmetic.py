"""Arithmetic that kernels share. Numba's cache does not notice a change here: delete `__pycache__` after one."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from crosscurrent.models.lift.lanes import unpack

ZERO, ONE = np.float32(0), np.float32(1)
_LOG_SERIES = tuple(map(np.float32, (0.9974442, -0.4712839, 0.2256685, -0.0587527)))  # ln(1 + x) / x on [0, 1]

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
kernel = njit(**_OPTIONS)
# For kernels that allocate nothing. Counting references to their many arrays would cost more than their work...
_BARE_OPTIONS: dict[str, Any] = _OPTIONS | {"_nrt": False}
bare_kernel = njit(**_BARE_OPTIONS)
# ...and so would passing those arrays to their parts, which are therefore inlined and cannot be called from Python.
kernel_part = register_jitable(forceinline=True, _nrt=False, fastmath=True, error_model="numpy")


@kernel_part
def fast_log(value: Any) -> Any:
    """ln of a positive float32, or of lanes, to within 1e-4. Unlike the C library's, a loop over it is vectorised."""
    exponent, mantissa = unpack(value)
    x = mantissa - ONE
    a, b, c, d = _LOG_SERIES
    return exponent * np.float32(0.69314718) + x * (a + x * (b + x * (c + x * d)))
