"""How the tracker's kernels are compiled: without the fast maths that would rule out infinities."""

from numba.extending import register_jitable

from crosscurrent.models.jit import compiled

_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}

bare_kernel = compiled(**_OPTIONS)
part = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)
small_part = register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)
