"""Finds a file's content under another name. A name or an inode only suggests a file: the fingerprint decides.

A file that is not found is read as a new one, and the run rejects the records that it already stores.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from crosscurrent.ingest.files.listing import InputFile, Listing
from crosscurrent.ingest.files.marks import Mark
from crosscurrent.ingest.files.rotation import HeldFiles, Surroundings, family_name, rotated_from

_TELLING_BYTES = 1024  # two files that share less may do so by chance


class Sighting(NamedTuple):
    """A file, as one scan found it."""

    file: InputFile
    status: os.stat_result

    @classmethod
    def of(cls, file: InputFile) -> "Sighting | None":
        try:
            return cls(file, file.path.stat()) if file.path.is_file() else None
        except OSError:
            return None

    @property
    def inode(self) -> str:
        return str(self.status.st_ino)

    @property
    def version(self) -> tuple[int, int, int]:
        return self.status.st_ino, self.status.st_size, self.status.st_ctime_ns

    def fits(self, mark: Mark) -> bool:
        return (not self.file.is_document or mark.length == self.status.st_size) and mark.fits_path(self.file.path)

    def is_still(self, mark: Mark) -> bool:
        """Return whether it is, beyond doubt, the file that had this name when the mark was made."""
        return (mark.inode == self.inode or mark.length >= _TELLING_BYTES) and self.fits(mark)


class Matcher:
    """Matches marks to files in one scan. `unread` are the files not yet read; `marks` may gain entries."""

    def __init__(
        self,
        listing: Listing,
        listed: Mapping[str, Sighting],
        unread: Iterable[str],
        marks: Mapping[str, Mark],
        held: HeldFiles,
    ) -> None:
        self._listing, self._listed, self._marks, self._held = listing, listed, marks, held
        self._unread = {key: listed[key] for key in unread}
        self._around = Surroundings(listed)

    def successor(self, key: str, mark: Mark) -> Sighting | None:
        """Return the file that now has the content that was at `key`."""
        path = Path(key)
        for held in () if mark.records else self._held.paths(mark.inode):
            with suppress(OSError), held.open("rb") as file:  # a file that was empty may have more to be known by now
                mark = mark.seen_in(file)._replace(modified=mark.modified) if mark.fits(file) else mark
        suspects = chain(
            self._unread_by_hint.get(mark.inode, ()),
            self._outside(self._around.with_inode(path.parent, mark.inode)),
            self._unread_by_hint.get(f"/{family_name(path)}", ()),
            self._outside(self._around.named_like(path)),
            self._outside(self._held.paths(mark.inode)),
        )
        return next((found for found in suspects if self._succeeds(found, path, mark)), None)

    def original(self, copy: Sighting) -> Mark | None:
        """The mark of a file that is still there, of which this is a copy, as a log is just before it is truncated."""
        path = copy.file.path
        suspects = [
            self._left_behind.get(path.name),
            *map(self._marks.get, (str(rotated_from(path)), str(path).removesuffix(".gz"))),
        ]
        return next((mark for mark in suspects if mark and mark.records and copy.fits(mark)), None)

    def rotated_since(self, key: str, mark: Mark) -> list[Sighting]:
        """Return files outside the patterns that had the name `key` for a while, and were rotated away unseen."""
        path = Path(key)
        rotations = [found for found in self._around.named_like(path) if rotated_from(found) == path]
        # Only a log's own habits tell its past from a user's other files, such as posts-2.csv beside posts.csv.
        if not any(str(found) in self._marks for found in rotations):
            rotations = [found for found in rotations if found.name.startswith(path.name)]
        unknown = self._outside(found for found in rotations if str(found) not in self._marks)
        return [found for found in unknown if 0 < mark.modified < found.status.st_mtime_ns]

    def _succeeds(self, found: Sighting, path: Path, mark: Mark) -> bool:
        if (taken := self._marks.get(found.file.key)) and (taken.records or not mark.records):
            return False
        is_namesake = family_name(found.file.path) == family_name(path)
        if found.inode == mark.inode:  # which a new file often gets from one that was just deleted
            is_untouched = found.status.st_mtime_ns == mark.modified or not mark.modified
            is_likely = is_namesake or is_untouched or 0 < mark.length < found.status.st_size
        else:
            has_content = bool(mark.records) or (mark.unread > 0 and found.status.st_mtime_ns >= mark.modified)
            is_likely = has_content and (is_namesake or str(path) in self._listed)
        return (is_likely or mark.length >= _TELLING_BYTES) and found.fits(mark)

    def _outside(self, paths: Iterable[Path]) -> Iterable[Sighting]:
        return filter(None, (Sighting.of(self._listing.file(path)) for path in paths))

    @cached_property
    def _unread_by_hint(self) -> Mapping[str, list[Sighting]]:
        index = defaultdict(list)
        for found in self._unread.values():
            for hint in (found.inode, f"/{family_name(found.file.path)}"):
                index[hint].append(found)
        return index

    @cached_property
    def _left_behind(self) -> Mapping[str, Mark]:
        """The marks of files no longer listed, by name, for a folder that was copied and is read in its new place."""
        return {Path(key).name: mark for key, mark in self._marks.items() if key not in self._listed}
