"""How the kernels are compiled, and the arithmetic that they share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numba import njit
from numba.extending import register_jitable

from crosscurrent.models.lift.lanes import unpack

ZERO, ONE = np.float32(0), np.float32(1)
_LOG_SERIES = tuple(map(np.float32, (0.9974442, -0.4712839, 0.2256685, -0.0587527)))  # ln(1 + x) / x on [0, 1]

_SHARED_FILES = ("arithmetic.py", "lanes.py", "scoring.py", "table.py")
_EDITION = crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED_FILES))


def _compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        # Numba's cache notices a change only in the kernel's own file, and outlives an upgrade. It goes by this name.
        function.__qualname__ += f"_{_EDITION:x}"
        return njit(cache=True, nogil=True, fastmath=True, error_model="numpy", **options)(function)

    return decorate


kernel = _compiled()
# For kernels that allocate nothing. Counting references to their many arrays would cost more than their work...
bare_kernel = _compiled(_nrt=False)
# ...and so would passing those arrays to their parts, which are therefore inlined and cannot be called from Python.
kernel_part = register_jitable(forceinline=True, _nrt=False, fastmath=True, error_model="numpy")


@kernel_part
def fast_log(value: Any) -> Any:
    """ln of a positive float32, or of lanes, to within 1e-4. Unlike the C library's, a loop over it is vectorised."""
    exponent, mantissa = unpack(value)
    x = mantissa - ONE
    a, b, c, d = _LOG_SERIES
    return exponent * np.float32(0.69314718) + x * (a + x * (b + x * (c + x * d)))
