"""Default ids, and the records without an id that a file exported again shares with what is stored.

Two records with the same text may well be two records, so equal content alone proves nothing. What shows an export
to overlap an earlier one is how much they share, and that what they share lies together.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Protocol

import xxhash

from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.files.marks import Mark, Overlap

# Its groups are the file's name, its generation and the hash of the content.
DEFAULT_ID = r"^(.+?)(?:~(\d{1,9}))?:\d+:([0-9a-f]{8})$"
COMPARED_DOCUMENTS = 1_000_000
MIN_SEQUEL_RECORDS = 20  # a log's next file is taken for an export only if it repeats this many different records

_NEARLY_ALL = 0.9
_MIN_ANCHORS = 3

ContentKey = tuple[str, str]  # the source; then the hash in the id, followed by eight digits of the text's MD5


class StoredRecords(Protocol):
    """What a run holds of the documents with default ids, as of its last commit."""

    any_name: bool  # whether a file is compared with those of every name, and not just with its predecessors

    def generations(self) -> Mapping[str, int]:
        """The latest generation of each file name."""

    def contents(self, mark: Mark) -> Counter[ContentKey]:
        """Of the latest COMPARED_DOCUMENTS that came from the files before this one."""


def default_id(mark: Mark, ordinal: int, document: Document) -> str:
    generation = f"~{mark.generation}" if mark.generation > 1 else ""
    return f"{mark.name}{generation}:{ordinal}:{_content_hash(document)}"


def find_repeats(
    documents: Iterable[tuple[int, Document]], stored: Mapping[ContentKey, int], overlap: Overlap
) -> frozenset[int]:
    """The ordinals of the documents that are stored already. No content is matched more often than it is stored."""
    keys: dict[int, ContentKey] = {}
    timed, total = set(), 0
    for ordinal, document in documents:
        total += 1
        if (key := _content_key(document)) in stored:
            keys[ordinal] = key
            if document.time is not None:
                timed.add(ordinal)
    copies = Counter(keys.values())
    anchors = {ordinal for ordinal, key in keys.items() if copies[key] == stored[key] == 1}
    shared = sum(min(count, stored[key]) for key, count in copies.items())
    is_same_export = (
        shared >= _NEARLY_ALL * sum(stored.values())
        or (shared >= _NEARLY_ALL * total and len(copies) >= _MIN_ANCHORS)
        or len(anchors) >= max(2, total / 2)
    )
    if overlap == "sequel":
        suspects = set(keys) if is_same_export and len(copies) >= MIN_SEQUEL_RECORDS else set()
    else:
        suspects = set(keys) if is_same_export else timed | _in_anchored_runs(list(keys), anchors)
    matched: Counter[ContentKey] = Counter()
    repeats = []
    for ordinal in sorted(suspects):
        matched[key := keys[ordinal]] += 1
        if matched[key] <= stored[key]:
            repeats.append(ordinal)
    return frozenset(repeats)


def _in_anchored_runs(ordinals: Sequence[int], anchors: set[int]) -> set[int]:
    """Stock phrases such as "Great!" may follow one another by chance. Several one-off texts do not."""
    runs = ({ordinal for _, ordinal in run} for _, run in groupby(enumerate(ordinals), lambda pair: pair[1] - pair[0]))
    return {ordinal for run in runs if len(run & anchors) >= _MIN_ANCHORS for ordinal in run}


def _content_hash(document: Document) -> str:
    return xxhash.xxh32_hexdigest(f"{document.title}\n{document.time}\n{document.text}".encode())


def _content_key(document: Document) -> ContentKey:
    digest = hashlib.md5(document.text.encode(), usedforsecurity=False).hexdigest()
    return document.source, _content_hash(document) + digest[:8]
