"""What happens to a real cluster in the course of its life. No `api_version` is pinned."""

import time

import confluent_kafka
import orjson
import pytest
from kafka.record import MemoryRecords

from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.kafka.reader import KafkaReader
from crosscurrent.ingest.kafka.sending import KafkaSink
from crosscurrent.ingest.kafka.settings import KafkaSettings, SinkSettings
from crosscurrent.ingest.settings import RecordSettings
from harness.apache_kafka import ApacheKafka
from harness.streams import eventually, numbers, posts, read_count, read_to_end

pytestmark = pytest.mark.slow


@pytest.fixture
def restarting(broker):
    yield
    broker.up()


def transactional(broker, topic):
    producer = confluent_kafka.Producer(broker.client_config(**{"transactional.id": topic}))
    producer.init_transactions(120)
    return producer


def begin(producer, topic, records):
    producer.begin_transaction()
    for record in records:
        producer.produce(topic, orjson.dumps(record), record["id"])
    assert producer.flush(120) == 0


def await_leader(broker, topic, leader, in_sync):
    def is_so():
        partition = broker.partitions(topic)[0]
        return (partition.leader, sorted(partition.isrs)) == (leader, in_sync)

    eventually(lambda: is_so() or time.sleep(0.2))


@pytest.mark.usefixtures("restarting")
def test_a_killed_leader_costs_the_reader_and_the_sink_nothing(broker, open_reader, caplog):
    replicas = [[2, 3, 1], [3, 1, 2], [1, 2, 3]]
    topic, events = (broker.create_topic(name, replicas=replicas) for name in ("wire", "events"))
    options = {"delivery_timeout_ms": 120_000}
    sink = KafkaSink(SinkSettings(servers=broker.servers, events_topic=events, options=options))
    sink.send(("event", str(number), {}) for number in range(50))
    broker.produce(topic, posts(900))
    reader = open_reader(topic)
    read = eventually(lambda: reader.read(100))

    broker.down(2)
    sink.send(("event", str(number), {}) for number in range(50, 100))
    sink.close()
    broker.produce(topic, posts(300, first=900))
    read += read_count(reader, 1200 - len(read))
    assert numbers(read + read_to_end(reader)) == list(range(1200))
    assert sorted(int(key) for key, _ in broker.messages(events)) == list(range(100))
    assert "will keep trying" not in caplog.text, "an election is no failure"
    assert read_to_end(open_reader(topic, positions=reader.positions())) == []


@pytest.mark.usefixtures("restarting")
def test_a_log_that_loses_its_last_records_is_read_on_from_the_cut(broker, open_reader, caplog):
    config = {"unclean.leader.election.enable": "true"}
    # By the time that it is read again, one topic is shorter than it was, one as long, and one longer.
    regrown = {broker.create_topic("wire", replicas=[[2, 3]], config=config): count for count in (4, 10, 15)}
    for topic in regrown:
        await_leader(broker, topic, 2, [2, 3])
        broker.produce(topic, posts(190))
    broker.down(3, gracefully=True)
    live, stored = {}, {}
    for topic in regrown:
        await_leader(broker, topic, 2, [2])
        broker.produce(topic, posts(10, first=190))
        live[topic] = open_reader(topic)
        assert len(read_to_end(live[topic])) == 200
        stored[topic] = live[topic].positions()
    broker.down(2)
    broker.up(3)
    for topic, count in regrown.items():
        await_leader(broker, topic, 3, [3])
        broker.produce(topic, posts(count, first=200))
        expected = list(range(200, 200 + count))
        assert numbers(read_to_end(open_reader(topic, positions=stored[topic]))) == expected
        assert numbers(read_count(live[topic], count)) == expected
        assert f"{topic}[0] was cut back: the brokers lost records that had already been read. " in caplog.text
    assert caplog.text.count("Going on from offset 190.") == 6


def test_only_committed_transactions_are_read(broker, open_reader):
    topic = broker.create_topic("wire")
    producer = transactional(broker, topic)
    for first, end in ((0, producer.commit_transaction), (3, producer.abort_transaction)):
        begin(producer, topic, posts(3, first))
        end(120)
    begin(producer, topic, posts(3, first=6))
    reader = open_reader(topic)
    assert numbers(read_count(reader, 3) + read_to_end(reader)) == [0, 1, 2]
    producer.commit_transaction(120)
    assert numbers(read_count(reader, 3) + read_to_end(reader)) == [6, 7, 8]
    assert (reader.positions()[f"{topic}[0]"], reader.health().lag, reader.health().lost) == (12, 0, 0)


