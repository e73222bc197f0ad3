"""What travels from ingest to the rest of a round."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosscurrent.ingest.documents import Health, Positions, Reject
from crosscurrent.tokens import Tokens

Rows = dict[str, np.ndarray]  # columns of the `window` table


class Lane(NamedTuple):
    """One shard of one input. Its records may belong to many sources."""

    input: str
    shard: int


@dataclass(frozen=True)
class Part:
    """One source's records from one lane, for one round. It goes to a source actor, never through the driver."""

    rows: Rows
    places: list[str]  # each document's position in its input
    tokens: Tokens
    vectors: np.ndarray | None
    rejects: list[Reject]


class Label(NamedTuple):
    """What the driver needs to know of a part."""

    lane: Lane
    source: str
    id_hashes: np.ndarray
    rejects: int
    vector_dimension: int | None


class LaneState(NamedTuple):
    positions: Positions  # just past this round's records
    health: Health
    full: bool  # more is probably waiting


class Delivery(NamedTuple):
    labels: list[Label]  # one for each part of the parcel
    lanes: dict[Lane, LaneState]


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
