"""Which partitions a source covers, and which shard reads each."""

import re
import zlib
from collections.abc import Iterable
from contextlib import closing

from kafka import TopicPartition
from kafka.errors import KafkaError

from crosscurrent.errors import UserError
from crosscurrent.ingest.kafka.clients import Clients
from crosscurrent.ingest.kafka.consumer import PartitionConsumer
from crosscurrent.ingest.kafka.errors import BrokerError
from crosscurrent.ingest.kafka.settings import KafkaSettings

_TOPICS_SHOWN = 10


def shard_of(partition: TopicPartition, shards: int) -> int:
    """Return a partition's shard. The spread is even in a topic, and later partitions change nothing."""
    return (zlib.crc32(partition.topic.encode()) + partition.partition) % shards


def select_topics(settings: KafkaSettings, existing: Iterable[str]) -> list[str]:
    pattern = settings.topic_pattern
    return sorted(name for name in existing if name in settings.topics or (pattern and re.fullmatch(pattern, name)))


def check(settings: KafkaSettings) -> None:
    """Raise `UserError` unless the brokers answer and have the topics. For the start of a job, not for recovery."""
    if settings.schema_registry:
        from crosscurrent.ingest.kafka.avro import SchemaRegistry

        SchemaRegistry(settings.schema_registry).check()
    clients = Clients(settings)
    try:
        with closing(PartitionConsumer(clients)) as consumer:
            existing = consumer.describe()
    except (BrokerError, KafkaError) as error:
        raise UserError(clients.explain(error)) from None
    shown = ", ".join(sorted(existing)[:_TOPICS_SHOWN]) + (", ..." if len(existing) > _TOPICS_SHOWN else "")
    visible = f"The topics that this user may see: {shown or 'none'}."
    for topic in settings.topics:
        if topic not in existing:
            raise UserError(f"{clients.name} has no topic {topic!r}. {visible}")
    if not select_topics(settings, existing):
        raise UserError(f"{clients.name} has no topic whose whole name matches {settings.topic_pattern!r}. {visible}")
