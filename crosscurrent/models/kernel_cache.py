"""Where numba keeps compiled kernels. With nowhere, importing one raises."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_kernel_cache() -> None:
    """Give numba a writable cache.

    Call before numba is imported. Nothing changes if it can write beside the package, or in the user's cache.
    """
    usual_places = [os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).parent, _user_cache()]
    if not any(place and _can_write(Path(place)) for place in usual_places):
        private = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="crosscurrent-kernels-")
        atexit.register(shutil.rmtree, private, ignore_errors=True)


def compiled_kernels(since: float = 0) -> list[str]:
    """Return the models' kernels that any process on this machine has compiled. Each name begins `module.function`."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    indexes = Path(chosen or _user_cache() / "numba").glob("*/*.nbi")
    try:
        found = [*indexes, *(() if chosen else Path(__file__).parent.glob("*/__pycache__/*.nbi"))]
        return [index.name for index in found if index.stat().st_mtime > since]
    except OSError:
        return []


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (there may be no home)


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
