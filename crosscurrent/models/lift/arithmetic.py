"""Arithmetic that kernels share. Numba's cache does not notice a change here: delete `__pycache__` after one."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

_LOG_SERIES = tuple(map(np.float32, (0.9974442, -0.4712839, 0.2256685, -0.0587527)))  # ln(1 + x) / x on [0, 1]

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
kernel = njit(**_OPTIONS)
# For kernels that allocate nothing. Counting references to their many arrays would cost more than their work.
_BARE_OPTIONS: dict[str, Any] = _OPTIONS | {"_nrt": False}
bare_kernel = njit(**_BARE_OPTIONS)


@intrinsic
def _reinterpret(context: Any, value: Any) -> Any:
    """A float32's bits as an int32, and the reverse."""

    def bitcast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return (types.int32 if value == types.float32 else types.float32)(value), bitcast


@kernel
def fast_log(value: np.float32) -> np.float32:
    """ln of a positive float32, to within 1e-4. Unlike the C library's, a loop over it is vectorised."""
    bits: np.int32 = _reinterpret(value)  # type: ignore[call-arg]
    exponent = np.float32(np.int32((bits >> 23) - 127))
    mantissa: np.float32 = _reinterpret(np.int32(bits & 0x7FFFFF | 0x3F800000))
    x = mantissa - np.float32(1)
    a, b, c, d = _LOG_SERIES
    return exponent * np.float32(0.69314718) + x * (a + x * (b + x * (c + x * d)))
