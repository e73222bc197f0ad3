"""Describes records by hashes, so that the driver can tell a repeat without seeing any text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xxhash

from crosscurrent.ingest.documents import Document
from crosscurrent.models.jit import bare_kernel, kernel_part
from crosscurrent.store.identities import IDENTITY, SKETCH_BINS

# How far a record with no id goes to show that its file overlaps the store: see `overlap`.
PROOF = 40  # characters
_TIME_OF_DAY = 30
_MOST_WITHOUT_A_TIME = 20  # people paste one text, so it takes two
_MOST_IN_A_LOG = 4  # a log repeats its lines, so it takes ten different ones

_SKETCHED_CHARACTERS = 4_000
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_PLAIN = bytes(byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ") for byte in range(256))
_GAP = 8  # spaces after each text
_FEWEST_SHARED = 4  # words that two different records with one id do not share by chance


class Identities(NamedTuple):
    """What identifies some documents. Every array has an entry for each document."""

    rows: np.ndarray  # of IDENTITY, with no `place` yet
    has_time_of_day: np.ndarray
    ordinals: np.ndarray  # the place in its file of a record with no id, from 1; otherwise 0
    evidence: np.ndarray
    in_log: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Identities"]) -> "Identities":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def hash_text(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode())


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def identify(documents: Sequence[Document], timezone: str = "UTC") -> Identities:
    """Return the documents' identities. A time at midnight, in UTC or in `timezone`, is taken for a bare date."""
    rows = np.zeros(len(documents), IDENTITY)
    texts = [f"{each.title}\n{each.text}" if each.title else each.text for each in documents]
    times = np.array([None if each.time_origin in ("broker", "fetch") else each.time for each in documents], float)
    times = times.round(3)  # as they come back from the store
    contents = hash_texts(texts) + _mixed(np.nan_to_num(times * 1e3).round().astype(np.int64).view(np.uint64))
    ids = hash_texts(each.id for each in documents)
    ordinals = np.array([each.ordinal for each in documents], np.int64)
    has_id = ordinals == 0
    rows["key"] = _mixed(np.where(has_id, ids, ~contents) + _mixed(hash_texts(each.source for each in documents)))
    rows["content"], rows["time"] = np.where(has_id, contents, ids), times
    rows["file"] = [each.file for each in documents]
    rows["sketch"][has_id] = _sketches([texts[i] for i in np.flatnonzero(has_id).tolist()])

    has_time_of_day = times % 86_400 > 0
    if timezone != "UTC" and (suspects := has_time_of_day & (times % 900 == 0) & (abs(times) < 9e9)).any():
        local = pd.to_datetime(times[suspects], unit="s", utc=True).tz_convert(timezone)
        has_time_of_day[suspects] = (local.hour > 0) | (local.minute > 0)
    in_log = np.array([each.in_log for each in documents], bool)
    lengths = np.fromiter(map(len, texts), np.int64)
    most = np.where(np.isnan(times), np.where(in_log, _MOST_IN_A_LOG, _MOST_WITHOUT_A_TIME), PROOF)
    evidence = np.minimum(lengths, most) + _TIME_OF_DAY * has_time_of_day
    return Identities(rows, has_time_of_day, ordinals, evidence, in_log)


def is_edit(record: np.void, has_time_of_day: bool, holders: np.ndarray) -> np.ndarray:
    """Return whether a record is another version of each of the documents that hold its id."""
    own, others = _bins(record["sketch"]), _bins(holders["sketch"])
    shared = ((own == others) & (own > 0)).sum(axis=1)
    own_size, sizes = np.count_nonzero(own), np.count_nonzero(others, axis=1)
    is_alike = (2 * shared >= np.maximum(own_size, sizes)) & (shared > 0)
    is_within = (shared >= 0.8 * np.minimum(own_size, sizes)) & (shared >= _FEWEST_SHARED)
    # One file lists a record once, so there a shared id and time mean two channels, or an author's id.
    is_same_moment = (holders["time"] == record["time"]) & ((holders["file"] != record["file"]) | (not record["file"]))
    times_differ = abs(holders["time"] - record["time"]) > 0
    return (is_same_moment & has_time_of_day) | np.where(times_differ, is_alike & is_within, is_alike | is_within)


def _sketches(texts: Sequence[str]) -> np.ndarray:
    """Return a one-permutation MinHash of the eight bytes from the start of each word, or of each Asian character."""
    encoded = [text[:_SKETCHED_CHARACTERS].encode() for text in texts]
    data = (b" " + (b" " * _GAP).join([*encoded, b""])).translate(_PLAIN)
    ends = np.cumsum([len(each) + _GAP for each in encoded], dtype=np.int64)
    largest = np.zeros((len(texts), SKETCH_BINS), np.uint32)
    _fill_bins(
        np.ndarray(max(len(data) - 7, 0), "<u8", data, strides=1),
        ends,
        np.empty(4 * _SKETCHED_CHARACTERS + 1, np.int64),
        largest,
    )
    bins = ((largest % 15 + 1) * (largest > 0)).astype(np.uint8).reshape(-1, 2, SKETCH_BINS // 2)  # 0 is empty
    return bins[:, 0] << 4 | bins[:, 1]


@bare_kernel
def _fill_bins(eights: np.ndarray, ends: np.ndarray, starts: np.ndarray, largest: np.ndarray) -> None:
    """Keep each text's largest hash in each bin. `eights` holds the eight bytes from each place."""
    for text in range(len(ends)):
        count = np.uint64(0)
        for place in range(np.uint64(ends[text - 1] if text else 0), np.uint64(ends[text] - _GAP)):
            before, first = np.uint8(eights[place]), np.uint8(eights[place] >> np.uint64(8))
            starts[count] = place + np.uint64(1)
            count += np.uint64((before == ord(" ")) & (first != ord(" ")) | (first >= 0xE0))
        for start in range(count):
            value = _mixed(eights[starts[start]])
            largest[text, value >> np.uint64(58)] = max(largest[text, value >> np.uint64(58)], np.uint32(value))


def _bins(sketches: np.ndarray) -> np.ndarray:
    return np.concatenate([sketches >> 4, sketches & 15], axis=-1)


@kernel_part
def _mixed(values: np.ndarray) -> np.ndarray:
    values = (values ^ values >> np.uint64(32)) * _SPREAD
    values = (values ^ values >> np.uint64(29)) * _SPREAD
    return values ^ values >> np.uint64(32)