def test_a_compacted_transactional_topic_is_read_past_its_emptied_markers(broker, open_reader):
    eager = {"segment.ms": "200", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
    topic = broker.create_topic("wire", config={"cleanup.policy": "compact", **eager})
    producer = transactional(broker, topic)
    begin(producer, topic, posts(5))
    # A second producer fences the first. The marker that aborts its transaction is all that is known of the new epoch,
    # so the cleaner keeps its batch.
    transactional(broker, topic)
    plain = confluent_kafka.Producer(broker.client_config())

    def has_empty_marker():
        """Writing the same keys again gives the cleaner work."""
        for record in posts(60):
            plain.produce(topic, orjson.dumps(record), record["id"])
        assert plain.flush(120) == 0
        time.sleep(0.3)
        try:
            batches = MemoryRecords(broker.segments(topic)[0].read_bytes())
        except FileNotFoundError:  # the cleaner has just replaced it
            return False
        return any(batch.is_control_batch and not list(batch) for batch in batches)

    eventually(has_empty_marker)
    reader = open_reader(topic)
    assert set(numbers(read_to_end(reader))) == set(range(60))
    assert (reader.health().error, reader.health().lost) == (None, 0)


def test_retention_that_passes_the_stored_offset_is_counted(broker, open_reader):
    topic = broker.create_topic("wire", config={"retention.ms": "3600000", "segment.ms": "100"})
    broker.produce(topic, posts(3))
    first = open_reader(topic)
    read_to_end(first)
    first.close()
    broker.produce(topic, posts(7, first=3))
    broker.configure(topic, "retention.ms", "1")
    eventually(lambda: [int(path.stem) for path in broker.segments(topic)] == [10])
    with pytest.raises(CrosscurrentError, match=r"7 records of .* \(offsets 3 to 9\) expired unread"):
        read_to_end(open_reader(topic, positions=first.positions(), on_expired="stop"))
    reader = open_reader(topic, positions=first.positions())
    assert read_to_end(reader) == []
    assert (reader.health().lost, reader.positions()[f"{topic}[0]"]) == (7, 10)


def test_partitions_added_while_reading_are_read_from_their_start(broker, open_reader):
    topic = broker.create_topic("wire")
    reader = open_reader(topic, start="latest")
    broker.add_partitions(topic, 3)
    broker.produce(topic, posts(4), partition=2)
    assert numbers(read_count(reader, 4)) == [0, 1, 2, 3]


@pytest.mark.parametrize("regrown", [4, 10, 25])
def test_a_topic_made_anew_is_read_from_its_start_however_long_it_has_grown(broker, open_reader, caplog, regrown):
    topic = broker.create_topic("wire")
    broker.produce(topic, posts(10))
    live = open_reader(topic)
    read_to_end(live)
    stored = live.positions()
    broker.delete_topic(topic)
    broker.create_topic(topic, unique=False)
    broker.produce(topic, posts(regrown, first=100))
    expected = list(range(100, 100 + regrown))
    assert numbers(read_to_end(open_reader(topic, positions=stored))) == expected
    assert numbers(read_count(live, regrown) + read_to_end(live)) == expected
    assert caplog.text.count(f"{topic}[0] was deleted, and made anew. Going on from offset 0.") == 2


def test_starting_at_a_time_in_the_sources_zone(broker, open_reader):
    start_ms = 1_735_689_600_000  # 2025-01-01T00:00Z
    topic = broker.create_topic("wire", 2)
    broker.produce(topic, posts(3), partition=0, timestamp_ms=start_ms - 1)
    broker.produce(topic, posts(2, first=3), partition=0, timestamp_ms=start_ms)
    broker.produce(topic, posts(4, first=5), partition=1, timestamp_ms=start_ms - 1)
    reader = open_reader(topic, start="2025-01-01T08:00", records={"timezone": "Asia/Shanghai"})
    assert numbers(read_to_end(reader)) == [3, 4]
    assert reader.positions()[f"{topic}[1]"] == 4


def test_a_few_compressed_bytes_of_large_documents_are_read_in_bounded_batches(broker, open_reader):
    topic = broker.create_topic("wire")
    broker.produce(topic, ({"id": str(n), "text": "tram " * 100_000} for n in range(150)), codec="zstd")
    reader, sizes = open_reader(topic), []
    eventually(lambda: sizes.append(len(reader.read(2_000))) or sum(sizes) == 150)
    assert max(sizes) == 34  # the first to pass 16 MiB


@pytest.mark.usefixtures("broker")
def test_one_broker_whose_groups_have_no_coordinator_is_read(caplog):
    with ApacheKafka(properties={"offsets.topic.replication.factor": 3}) as lone:
        topic = lone.create_topic("wire")
        lone.produce(topic, posts(5))
        settings = KafkaSettings(**lone.table(topic, options={"request_timeout_ms": 3_000}))
        reader = KafkaReader("wire", settings, RecordSettings(), {})
        assert numbers(read_to_end(reader)) == list(range(5))
        reader.acknowledge(reader.positions())
        eventually(lambda: "Lag monitors will not see" in caplog.text)
        lone.produce(topic, posts(1, first=5))
        assert numbers(read_count(reader, 1)) == [5]
        reader.close()
