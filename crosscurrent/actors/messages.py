"""What travels from ingest to the rest of a round."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from crosscurrent.actors.identity import Identities
from crosscurrent.ingest.documents import Health, Positions, Reject
from crosscurrent.ingest.sources import InputShard
from crosscurrent.ingest.stream_text import TextMemory
from crosscurrent.models.contract import HeldOut
from crosscurrent.models.group import SamplerKey
from crosscurrent.tokens import Tokens

Rows = dict[str, np.ndarray]  # columns of the `window` table
# A window's rows get these from its sampler whenever they are stored.
ASSIGNED_COLUMNS = ("topic", "confidence", "reason", "mentions")


@dataclass(frozen=True)
class Part:
    """One shard's records for one round, of one source or many small ones. It never passes through the driver."""

    rows: Rows
    places: list[str]  # each document's position in its input
    tokens: Tokens
    vectors: np.ndarray | None
    rejects: list[Reject]
    texts: Sequence[str] = ()  # what the model reads: with their titles, and without boilerplate


class BatchHeader(NamedTuple):
    """What the driver needs to know of a part."""

    shard: InputShard
    sources: list[str]  # distinct
    source_indices: np.ndarray  # each document's, into `sources`
    identities: Identities
    rejects: Counter[str]  # by source
    vector_dimension: int | None
    has_times: bool
    rated: float = 0  # about how many documents have a rating; counted only while `mentions` is undecided


class ShardStatus(NamedTuple):
    positions: Positions  # just past this round's records
    health: Health
    full: bool  # more is probably waiting


class Delivery(NamedTuple):
    headers: list[BatchHeader]  # one for each part of the parcel
    shards: dict[InputShard, ShardStatus]


class Verdict(IntEnum):
    """Why a document is not stored."""

    DUPLICATE = -1
    EDITED = -2
    ERASED = -3
    TOO_MANY_SOURCES = -4


class Order(NamedTuple):
    """Tells a source actor to give some of a part's documents to a sampler."""

    sampler: SamplerKey
    parcel: int
    part: int
    documents: np.ndarray  # indices into the part
    sequence: np.ndarray  # each one's number within its source; or the Verdict that keeps it out
    numbers: np.ndarray  # and within the run
    namesakes: np.ndarray  # the different documents that already have its id
    with_rejects: bool  # of the orders for a part, one takes its rejects
    markers: np.ndarray | None = None  # for each accepted document, the marker of the seed that it fits, or 0


@dataclass
class RoundResult:
    documents: Counter[str] = field(default_factory=Counter)  # accepted, by source
    held_out: dict[SamplerKey, HeldOut] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # that the driver waited, by stage

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0) + time.monotonic() - started


Parcel = list[Part]
TextMemories = dict[InputShard, TextMemory]
Spellings = list[tuple[str, np.ndarray, list[str]]]  # source or POOL, words, how it writes them


def join_rows(parts: list[Rows]) -> Rows:
    """Join rows, keeping the last part's columns, since a restored window also has those that nothing fills."""
    return {name: np.concatenate([rows[name] for rows in parts]) for name in parts[-1]}


def take_rows(rows: Rows, which: np.ndarray | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def join_vectors(parts: list[tuple[int, np.ndarray | None]]) -> np.ndarray | None:
    """Join the parts' vectors, given with their numbers of documents. A part that has none gets zeros."""
    dimension = next((vectors.shape[1] for _, vectors in parts if vectors is not None), None)
    if dimension is None:
        return None
    return np.concatenate([np.zeros((count, dimension), np.float32) if own is None else own for count, own in parts])
