"""The run that an estimator keeps its results in."""

import os
import tempfile
from pathlib import Path
from typing import Any

from crosscurrent.store.commits import Store


class Workspace:
    """A loaded run until there is something to write, and then a private copy in a temporary folder."""

    def __init__(self, loaded: Store | None = None) -> None:
        self.store = loaded
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._copies: dict[str, int] = {}  # the manifest last copied to or from each place

    def __fspath__(self) -> str:
        assert self.store
        return str(self.store.folder)

    def writable(self) -> Store:
        if self._scratch is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="crosscurrent-")
            loaded, self.store = self.store, Store(self._scratch.name)
            if loaded:
                self._copies[str(loaded.folder)] = loaded.latest().number
                loaded.copy_to(self.store)
        assert self.store
        return self.store

    def save(self, path: str | os.PathLike[str]) -> None:
        assert self.store
        target = Store(path)
        if str(target.folder) != str(self.store.folder):
            with target.folder.locked():
                if self._copies.get(str(target.folder)) != target.latest().number:
                    target.require_vacant()
                self._copies[str(target.folder)] = self.store.copy_to(target).number

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the run's own files, so that a pickle opens in later releases as a run does."""
        with tempfile.TemporaryDirectory() as folder:
            if self.store and self.store.manifest_numbers():
                self.store.copy_to(Store(folder))
            files = (path for path in Path(folder).rglob("*") if path.is_file())
            return {"files": {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.store, self._scratch, self._copies = None, None, {}
        for path, data in state["files"].items():
            self.writable().folder.create(path, data)
