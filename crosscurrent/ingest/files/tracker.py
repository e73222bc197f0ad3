"""Keeps each mark with its content, while files are renamed, copied, zipped, truncated, replaced and deleted."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from crosscurrent.ingest.documents import Positions
from crosscurrent.ingest.files.listing import InputFile, Listing
from crosscurrent.ingest.files.marks import Mark, named_token
from crosscurrent.ingest.files.matching import Matcher, Sighting
from crosscurrent.ingest.files.rotation import HeldFiles, family_name, rotated_from
from crosscurrent.logs import counted

log = logging.getLogger(__name__)


class FileTracker:
    """The marks of one shard's files. Its first scan follows every shard's marks, so that shards can change."""

    def __init__(self, listing: Listing, positions: Positions, shard: int, shards: int) -> None:
        self.marks = {key: Mark.from_stored(mark, listing.file(Path(key)).name) for key, mark in positions.items()}
        self.held = HeldFiles()
        self.listed: dict[str, Sighting] = {}
        self.lost = 0
        self._listing, self._shard, self._shards = listing, shard, shards
        self._present: dict[str, Sighting] = {}  # the listed files, and those that were followed out of the patterns
        self._due: set[str] = set()
        self._owners: dict[str, int] = {}
        self._has_scanned = False

    def scan(self) -> list[InputFile]:
        """Return this shard's files that are new or have changed, rotated ones first. Each has a mark that fits it."""
        self._look()
        before = dict(self.marks)
        orphans = {key: self.marks.pop(key) for key in before if self._is_orphan(key)}
        unread = [key for key in self.listed if key in self._due and not self.marks.get(key, Mark()).records]
        matcher = Matcher(self._listing, self.listed, unread, self.marks, self.held)
        moves = self._follow(orphans, matcher)
        for key in unread:
            if not self.marks.get(key, Mark()).records and (original := matcher.original(self.listed[key])):
                self.marks[key] = original._replace(strayed=False, unread=0)
        was_rotated = {key for key, path in moves.items() if self._is_rotation(key, path)}
        for key in filter(self._owns, dict.fromkeys([*orphans, *(key for key in unread if key in before)])):
            for found in matcher.rotated_since(key, before[key]):
                self._take(found, _new_mark(found, in_log=True), key)
        for key in filter(self._owns, unread):
            self.marks[key] = self.marks.get(key) or _new_mark(self.listed[key], key in was_rotated)
        self._report_gone({key: mark for key, mark in orphans.items() if key not in moves and self._owns(key)})
        return self._finish_scan()

    def recheck(self, file: InputFile) -> None:
        """Make the next scan return this file, changed or not."""
        self._due.add(file.key)

    def was_swapped(self, file: InputFile) -> bool:
        """Tell whether a file was replaced since the last scan. If nothing of it was read, any change counts."""
        now, then = Sighting.of(file), self._present[file.key]
        return not now or (now.inode != then.inode if self.marks[file.key].records else now.version != then.version)

    def _look(self) -> None:
        earlier = self._present
        self.listed = _sightings(self._listing.files())
        strays = [self._listing.file(Path(key)) for key, mark in self.marks.items() if mark.strayed]
        self._present = _sightings(strays) | self.listed
        changed = (
            key for key, found in self._present.items() if key not in earlier or found.version != earlier[key].version
        )
        self._due.update(filter(self._owns, changed) if self._has_scanned else changed)

    def _is_orphan(self, key: str) -> bool:
        """Tell whether a mark has lost its file. Leaving the patterns, or an unmounted folder, is no loss."""
        if found := self._present.get(key):
            return key in self._due and not found.is_still(self.marks[key])
        return not (self._listing.is_unreachable(Path(key)) or os.path.isfile(key))  # noqa: PTH113 (it never raises)

    def _follow(self, orphans: Mapping[str, Mark], matcher: Matcher) -> dict[str, Path]:
        """Gives each mark to the file that now has its content. Returns where each went."""
        moves = {}
        for key, mark in sorted(orphans.items(), key=lambda orphan: not orphan[1].records):
            if found := matcher.successor(key, mark):
                self._take(found, mark, key)
                moves[key] = found.file.path
        return moves

    def _take(self, found: Sighting, mark: Mark, old_key: str) -> None:
        key = found.file.key
        self.marks[key], self._present[key] = mark._replace(strayed=key not in self.listed), found
        self._due.add(key)
        if key not in self.listed:
            self._owners[key] = self._shard if self._owns(old_key) else -1

    def _is_rotation(self, key: str, successor: Path) -> bool:
        """Tell a rotation from a backup, which an editor or an export leaves before it writes the file again."""
        return str(successor) in self.listed or family_name(successor) == family_name(Path(key))

    def _report_gone(self, marks: Mapping[str, Mark]) -> None:
        unsure = []
        for key, mark in marks.items():
            replacement = self._refreshed(key).unread if key in self.listed else 0
            if mark.unread and replacement < mark.records + mark.unread:  # a longer one is likely to hold them too
                self.lost += mark.unread
                lost = counted(mark.unread, "record")
                log.warning(
                    "%s was deleted or overwritten before it was read to its end: about %s lost", mark.name, lost
                )
            elif mark.offset and not mark.strayed:
                unsure.append(mark.name)
        if unsure:
            names = unsure[0] + (f", like {counted(len(unsure) - 1, 'other file')}," if unsure[1:] else "")
            log.warning("%s was deleted or overwritten. Anything added to it since it was last read is lost", names)

    def _finish_scan(self) -> list[InputFile]:
        self.marks = {key: mark for key, mark in self.marks.items() if self._owns(key)}
        due = [key for key in self._present if key in self._due and key in self.marks]
        self.marks.update((key, self._refreshed(key)) for key in due)
        for key, mark in list(self.marks.items()):
            # A rotated log keeps its mark: its writer may still have it open, and it may be renamed again.
            if mark.strayed and mark.finished and not mark.unread and not rotated_from(Path(key)):
                del self.marks[key]
        self._owners = {key: owner for key, owner in self._owners.items() if key in self._present or key in self.marks}
        self.held.keep_only({mark.inode for mark in self.marks.values()})
        self._due, self._has_scanned = set(), True
        due = [key for key in due if key in self.marks]
        due.sort(key=lambda key: (0, self.marks[key].modified) if self.marks[key].strayed else (1, 0))
        return [self._present[key].file for key in due]

    def _refreshed(self, key: str) -> Mark:
        mark, found = self.marks.get(key, Mark()), self._present[key]
        with suppress(OSError), found.file.path.open("rb") as file:
            if mark.fits(file):
                mark = mark.seen_in(file)
        unread = min(mark.unread, 1) if found.file.is_document else mark.unread
        return mark._replace(unread=unread, strayed=key not in self.listed)

    def _owns(self, key: str) -> bool:
        """Tell by name alone whether this shard reads a file. A rotation stays with the file that it was."""
        if self._shards == 1:
            return True
        if key not in self._owners:
            original = rotated_from(path := Path(key))
            is_known = str(original) in self._present or str(original) in self._owners
            if original and (is_known or path.name.startswith(original.name)):
                path = original
            self._owners[key] = sum(os.fsencode(path.name)) % self._shards  # a sum deals out numbered files in turn
        return self._owners[key] == self._shard


def _new_mark(found: Sighting, in_log: bool) -> Mark:
    name, original = found.file.name, rotated_from(found.file.path)
    # A file that is one document is known by its name and its text alone.
    token = named_token(name, 1) if found.file.is_document else named_token(name, *found.version)
    is_numbered = original and original.suffix != Path(name.removesuffix(".gz")).suffix  # as app.jsonl.1 is
    return Mark(name=name, token=token, in_log=in_log or bool(is_numbered))


def _sightings(files: list[InputFile]) -> dict[str, Sighting]:
    return {file.key: found for file in files if (found := Sighting.of(file))}
