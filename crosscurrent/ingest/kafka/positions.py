"""Where reading stands in a partition, and how a run stores that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kafka import TopicPartition

from crosscurrent.ingest.documents import Positions

_LOG = " log"


class LogPosition(NamedTuple):
    """An offset, with the epoch and topic id that identify the history in which it means something."""

    offset: int
    epoch: int = -1  # of the leader that wrote the records there; it shows a log that was cut back
    topic_id: str | None = None  # shows a topic that was made anew


def partition_name(partition: TopicPartition) -> str:
    return f"{partition.topic}[{partition.partition}]"


def store_positions(positions: Mapping[TopicPartition, LogPosition]) -> Positions:
    """Return positions as {"wire[0]": 300, "wire[0] log": {"epoch": 2, "topic_id": "..."}}, the second if known."""
    stored: dict[str, Any] = {}
    for partition, position in positions.items():
        stored[partition_name(partition)] = position.offset
        if position.topic_id:
            stored[partition_name(partition) + _LOG] = {"epoch": position.epoch, "topic_id": position.topic_id}
    return stored


def load_positions(stored: Positions) -> dict[TopicPartition, LogPosition]:
    positions = {}
    for name, offset in stored.items():
        if not name.endswith(_LOG):
            topic, _, number = name.removesuffix("]").rpartition("[")
            positions[TopicPartition(topic, int(number))] = LogPosition(offset, **stored.get(name + _LOG, {}))
    return positions
