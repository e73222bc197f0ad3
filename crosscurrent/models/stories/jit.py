"""How the tracker's kernels are compiled: without the fast maths that would rule out infinities."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.extending import register_jitable

from crosscurrent.models.jit import compiled

_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}

bare_kernel = compiled(**_OPTIONS)
part = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)
small_part = register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)

# Arguments are widened with this, or numba would compile a part again for each literal and each narrower type.
int64 = cast(Callable[[Any], int], np.int64)
