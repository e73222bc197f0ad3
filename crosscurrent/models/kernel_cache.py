"""Makes sure that numba has somewhere to keep compiled kernels: with nowhere, importing one raises."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_kernel_cache() -> None:
    """Call before numba is imported. Nothing changes if it can write beside the package, or in the user's cache."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (there may be no home)
    usual_places = [os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).parent, user_cache]
    if not any(place and _can_write(Path(place)) for place in usual_places):
        private = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="crosscurrent-kernels-")
        atexit.register(shutil.rmtree, private, ignore_errors=True)


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
