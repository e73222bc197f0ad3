"""A Kafka broker for tests: librdkafka's mock cluster, or the real one that CROSSCURRENT_TEST_KAFKA names."""

import ctypes
import os
import uuid
from pathlib import Path

import confluent_kafka
import orjson
import pytest
from confluent_kafka.admin import AdminClient, NewTopic

PRODUCE, FETCH, OFFSET_COMMIT = 0, 1, 8  # the protocol's API keys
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
    """The mock keeps about 5 MiB a partition. On a real broker, a test that asks for a fault is skipped."""

    def __init__(self):
        self.servers = os.environ.get("CROSSCURRENT_TEST_KAFKA", "")
        self.is_mock = not self.servers
        # kafka-python cannot read the mock's answer to newer version requests.
        self.options = {"api_version": [2, 3]} if self.is_mock else {}
        self._suffix = "" if self.is_mock else f"-{uuid.uuid4().hex[:8]}"
        self._topics = []
        if self.is_mock:
            self._start_mock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if self.is_mock:
            self._library.rd_kafka_mock_cluster_destroy(self._cluster)
            self._library.rd_kafka_destroy(self._handle)
        elif self._topics:
            admin = AdminClient(self.client_config())
            for deletion in admin.delete_topics(self._topics).values():
                deletion.result()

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

    def create_topic(self, name, partitions=1):
        """Returns the name to use: on a real broker it is made unique."""
        name += self._suffix
        if self.is_mock:
            self._mock("topic_create", name.encode(), partitions, 1)
        else:
            admin = AdminClient(self.client_config())
            admin.create_topics([NewTopic(name, partitions)])[name].result()
        self._topics.append(name)
        return name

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

    def advertise(self, host, port):
        """Have clients come back through a proxy."""
        self._mock("broker_set_host_port", _BROKER_ID, host.encode(), port)

    def _start_mock(self):
        self._library = library = _librdkafka()
        config, error = ctypes.c_void_p(library.rd_kafka_conf_new()), ctypes.create_string_buffer(512)
        library.rd_kafka_conf_set(config, b"log_level", b"0", error, len(error))
        self._handle = ctypes.c_void_p(library.rd_kafka_new(0, config, error, len(error)))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._handle, 1))
        self.servers = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()

    def _mock(self, function, *arguments):
        if not self.is_mock:
            pytest.skip("needs the mock broker's faults")
        getattr(self._library, f"rd_kafka_mock_{function}")(self._cluster, *arguments)


@pytest.fixture
def broker():
    with Broker() as started:
        yield started
