"""The names that files are rotated to, and where to look for a file that has gone."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

_STAMP = r"[._-](?:\d[\d._:T-]*|old)"
_STAMP_LAST = re.compile(rf"(.+?\.[A-Za-z]+){_STAMP}")  # app.jsonl.1, app.jsonl-20240315
_STAMP_INSIDE = re.compile(rf"(.+?){_STAMP}(\.[A-Za-z]+)")  # app-2024-03-15.jsonl, app.1.jsonl
_BARE_STAMP = re.compile(rf"([^.]+?){_STAMP}")  # messages.1
_HELD_FILES = 32
_SEARCHED_SUBFOLDERS = 50


def rotated_from(path: Path) -> Path | None:
    """Return a rotated file's earlier name, such as app.jsonl for app.jsonl.2.gz, or None."""
    name = path.name.removesuffix(".gz")
    parts = _STAMP_LAST.fullmatch(name) or _STAMP_INSIDE.fullmatch(name) or _BARE_STAMP.fullmatch(name)
    original = "".join(parts.groups()) if parts else name
    return path.with_name(original) if original and original != path.name else None


def family_name(path: Path) -> str:
    return (rotated_from(path) or path).name


class Surroundings:
    """The files outside the patterns, beside a file or one folder down. Each folder is listed once."""

    def __init__(self, listed: Container[str]) -> None:
        self._listed = listed
        self._indexes: dict[Path, dict[int | str, list[Path]]] = {}

    def with_inode(self, folder: Path, inode: str) -> list[Path]:
        return self._index(folder).get(int(inode or -1), [])

    def named_like(self, path: Path) -> list[Path]:
        return self._index(path.parent).get(_stem(path.name), [])

    def _index(self, folder: Path) -> dict[int | str, list[Path]]:
        if folder not in self._indexes:
            index = self._indexes[folder] = defaultdict(list)
            subfolders = [Path(entry.path) for entry in _entries(folder) if entry.is_dir()]
            for place in (folder, *subfolders[:_SEARCHED_SUBFOLDERS]):
                for entry in _entries(place):
                    if entry.is_file() and entry.path not in self._listed:
                        index[entry.inode()].append(Path(entry.path))
                        index[_stem(entry.name)].append(Path(entry.path))
        return self._indexes[folder]


class HeldFiles:
    """Keeps the latest growing files open, so that one that is deleted or moved far away can be read to its end."""

    def __init__(self) -> None:
        self._files: dict[str, IO[bytes]] = {}  # by inode, oldest first

    def hold(self, path: Path) -> None:
        with suppress(OSError):
            file = path.open("rb", buffering=0)
            inode = str(os.fstat(file.fileno()).st_ino)
            if earlier := self._files.pop(inode, None):
                file.close()
            self._files[inode] = earlier or file
        self.keep_only(list(self._files)[-_HELD_FILES:])

    def paths(self, inode: str) -> Iterator[Path]:
        if file := self._files.get(inode):
            yield Path(f"/dev/fd/{file.fileno()}")

    def keep_only(self, inodes: Container[str]) -> None:
        for inode in [inode for inode in self._files if inode not in inodes]:
            self._files.pop(inode).close()


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def _stem(name: str) -> str:
    return family_name(Path(name)).partition(".")[0]
