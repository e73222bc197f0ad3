"""What tests do with any Kafka broker, and librdkafka's mock of one. `apache_kafka` starts the real thing."""

import ctypes
import uuid
from functools import cached_property
from pathlib import Path

import confluent_kafka
import orjson
import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic

from harness.streams import eventually

PRODUCE, FETCH, LIST_OFFSETS, OFFSET_COMMIT, INIT_PRODUCER_ID = 0, 1, 2, 8, 22  # the protocol's API keys
_BROKER_ID = 1


def _librdkafka():
    package = Path(confluent_kafka.__file__).parent
    bundled = [*package.parent.glob("confluent_kafka.libs/librdkafka*"), *package.glob(".dylibs/librdkafka*")]
    library = ctypes.CDLL(str(bundled[0]))
    for function in (library.rd_kafka_conf_new, library.rd_kafka_new, library.rd_kafka_mock_cluster_new):
        function.restype = ctypes.c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    return library


class Broker:
    def __init__(self, servers, options=None):
        self.servers, self.options = servers, options or {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @cached_property
    def admin(self):
        return AdminClient(self.client_config())

    def client_config(self, **more):
        """For confluent-kafka, which stands in for other people's producers and consumers."""
        return {"bootstrap.servers": self.servers, "log_level": 0, **more}

    def table(self, *topics, **more):
        """A source's `kafka` table."""
        return {
            "servers": self.servers,
            "topics": list(topics),
            **more,
            "options": self.options | more.get("options", {}),
        }

    def add_partitions(self, topic, total):
        self.admin.create_partitions([NewPartitions(topic, total)], operation_timeout=60)[topic].result()
        eventually(lambda: len(self.partitions(topic)) == total)

    def create_topic(self, name, partitions=1, replicas=None, config=None, unique=True):
        """Returns the name to use, since tests share a real broker. `replicas` lists each partition's brokers."""
        name += f"-{uuid.uuid4().hex[:8]}" if unique else ""
        replicas = replicas or [[_BROKER_ID]] * partitions
        topic = NewTopic(
            name, len(replicas), replica_assignment=replicas, config={"retention.ms": "-1"} | (config or {})
        )
        self.admin.create_topics([topic], operation_timeout=60)[name].result()
        eventually(lambda: len(self.partitions(name)) == len(replicas))
        return name

    def configure(self, topic, key, value):
        entry = ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()

    def delete_topic(self, topic):
        self.admin.delete_topics([topic], operation_timeout=60)[topic].result()
        eventually(lambda: not self.partitions(topic))

    def partitions(self, topic):
        """Each has its `leader`, and in `isrs` the replicas that are in sync."""
        found = self.admin.list_topics(timeout=60).topics.get(topic)
        return found.partitions if found else {}

    def produce(self, topic, values, partition=-1, codec="none", timestamp_ms=0):
        """Send mappings as JSON, and bytes or None as they are. Returns once all have arrived."""
        config = {"compression.type": codec, "enable.idempotence": True, "sticky.partitioning.linger.ms": 0}
        producer = confluent_kafka.Producer(self.client_config(**config))
        producer.list_topics(topic, timeout=60)
        errors = []
        for value in values:
            raw = orjson.dumps(value) if isinstance(value, dict) else value
            producer.produce(
                topic,
                raw,
                partition=partition,
                timestamp=timestamp_ms,
                on_delivery=lambda error, _: errors.append(error),
            )
        assert producer.flush(60) == 0
        assert not any(errors)

    def messages(self, topic):
        """Every (key, JSON value) in the topic."""
        config = {"group.id": "tests", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = confluent_kafka.Consumer(self.client_config(**config))
        unfinished = set(consumer.list_topics(topic, timeout=60).topics[topic].partitions)
        consumer.assign(
            [confluent_kafka.TopicPartition(topic, n, confluent_kafka.OFFSET_BEGINNING) for n in unfinished]
        )
        found = []
        while unfinished:
            message = consumer.poll(60)
            if message.error():
                unfinished.discard(message.partition())
            else:
                found.append((message.key() and message.key().decode(), orjson.loads(message.value())))
        consumer.close()
        return found

    def committed(self, group, topic, partition=0):
        """The group's offset as a lag monitor sees it; negative if there is none."""
        consumer = confluent_kafka.Consumer(self.client_config(**{"group.id": group}))
        (found,) = consumer.committed([confluent_kafka.TopicPartition(topic, partition)], timeout=60)
        consumer.close()
        return found.offset


class MockBroker(Broker):
    """Starts in milliseconds and stages faults to order, but keeps only about 5 MiB a partition."""

    def __init__(self):
        self._library = library = _librdkafka()
        config, error = ctypes.c_void_p(library.rd_kafka_conf_new()), ctypes.create_string_buffer(512)
        library.rd_kafka_conf_set(config, b"log_level", b"0", error, len(error))
        self._handle = ctypes.c_void_p(library.rd_kafka_new(0, config, error, len(error)))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._handle, 1))
        # kafka-python cannot read the mock's answer to newer version requests.
        super().__init__(library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode(), {"api_version": [2, 3]})

    def close(self):
        self._library.rd_kafka_mock_cluster_destroy(self._cluster)
        self._library.rd_kafka_destroy(self._handle)

    def create_topic(self, name, partitions=1):
        self._mock("topic_create", name.encode(), partitions, 1)
        return name

    def down(self):
        self._mock("broker_set_down", _BROKER_ID)

    def up(self):
        self._mock("broker_set_up", _BROKER_ID)

    def delay(self, milliseconds):
        self._mock("broker_set_rtt", _BROKER_ID, milliseconds)

    def fail_requests(self, api_key, error_code, times=1):
        codes = (ctypes.c_int * times)(*[error_code] * times)
        self._mock("push_request_errors_array", api_key, ctypes.c_size_t(times), codes)

    def clear_failures(self, api_key):
        self._mock("clear_request_errors", api_key)

    def expire(self, topic, before, partition=0):
        """Drop the records below an offset, as retention does."""
        self._mock("partition_delete_records", topic.encode(), partition, ctypes.c_int64(before))

    def delete_topic(self, topic):
        self._mock("topic_delete", topic.encode())

    def set_leader(self, topic, partition, present):
        self._mock("partition_set_leader", topic.encode(), partition, _BROKER_ID if present else -1)

    def _mock(self, function, *arguments):
        getattr(self._library, f"rd_kafka_mock_{function}")(self._cluster, *arguments)


@pytest.fixture
def broker():
    with MockBroker() as started:
        yield started
