"""Which files a job's patterns name."""

import glob
import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from crosscurrent.errors import UserError
from crosscurrent.ingest.exports import DAY_FILE, INDEX_FILES
from crosscurrent.ingest.files.formats import EXTENSIONS, extension
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.values import storable

# Hidden files, Excel's locks, and what is still being written or downloaded.
_SKIPPED_PREFIXES = (".", "~$", "_SUCCESS")
_SKIPPED_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", "~")


class InputFile(NamedTuple):
    path: Path
    name: str  # its path from the folder that all the patterns share
    source: str  # for its documents, if nothing else names one
    is_document: bool = False
    shares_source: bool = False  # with the other files of its folder

    @property
    def key(self) -> str:
        return storable(str(self.path))


class Listing:
    """Lists files, folders and globs. Standard input ("-") and pipes are copied to disk, to be read twice."""

    def __init__(self, patterns: Sequence[str], settings: RecordSettings) -> None:
        self._format = settings.format
        self._spool: TemporaryDirectory | None = None
        self.patterns = [Path(os.path.abspath(Path(p).expanduser())) for p in patterns if not is_pipe(p)]  # noqa: PTH100
        self._pipes = [self._copy(pattern, number) for number, pattern in enumerate(filter(is_pipe, patterns), 1)]
        self._root = Path(os.path.commonpath([root(pattern) for pattern in self.patterns] or [Path()]))

    def files(self) -> list[InputFile]:
        """List the files in the order of the patterns, then of their names."""
        found = {file.path: file for pattern in self.patterns for file in self.matches(pattern)}
        sharing = Counter(file.source for file in found.values())
        return self._pipes + [
            file._replace(source=file.name) if sharing[file.source] > 1 and not file.shares_source else file
            for file in found.values()
        ]

    def matches(self, pattern: Path) -> Iterator[InputFile]:
        if pattern.is_file():
            yield self.file(pattern)
        elif pattern.is_dir():
            for path in _glob(pattern, "**/*"):
                if _holds_records(path) and (self._format or extension(path.name) in EXTENSIONS):
                    yield self.file(path, folder=pattern)
        else:
            paths = _glob(root(pattern), str(pattern.relative_to(root(pattern))))
            yield from (self.file(path) for path in paths if _holds_records(path))

    def check(self, may_be_empty: bool) -> None:
        """Raise if a pattern has no file. With `may_be_empty`, a folder or a glob need not have one yet."""
        for pattern in self.patterns:
            if self.is_missing(pattern):
                raise UserError(f"there is no file {pattern}")
            if not (may_be_empty or any(self.matches(pattern))):
                raise UserError(f"no file to read matches {pattern}")

    def is_missing(self, pattern: Path) -> bool:
        folder = root(pattern)
        return not (pattern.exists() or (folder.is_dir() and is_glob(str(pattern.relative_to(folder)))))

    def is_unreachable(self, path: Path) -> bool:
        """Return whether the folder that a pattern names is missing as a whole, as when a disk is not mounted."""
        folders = (pattern if pattern in path.parents else root(pattern) for pattern in self.patterns)
        return any(folder in path.parents and not folder.is_dir() for folder in folders)

    def close(self) -> None:
        if self._spool:
            self._spool.cleanup()

    def file(self, path: Path, folder: Path | None = None) -> InputFile:
        name = storable(path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else path.name)
        in_text_folder = folder and not self._format and EXTENSIONS[extension(path.name)] == "lines"
        if in_text_folder or self._format == "document":
            return InputFile(path, name, storable((folder or path.parent).name), is_document=True, shares_source=True)
        if DAY_FILE.fullmatch(path.name):
            return InputFile(path, name, storable(path.parent.name), shares_source=True)
        if folder and extension(path.name) == ".eml":
            return InputFile(path, name, storable(folder.name), shares_source=True)
        return InputFile(path, name, storable(Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem))

    def _copy(self, pipe: str, number: int) -> InputFile:
        if pipe == "-" and sys.stdin.isatty():
            raise UserError('"-" reads standard input, but nothing is piped to it')
        self._spool = self._spool or TemporaryDirectory(prefix="crosscurrent-")
        name = "stdin" if number == 1 else f"stdin-{number}"
        copy = Path(self._spool.name, name)
        with nullcontext(sys.stdin.buffer) if pipe == "-" else Path(pipe).open("rb") as origin, copy.open("wb") as file:
            shutil.copyfileobj(origin, file)
        return InputFile(copy, name, name)


def _holds_records(path: Path) -> bool:
    """Return whether a path is a file, and not one of the lists that stand at the top of an unpacked export."""
    is_index = (
        path.name in INDEX_FILES and path.with_name(INDEX_FILES[0]).exists() and any(path.parent.glob("*/*.json"))
    )
    return path.is_file() and not is_index


def is_pipe(pattern: str) -> bool:
    return pattern in ("-", "/dev/stdin") or Path(pattern).is_fifo()


def is_glob(name: str) -> bool:
    return any(character in name for character in "*?[")


def root(pattern: Path) -> Path:
    """The folder above a pattern's first wildcard. A folder that exists is no wildcard, though named "old [2]"."""
    folders = [*reversed(pattern.parents), *([pattern] if pattern.is_dir() else [])]
    return list(takewhile(lambda folder: not is_glob(folder.name) or folder.is_dir(), folders))[-1]


def _glob(folder: Path, pattern: str) -> list[Path]:
    paths = (folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)))  # noqa: PTH207
    return [p for p in paths if not (p.name.startswith(_SKIPPED_PREFIXES) or p.name.endswith(_SKIPPED_SUFFIXES))]
