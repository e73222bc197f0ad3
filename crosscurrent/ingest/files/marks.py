"""How far a file has been read, and whether it is still the file that was read."""

import gzip
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import xxhash

from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.settings import DateOrder

FINGERPRINTED_BYTES = 4096
_USUAL_RECORD_BYTES = 200  # in a file that has no lines to count
_USUAL_COMPRESSION = 4

# Formats 1 and 2 numbered the files that had one name.
DEFAULT_ID = re.compile(r"(?P<name>.+?)(?:~(?P<generation>\d{1,9}))?:(?P<ordinal>[1-9]\d{0,17}):[0-9a-f]{8}")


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
    name: str = ""  # the file's first name, which its default ids keep when it is renamed
    token: int = 0  # tells it from every other file, also of that name
    modified: int = 0  # in nanoseconds, when it was last seen
    unread: int = 0  # an estimate of the records that it then had left
    strayed: bool = False  # it was followed to a name that no pattern matches
    in_log: bool = False  # it goes on from a rotated file

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], name: str) -> "Mark":
        """Return the mark that a manifest of any format holds. Format 1 kept no name."""
        mark = cls(name=name)._replace(**{key: stored[key] for key in cls._fields if key in stored})
        return mark._replace(token=mark.token or named_token(mark.name, stored.get("generation", 1)))

    def identified(self, document: Document, ordinal: int) -> Document:
        """Return one of the file's documents with the file's token, and with a default id if it has none."""
        if document.id:
            return document._replace(file=self.token)
        content = xxhash.xxh32_hexdigest(f"{document.title}\n{document.time}\n{document.text}".encode())
        id_ = f"{self.name}:{ordinal}:{content}"
        return document._replace(id=id_, file=self.token, ordinal=ordinal, in_log=self.in_log)

    def stored(self) -> dict[str, Any]:
        return {
            key: value for (key, usual), value in zip(self._field_defaults.items(), self, strict=True) if value != usual
        }

    def fits(self, file: IO[bytes]) -> bool:
        """Return whether the file still begins with what was read, though it may have grown, or been zipped."""
        if not self.length or fingerprint(file, self.length) == self.fingerprint:
            return True
        if not is_zipped(file):
            return False
        place = file.tell()
        try:
            file.seek(0)
            text = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
            return fingerprint(text, self.length) == self.fingerprint
        except (OSError, EOFError, zlib.error):
            return False
        finally:
            file.seek(place)

    def fits_path(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return self.fits(file)
        except OSError:
            return False

    def seen_in(self, file: IO[bytes]) -> "Mark":
        """Return the mark brought up to date with a file that it fits, without reading a record."""
        status = os.fstat(file.fileno())
        mark = self._replace(inode=str(status.st_ino), modified=status.st_mtime_ns)
        if self.finished and self.length == status.st_size:
            return mark
        if self.offset:
            return mark._replace(unread=estimate_unread(self.records, self.offset, text_size(file)))
        if self.records:
            return mark
        length = min(status.st_size, FINGERPRINTED_BYTES)
        head = fingerprint(file, length)
        return mark._replace(length=length, fingerprint=head, finished=False, unread=_estimate_records(file))


def named_token(name: str, *details: int) -> int:
    return xxhash.xxh3_64_intdigest(f"{name}{details}".encode()) >> 11  # any reader of JSON keeps 53 bits


def fingerprint(file: IO[bytes], length: int) -> str:
    """Hash both ends of the first `length` bytes. The file is left where it was."""
    place, span = file.tell(), min(length, FINGERPRINTED_BYTES)
    digest = xxhash.xxh3_64()
    for start in (0, length - span):
        file.seek(start)
        digest.update(file.read(span))
    file.seek(place)
    return digest.hexdigest()


def is_zipped(file: IO[bytes]) -> bool:
    return os.pread(file.fileno(), 2, 0) == b"\x1f\x8b"


def text_size(file: IO[bytes]) -> int:
    """Estimate the unzipped size. A gzip file's last four bytes give it, for one member under 4 GiB."""
    size = os.fstat(file.fileno()).st_size
    if size < 4 or not is_zipped(file):
        return size
    stated = int.from_bytes(os.pread(file.fileno(), 4, size - 4), "little")
    is_credible = size - FINGERPRINTED_BYTES <= stated <= 1_032 * size  # the most that deflate can pack
    return stated if is_credible else _USUAL_COMPRESSION * size


def estimate_unread(records: int, bytes_read: int, size: int) -> int:
    return max(1, round(records * (size - bytes_read) / bytes_read)) if size > bytes_read > 0 else 0


def _estimate_records(file: IO[bytes]) -> int:
    head = os.pread(file.fileno(), 16 * FINGERPRINTED_BYTES, 0)
    if is_zipped(file):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, 16 * FINGERPRINTED_BYTES)
        except zlib.error:
            head = b""
    if not head:
        return 0
    lines = head.count(b"\n")
    return max(1, round(text_size(file) / (len(head) / lines if lines else _USUAL_RECORD_BYTES)))
