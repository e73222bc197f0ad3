"""How DuckDB sees a run on an object store."""

from datetime import UTC, datetime
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from crosscurrent.filesystem import Folder
from crosscurrent.store.manifest import Manifest

_BLOCK_BYTES = 2**16


class ListedFiles(AbstractFileSystem):
    """One manifest's files. DuckDB asks about each some eight times a query, and the manifest has the answers."""

    protocol = "listed"
    cachable = False

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        super().__init__()
        self.folder = folder
        self.sizes = {file.path: file.bytes for file in manifest.table_files()}

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        if path not in self.sizes:
            raise FileNotFoundError(path)
        return {"name": path, "size": self.sizes[path], "type": "file"}

    def modified(self, path: str) -> datetime:
        """Files never change, and an old date lets DuckDB keep what it has read."""
        return datetime(2000, 1, 1, tzinfo=UTC)

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        return self.folder.fs.cat_file(self.folder.url(self._strip_protocol(path)), start=start, end=end)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> AbstractBufferedFile:
        return AbstractBufferedFile(self, path, "rb", _BLOCK_BYTES, cache_type="blockcache")
