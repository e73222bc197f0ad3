"""Durable and atomic writes, on a local disk or an object store."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from crosscurrent.errors import UserError


class Folder:
    """Paths are relative to the folder."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        try:
            self.fs, self.root = fsspec.url_to_fs(os.fspath(url), use_listings_cache=False)
        except ImportError as error:
            raise UserError(f"{url}: {error}. For S3: pip install 'crosscurrent[s3]'") from error
        except ValueError as error:
            raise UserError(f"{url}: {error}") from error
        self.is_local = isinstance(self.fs, LocalFileSystem)

    def __str__(self) -> str:
        return self.url("").rstrip("/")

    def url(self, path: str) -> str:
        return self._at(path) if self.is_local else self.fs.unstrip_protocol(self._at(path))

    def read(self, path: str) -> bytes:
        return self.fs.cat_file(self._at(path))

    def names(self, path: str) -> list[str]:
        try:
            return sorted(entry.rpartition("/")[2] for entry in self.fs.ls(self._at(path), detail=False))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def exists(self, path: str) -> bool:
        return self.fs.exists(self._at(path))

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self._at(path))

    def create(self, path: str, data: bytes) -> None:
        """The file appears whole or not at all. Raises FileExistsError if it is already there."""
        if self.is_local:
            _create_locally(self.fs, Path(self._at(path)), data)
            return
        try:
            self.fs.pipe_file(self._at(path), data, mode="create")
        except FileExistsError:
            # A request that is retried after a lost reply meets its own file.
            if self.read(path) != data:
                raise

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Turns a second job away at once. An object store has no lock: there the loser learns at its first commit."""
        if not self.is_local:
            yield
            return
        try:
            self.fs.makedirs(self.root, exist_ok=True)
            lock = self.fs.open(self._at(".lock"), "wb")
        except OSError as error:
            raise UserError(f"cannot write to {self}: {error.strerror}") from error
        with lock:
            try:
                fcntl.flock(lock.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise UserError(f"another job is writing to {self}") from error
            yield

    def _at(self, path: str) -> str:
        return f"{self.root}/{path}"


def _create_locally(fs: LocalFileSystem, path: Path, data: bytes) -> None:
    if not path.parent.exists():
        fs.makedirs(str(path.parent), exist_ok=True)
        _sync_directory(path.parent.parent)
    hidden = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with fs.open(str(hidden), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        # Unlike a rename, a link refuses to replace a file.
        os.link(hidden, path)
    finally:
        hidden.unlink(missing_ok=True)
    _sync_directory(path.parent)


def _sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
