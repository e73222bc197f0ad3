"""Durable and atomic writes, on a local disk or an object store."""

import fcntl
import os
import random
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from crosscurrent.errors import UserError

_CONFLICT_PAUSES = (0.1, 0.2, 0.5, 1, 2, 4)  # the most seconds to wait after each


class Folder:
    """A folder on disk or in an object store. Paths are relative to it."""

    def __init__(self, url: str | os.PathLike[str]) -> None:
        try:
            # With more concurrency, s3fs would ask for a file's size before every read.
            self.fs, self.root = fsspec.url_to_fs(os.fspath(url), use_listings_cache=False, max_concurrency=1)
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
        with self._plain_errors():
            return self.fs.cat_file(self._at(path))

    def read_ranges(self, path: str, starts: list[int], ends: list[int]) -> list[bytes]:
        """Return parts of a file. An object store is asked for them side by side."""
        if self.is_local:
            with Path(self._at(path)).open("rb", buffering=0) as file:
                return [os.pread(file.fileno(), end - start, start) for start, end in zip(starts, ends, strict=True)]
        with self._plain_errors():
            pieces = self.fs.cat_ranges([self._at(path)] * len(starts), starts, ends)
            if errors := [piece for piece in pieces if isinstance(piece, Exception)]:
                raise errors[0]
            return pieces

    def names(self, path: str) -> list[str]:
        try:
            with self._plain_errors():
                return sorted(entry.rpartition("/")[2] for entry in self.fs.ls(self._at(path), detail=False))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def exists(self, path: str) -> bool:
        with self._plain_errors():
            return self.fs.exists(self._at(path))

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._plain_errors():
            self.fs.rm_file(self._at(path))

    def create(self, path: str, data: bytes) -> None:
        """Create a file, which appears whole or not at all. Raise FileExistsError if it is already there."""
        if self.is_local:
            _create_locally(self.fs, Path(self._at(path)), data, os.link)  # unlike a rename, it replaces no file
            return
        try:
            with self._plain_errors():
                self._put_if_absent(path, data)
        except OSError as error:
            # Each server words its refusal in its own way, so look at what is there.
            if not self.exists(path):
                raise
            # A request that is retried after a lost reply meets its own file.
            if self.read(path) != data:
                raise FileExistsError(self.url(path)) from error

    def replace(self, path: str, data: bytes) -> None:
        """Write a file over another. A reader sees the one or the other, whole."""
        if self.is_local:
            _create_locally(self.fs, Path(self._at(path)), data, os.replace)
            return
        with self._plain_errors():
            self.fs.pipe_file(self._at(path), data)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the run against a second job. An object store has no lock: there the loser learns at its commit."""
        if not self.is_local:
            self._require_exclusive_creation()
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

    def _put_if_absent(self, path: str, data: bytes) -> None:
        """Create an S3 object. A write that races another gets a 409, which neither s3fs nor botocore retries."""
        for pause in (*_CONFLICT_PAUSES, None):
            try:
                self.fs.pipe_file(self._at(path), data, mode="create")
                return
            except OSError as error:
                reply = getattr(error.__cause__, "response", None) or {}
                if pause is None or reply.get("ResponseMetadata", {}).get("HTTPStatusCode") != HTTPStatus.CONFLICT:
                    raise
                time.sleep(random.uniform(pause / 2, pause))

    def _require_exclusive_creation(self) -> None:
        """Refuse a server that ignores If-None-Match, since commits would overwrite one another there."""
        try:
            for _ in range(2):
                self.create(".lock", secrets.token_bytes(8))
        except FileExistsError:
            return
        except OSError as error:
            raise UserError(f"cannot write to {self}: {error.strerror or error}") from error
        raise UserError(f"{self} cannot hold a run: its server ignores conditional writes (If-None-Match)")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, PermissionError) and not self.is_local:
                raise UserError(f"no access to {self}: {error}") from error
            # s3fs passes on botocore's own errors, such as a lack of credentials or of a connection.
            if type(error).__module__.startswith("botocore"):
                raise ConnectionError(f"cannot reach {self}: {error}") from error
            raise

    def _at(self, path: str) -> str:
        return f"{self.root}/{path}"


def _create_locally(fs: LocalFileSystem, path: Path, data: bytes, place: Callable[[Path, Path], None]) -> None:
    if not path.parent.exists():
        fs.makedirs(str(path.parent), exist_ok=True)
        _sync_directory(path.parent.parent)
    hidden = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with fs.open(str(hidden), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        place(hidden, path)
    finally:
        hidden.unlink(missing_ok=True)
    _sync_directory(path.parent)


def _sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
