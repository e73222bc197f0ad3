"""Topic models: arrays in, arrays out, with no Ray and no I/O."""

from crosscurrent.models.kernel_cache import ensure_kernel_cache

ensure_kernel_cache()
