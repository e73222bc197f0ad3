"""The text index: for each word, the documents that have it.

Documents are indexed by their `number`, in blocks. A block gets one file once its last document is committed, and a new
one whenever documents have been deleted from it. So compaction leaves the index alone, and a small run has none.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

import numpy as np
import pandas as pd

from crosscurrent.store.commits import Store
from crosscurrent.store.folding import fold, is_in_word
from crosscurrent.store.manifest import Manifest, StoredFile
from crosscurrent.store.parquet import Encoded, encode_frame
from crosscurrent.store.snapshot import Snapshot

BLOCK = 2**15  # documents, so that a place within a block takes two bytes
HAN_RUN = re.compile("[\u3400-\u9fff]+")
_KEY_CHARACTERS = 32
_ASCII_WORDS = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else 32 for byte in range(256)
)


def key_of(word: str) -> str:
    """Return what a word is filed under. Every spelling of a word's beginning gives a beginning of its key."""
    return (word if word.isascii() else unicodedata.normalize("NFD", fold(word)))[:_KEY_CHARACTERS]


def indexed_blocks(manifest: Manifest) -> dict[int, int]:
    """Return the blocks that have a file, each with the number of documents that it had then."""
    return dict(file.indexes for file in manifest.tables.get("text_index", []) if file.indexes)


def numbers_with(snapshot: Snapshot, keys: Iterable[str], pattern: str = "") -> np.ndarray:
    """The indexed documents with a word whose key begins with one of these, and in which RE2 finds the pattern."""
    query = """SELECT block, places FROM stored.text_index
        WHERE key >= $key AND key < $past AND ($pattern = '' OR regexp_matches(word, $pattern)) ORDER BY block"""
    found = [np.empty(0, np.int64)]
    for key in keys:
        rows = snapshot.execute(query, {"key": key, "past": key + "\U0010ffff", "pattern": pattern}).fetchall()
        for block, own in groupby(rows, lambda row: row[0]):
            found.append(np.frombuffer(b"".join(row[1] for row in own), "<u2").astype(np.int64) + block * BLOCK)
    return np.concatenate(found)


def update_index(store: Store) -> None:
    """Index the blocks that have become whole, and again those that have lost documents."""
    manifest = store.latest()
    whole_blocks, newest = divmod(sum(manifest.progress.documents.values()), BLOCK)
    stored = sum(file.rows for table in ("documents", "window") for file in manifest.tables.get(table, []))
    if not whole_blocks or stored == newest + sum(indexed_blocks(manifest).values()):
        return
    snapshot = Snapshot(store)
    query = f"SELECT number // {BLOCK} AS block, count(*) FROM stored.modelled_documents WHERE block < ? GROUP BY block"
    wanted = set(snapshot.execute(query, [whole_blocks]).fetchall())
    present = set(indexed_blocks(snapshot.manifest).items())
    if wanted == present:
        return
    files = [
        store.write("text_index", _encode_block(snapshot, block)).replace(indexes=(block, documents))
        for block, documents in sorted(wanted - present)
    ]

    def swap(latest: Manifest) -> Manifest:
        by_block: dict[object, StoredFile] = {
            file.indexes: file for file in [*latest.tables.get("text_index", []), *files] if file.indexes in wanted
        }
        return latest.replacing({"text_index": list(by_block.values())})

    store.commit(swap)


def _encode_block(snapshot: Snapshot, block: int) -> Encoded:
    query = """SELECT number, encode(concat_ws(' ', title, text)) AS text FROM stored.modelled_documents
        WHERE number BETWEEN ? AND ?"""
    places: dict[bytes, bytearray] = {}
    for document in snapshot.records(query, [block * BLOCK, (block + 1) * BLOCK - 1]):
        place = (document["number"] % BLOCK).to_bytes(2, "little")
        for word in _words(document["text"]):
            try:
                places[word] += place
            except KeyError:
                places[word] = bytearray(place)
    rows = sorted((key_of(word.decode()), word.decode(), block, bytes(own)) for word, own in places.items())
    return encode_frame(pd.DataFrame(rows, columns=["key", "word", "block", "places"]), ["places"], sorted_by="key")


def _words(text: bytes) -> set[bytes]:
    words = set(text.translate(_ASCII_WORDS).split())
    if text.isascii():
        return words
    return {word for chunk in words for word in ((chunk,) if chunk.isascii() else _divided(chunk.decode()))}


def _divided(chunk: str) -> Iterator[bytes]:
    """Yield a chunk's words, and each of its Han characters together with the next."""
    for run in HAN_RUN.findall(chunk):
        yield from (run[start : start + 2].encode() for start in range(len(run)))
    for is_word, letters in groupby(HAN_RUN.sub(" ", chunk), _is_in_word):
        if is_word:
            yield "".join(letters).encode()


_is_in_word = lru_cache(2**12)(is_in_word)
