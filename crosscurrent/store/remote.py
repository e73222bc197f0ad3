"""How DuckDB sees a run on an object store."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from crosscurrent.filesystem import Folder
from crosscurrent.store.manifest import Manifest

_KEPT_BYTES = 2**28
_BLOCK_BYTES = 2**18  # of a run too large to be kept whole, where a query should fetch only its own columns


class _Blocks:
    """The parts of files that this process read last. Files never change, so one commit's serve the next."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple, tuple[Future[bytes], int]] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, key: tuple, size: int, fetch: Callable[[], bytes]) -> bytes:
        """Return a block. Of the threads that want it, the first fetches it."""
        with self._lock:
            if is_new := key not in self._kept:
                self._kept[key], self._bytes = (Future(), size), self._bytes + size
            self._kept.move_to_end(key)
            block = self._kept[key][0]
            while self._bytes > _KEPT_BYTES:
                self._bytes -= self._kept.popitem(last=False)[1][1]
        if is_new:
            try:
                block.set_result(fetch())
            except BaseException as error:
                block.set_exception(error)
                with self._lock:
                    self._bytes -= self._kept.pop(key, (None, 0))[1]
        return block.result()


_blocks = _Blocks()


class ListedFiles(AbstractFileSystem):
    """One manifest's files. DuckDB asks about each some eight times a query, and the manifest has the answers."""

    protocol = "listed"
    cachable = False

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        super().__init__()
        self.folder = folder
        self.files = {file.path: file for file in manifest.table_files()}
        is_small = sum(file.bytes for file in self.files.values()) <= _KEPT_BYTES // 2
        self._block_bytes = _KEPT_BYTES if is_small else _BLOCK_BYTES

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        if path not in self.files:
            raise FileNotFoundError(path)
        return {"name": path, "size": self.files[path].bytes, "type": "file"}

    def modified(self, path: str) -> datetime:
        """Return a fixed old date. Files never change, and this lets DuckDB keep what it has read."""
        return datetime(2000, 1, 1, tzinfo=UTC)

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        file, step = self.files[self._strip_protocol(path)], self._block_bytes
        start, end = slice(start, end).indices(file.bytes)[:2]
        pieces = []
        for first in range(start // step * step, end, step):
            last = min(first + step, file.bytes)
            fetch = partial(self.folder.fs.cat_file, self.folder.url(file.path), start=first, end=last)
            block = _blocks.get((self.folder.url(file.path), file.sha256, first, last), last - first, fetch)
            pieces.append(block[max(0, start - first) : end - first])
        return b"".join(pieces)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> AbstractBufferedFile:
        return AbstractBufferedFile(self, path, "rb", cache_type="none")
