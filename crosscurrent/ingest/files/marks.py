"""How far a file has been read, and whether it is still the file that was read."""

from pathlib import Path
from typing import IO, NamedTuple

import xxhash

from crosscurrent.ingest.settings import DateOrder

_FINGERPRINTED_BYTES = 4096


class Mark(NamedTuple):
    """A file's position. Stored in every run's manifests, so a new field needs a default."""

    records: int = 0
    offset: int = 0  # in its text, once unzipped. At 0, reading resumes by counting records instead.
    lines: int = 0
    length: int = 0  # of the part of the file that `fingerprint` is of
    fingerprint: str = ""
    inode: str = ""  # only a hint, for finding the file under another name
    finished: bool = False
    date_order: DateOrder | None = None  # as the file's own dates showed it

    def fits(self, file: IO[bytes]) -> bool:
        """Whether the file still begins with what was read. It may have grown since."""
        return fingerprint(file, self.length) == self.fingerprint

    def fits_path(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return self.fits(file)
        except OSError:
            return False


def fingerprint(file: IO[bytes], length: int) -> str:
    """Of both ends of the first `length` bytes. The file is left where it was."""
    place, span = file.tell(), min(length, _FINGERPRINTED_BYTES)
    digest = xxhash.xxh3_64()
    for start in (0, length - span):
        file.seek(start)
        digest.update(file.read(span))
    file.seek(place)
    return digest.hexdigest()
