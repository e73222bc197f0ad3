"""A run's files, and the commits that make them visible."""

import errno
import hashlib
import os
import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache

from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.filesystem import Folder
from crosscurrent.logs import log
from crosscurrent.store.manifest import FORMAT_VERSION, DamagedFileError, Manifest, StoredFile
from crosscurrent.store.parquet import Encoded

MANIFESTS, TABLES, CHECKPOINTS = "manifests", "tables", "checkpoints"
_MANIFEST_NAME = re.compile(r"manifest-(\d+)\.json")


class Store:
    """A run's folder. Files are immutable, and belong to the run once a manifest lists them.

    A commit creates the next manifest only if it is absent. Whoever loses that race applies its change to the winner's
    manifest and tries again, so edits, metrics and compaction need no word with a live job, and cannot undo its work.
    """

    def __init__(self, url: str | os.PathLike[str], warn_of_damage: bool = True) -> None:
        self.folder, self._warns_of_damage = Folder(url), warn_of_damage
        self._unlisted: dict[int, list[str]] = {}  # by thread: the files written for its next commit

    def warn_of_damage(self, message: str) -> None:
        if self._warns_of_damage:
            _warn_once(message)

    def manifest_numbers(self) -> list[int]:
        return [int(match[1]) for name in self.folder.names(MANIFESTS) if (match := _MANIFEST_NAME.fullmatch(name))]

    def manifest(self, number: int) -> Manifest:
        path = manifest_path(number)
        return Manifest.from_bytes(self.folder.read(path), self.folder.url(path))

    def latest(self) -> Manifest:
        """Return the latest manifest, or an empty one numbered 0 if nothing has been committed."""
        numbers = self.manifest_numbers()
        return self.manifest(numbers[-1]) if numbers else Manifest()

    def require_run(self) -> Manifest:
        """Return the newest manifest that is whole, for a reader. Only a writer must have the very latest."""
        try:
            manifest = self.latest()
        except DamagedFileError as error:
            for number in reversed(self.manifest_numbers()):
                with suppress(DamagedFileError, FileNotFoundError):
                    manifest = self.manifest(number)
                    self.warn_of_damage(f"{error} Until then, commit {number} is read.")
                    return manifest
            raise
        if not manifest.number:
            raise UserError(f"{self.folder} holds no run. `crosscurrent fit` and `crosscurrent run` make one.")
        return manifest

    def require_vacant(self) -> None:
        if self.manifest_numbers():
            raise UserError(f"{self.folder} already holds a run. Choose another place, or delete it first.")

    def write(self, name: str, content: Encoded, section: str = TABLES, extension: str = "parquet") -> StoredFile:
        now = time.time()
        path = f"{section}/{name}-{int(now)}-{secrets.token_hex(6)}.{extension}"
        unlisted = self._unlisted.setdefault(threading.get_ident(), [])
        self._create(path, content.data, unlisted)
        unlisted.append(path)
        checksum = hashlib.sha256(content.data).hexdigest()
        return StoredFile(
            path=path, sha256=checksum, bytes=len(content.data), rows=content.rows, first_stored=now, last_stored=now
        )

    def read(self, file: StoredFile) -> bytes:
        try:
            data = self.folder.read(file.path)
        except FileNotFoundError as error:
            raise DamagedFileError(f"{self.folder.url(file.path)} is missing") from error
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise DamagedFileError(f"{self.folder.url(file.path)} is damaged: its checksum does not match")
        return data

    def commit(self, change: Callable[[Manifest], Manifest]) -> Manifest:
        """Commit a change to the latest manifest. `change` may be called several times, and may raise to give up."""
        unlisted = self._unlisted.pop(threading.get_ident(), [])
        while True:
            base = self.latest()
            manifest = change(base).replace(format=FORMAT_VERSION, number=base.number + 1, time=time.time())
            try:
                self._create(manifest_path(manifest.number), manifest.to_bytes(), unlisted)
            except FileExistsError:
                continue
            # Old manifests are deleted in order, so with the base gone, this number was free only by deletion.
            if not base.number or self.folder.exists(manifest_path(base.number)):
                return manifest
            self.folder.delete(manifest_path(manifest.number))

    def in_background(self, commit: Callable[[], Manifest]) -> Future[Manifest]:
        """Make a commit on another thread, which takes over the files that this one has written for it."""
        unlisted, outcome = self._unlisted.pop(threading.get_ident(), []), Future[Manifest]()

        def run() -> None:
            self._unlisted[threading.get_ident()] = unlisted
            try:
                outcome.set_result(commit())
            except BaseException as error:
                self._unlisted.pop(threading.get_ident(), None)
                outcome.set_exception(error)

        threading.Thread(target=run, name="commit", daemon=True).start()
        return outcome

    def reinstate(self, manifest: Manifest) -> None:
        """Make an earlier commit the latest, after the damaged manifests that follow it."""
        number = self.manifest_numbers()[-1] + 1
        self._create(manifest_path(number), manifest.replace(number=number, time=time.time()).to_bytes())

    def append(self, tables: Mapping[str, Encoded]) -> Manifest:
        files = self._write_together(tables)
        return self.commit(lambda manifest: manifest.appending(files))

    def replace(self, tables: Mapping[str, Encoded]) -> Manifest:
        files = self._write_together(tables)
        return self.commit(lambda manifest: manifest.replacing(files))

    def copy_to(self, other: "Store") -> Manifest:
        """Copy the latest commit into another run, as its next."""
        manifest = self.require_run()
        for file in {file.path: file for file in manifest.table_files() + manifest.checkpoint_files()}.values():
            if not other.folder.exists(file.path):
                other._create(file.path, self.read(file))
        return other.commit(lambda _: manifest)

    def _write_together(self, tables: Mapping[str, Encoded]) -> dict[str, list[StoredFile]]:
        """Write tables with one time of storing, so that they expire together."""
        times = dict.fromkeys(("first_stored", "last_stored"), time.time())
        return {name: [self.write(name, content).replace(**times)] for name, content in tables.items()}

    def _create(self, path: str, data: bytes, unlisted: Sequence[str] = ()) -> None:
        """Create a file. If the disk is full, delete the `unlisted` files of the commit that it was for."""
        try:
            self.folder.create(path, data)
        except FileExistsError:
            raise
        except OSError as error:
            if is_disk_full(error) and not self.folder.exists(path):
                for each in unlisted:
                    self.folder.delete(each)
            raise CrosscurrentError(
                f"cannot write {self.folder.url(path)}: {error.strerror or error}. The last commit is intact."
            ) from error


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def manifest_path(number: int) -> str:
    return f"{MANIFESTS}/manifest-{number:012d}.json"


@lru_cache(maxsize=1024)
def _warn_once(message: str) -> None:
    """Warn only once, since a server or a job meets the same damage at every commit."""
    log.warning("%s", message)
