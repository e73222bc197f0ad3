"""What travels from ingest to the rest of a round."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosscurrent.ingest.documents import Health, Positions, Reject
from crosscurrent.ingest.sources import InputShard
from crosscurrent.tokens import Tokens

Rows = dict[str, np.ndarray]  # columns of the `window` table
# A window's rows get these from its sampler whenever they are stored.
ASSIGNED_COLUMNS = ("topic", "confidence", "reason")


@dataclass(frozen=True)
class Part:
    """One source's records from one shard, for one round. It goes to a source actor, never through the driver."""

    rows: Rows
    places: list[str]  # each document's position in its input
    tokens: Tokens
    vectors: np.ndarray | None
    rejects: list[Reject]


class BatchHeader(NamedTuple):
    """What the driver needs to know of a part."""

    shard: InputShard
    source: str
    id_hashes: np.ndarray
    rejects: int
    vector_dimension: int | None


class ShardStatus(NamedTuple):
    positions: Positions  # just past this round's records
    health: Health
    full: bool  # more is probably waiting


class Delivery(NamedTuple):
    labels: list[BatchHeader]  # one for each part of the parcel
    shards: dict[InputShard, ShardStatus]


class Order(NamedTuple):
    """Tells a source actor to take a part."""

    source: str
    shard: int
    parcel: int
    part: int
    sequence: np.ndarray  # each document's number within its source; DUPLICATE for a repeat


DUPLICATE = -1

Parcel = list[Part]
Spellings = list[tuple[str, np.ndarray, list[str]]]  # source, words, how it writes them


def join_rows(parts: list[Rows]) -> Rows:
    return {name: np.concatenate([rows[name] for rows in parts]) for name in parts[0]}


def take_rows(rows: Rows, which: np.ndarray | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}
