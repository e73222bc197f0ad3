"""Where to go on when a partition no longer holds the position that was reached."""

from typing import NamedTuple

from kafka import TopicPartition

from crosscurrent.ingest.kafka.positions import LogPosition, partition_name


class Gap(NamedTuple):
    problem: str
    resume: LogPosition
    lost: int = 0  # records known to have gone unread


def out_of_range(partition: TopicPartition, position: LogPosition, first: int, end: int) -> Gap:
    """Return the gap when a broker whose log runs from `first` to `end` refuses a position without saying why."""
    name, offset = partition_name(partition), position.offset
    if offset < first:
        problem = f"{first - offset} records of {name} (offsets {offset} to {first - 1}) expired unread."
        return Gap(problem, LogPosition(first, topic_id=position.topic_id), first - offset)
    if position.topic_id:
        return cut_back(partition, position, min(offset, end))
    # With no id to tell the two apart, reading again is what loses nothing.
    return Gap(f"{name} no longer reaches offset {offset}: the topic was cut back or made anew.", LogPosition(first))


def cut_back(partition: TopicPartition, position: LogPosition, offset: int, epoch: int = -1) -> Gap:
    problem = f"{partition_name(partition)} was cut back: the brokers lost records that had already been read."
    return Gap(problem, LogPosition(offset, epoch, position.topic_id))


def made_anew(partition: TopicPartition, unread: int, first: int, topic_id: str) -> Gap:
    loss = f", with {unread} records unread" if unread else ""
    problem = f"{partition_name(partition)} was deleted{loss}, and made anew."
    return Gap(problem, LogPosition(first, topic_id=topic_id), unread)
