"""Faults that the mock broker stages to order."""

import threading
import time

import kafka.codec
import pytest
from kafka.record.default_records import DefaultRecordBatchBuilder

from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.kafka.consumer import PartitionConsumer
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import check
from harness.kafka_broker import FETCH, LIST_OFFSETS, OFFSET_COMMIT
from harness.streams import eventually, numbers, posts, read_count, read_to_end, read_until

NOT_LEADER, REBALANCING = 6, 27  # the protocol's error codes


@pytest.fixture
def topic(broker):
    name = broker.create_topic("wire")
    broker.produce(name, posts(10))
    return name


def test_an_outage_shows_as_failing_and_passes(broker, topic, open_reader):
    reader = open_reader(topic)
    read = read_to_end(reader)
    broker.down()
    assert broker.servers in eventually(lambda: reader.health().error)
    assert reader.read(10) == []
    assert not reader.health().at_end
    reader.acknowledge(reader.positions())
    broker.up()
    broker.produce(topic, posts(5, first=10))
    assert numbers(read + read_count(reader, 5)) == list(range(15))
    eventually(lambda: reader.health().at_end and not reader.health().error)


def test_a_broker_that_stops_answering_shows_as_failing(broker, topic, open_reader):
    reader = open_reader(topic, options={"request_timeout_ms": 1000})
    read_to_end(reader)
    broker.delay(600_000)
    eventually(lambda: not reader.read(10) and reader.health().error)
    broker.delay(0)
    broker.produce(topic, posts(1, first=10))
    assert numbers(read_count(reader, 1)) == [10]


def test_reopening_during_an_outage_keeps_the_positions(broker, topic, open_reader):
    broker.down()
    reader = open_reader(topic, positions={f"{topic}[0]": 7})
    assert (reader.read(10), reader.positions(), reader.health().at_end) == ([], {f"{topic}[0]": 7}, False)
    broker.up()
    assert numbers(read_to_end(reader)) == [7, 8, 9]


@pytest.mark.parametrize("version", [[2, 3], None])
def test_check_names_an_unreachable_broker_and_leaves_no_thread(broker, version):
    broker.down()
    before = set(threading.enumerate())
    with pytest.raises(UserError, match=f"Cannot connect to Kafka at {broker.servers}.*(?i:refused)"):
        check(KafkaSettings(**broker.table("wire", options={"api_version": version, "bootstrap_timeout_ms": 500})))
    assert set(threading.enumerate()) <= before


def test_refused_fetches_show_as_failing_and_pass(broker, topic, open_reader):
    broker.fail_requests(FETCH, NOT_LEADER, times=100_000)
    reader = open_reader(topic, options={"request_timeout_ms": 1000})
    eventually(lambda: "sends none of the records in wire[0]" in (reader.health().error or ""))
    broker.clear_failures(FETCH)
    assert numbers(read_to_end(reader)) == list(range(10))


def test_a_slow_round_and_a_refused_commit_change_nothing(broker, topic, open_reader):
    reader = open_reader(topic, options={"max_poll_interval_ms": 100})
    read = eventually(lambda: reader.read(4))
    time.sleep(0.3)
    broker.fail_requests(OFFSET_COMMIT, REBALANCING)
    reader.acknowledge(reader.positions())
    assert numbers(read + read_to_end(reader)) == list(range(10))


def test_expired_offsets_are_reported_and_passed(broker, topic, open_reader, caplog):
    broker.expire(topic, before=8)
    reader = open_reader(topic, positions={f"{topic}[0]": 3})
    assert numbers(read_to_end(reader)) == [8, 9]
    assert reader.health().lost == 5
    assert "5 records of wire[0] (offsets 3 to 7) expired" in caplog.text


def test_expired_offsets_can_stop_the_job(broker, topic, open_reader):
    broker.expire(topic, before=8)
    reader = open_reader(topic, positions={f"{topic}[0]": 3}, on_expired="stop")
    with pytest.raises(CrosscurrentError, match=r"5 records of wire\[0\].*from offset 8"):
        read_to_end(reader)
    assert reader.positions() == {f"{topic}[0]": 3}


def test_without_a_topics_id_an_offset_past_the_end_means_reading_it_again(topic, open_reader, caplog):
    reader = open_reader(topic, positions={f"{topic}[0]": 300})
    assert numbers(read_to_end(reader)) == list(range(10))
    assert "no longer reaches offset 300" in caplog.text


def test_a_deleted_topic_shows_as_failing_while_the_others_go_on(broker, topic, open_reader):
    doomed = broker.create_topic("doomed")
    reader = open_reader(topic, doomed)
    read_to_end(reader)
    broker.delete_topic(doomed)
    eventually(lambda: "no topic 'doomed'" in (reader.health().error or ""))
    broker.produce(topic, posts(2, first=10))
    assert numbers(read_count(reader, 2)) == [10, 11]


def test_a_partition_without_a_leader_is_named_while_the_others_go_on(broker, open_reader):
    topic = broker.create_topic("wire", 2)
    broker.produce(topic, posts(3), partition=0)
    reader = open_reader(topic, options={"request_timeout_ms": 1000})
    read_to_end(reader)
    broker.set_leader(topic, 0, present=False)
    eventually(lambda: "no leader that answers for wire[0]." in (reader.health().error or ""))
    broker.produce(topic, posts(2, first=3), partition=1)
    assert numbers(read_count(reader, 2)) == [3, 4]
    broker.set_leader(topic, 0, present=True)
    eventually(lambda: reader.health().at_end)


def test_a_leader_that_refuses_is_asked_once_a_probe_and_is_no_failure(broker, topic, open_reader, monkeypatch, caplog):
    reader = open_reader(topic)
    read_to_end(reader)
    answers, ask = [], PartitionConsumer.try_offsets
    monkeypatch.setattr(PartitionConsumer, "try_offsets", lambda *all_: answers.append(ask(*all_)) or answers[-1])
    broker.fail_requests(LIST_OFFSETS, NOT_LEADER, times=3)
    eventually(lambda: answers.count({}) == 3 and answers[-1])
    assert "will keep trying" not in caplog.text


def test_a_missing_codec_stops_the_job_and_names_the_package(broker, open_reader, monkeypatch):
    topic = broker.create_topic("wire")
    broker.produce(topic, posts(20), codec="zstd")
    monkeypatch.setattr(kafka.codec, "has_zstd", lambda: False)
    with pytest.raises(CrosscurrentError, match=r"zstd.*pip install 'kafka-python\["):
        read_until(open_reader(topic), lambda records: records)


def test_a_damaged_batch_is_rejected_and_reading_goes_on(broker, topic, open_reader, monkeypatch):
    build = DefaultRecordBatchBuilder.build
    monkeypatch.setattr(DefaultRecordBatchBuilder, "build", lambda self: build(self).replace(b"ferry", b"merry"))
    producer = kafka.KafkaProducer(
        bootstrap_servers=broker.servers, api_version=(2, 3), linger_ms=10_000, enable_idempotence=False
    )
    for _ in range(3):
        producer.send(topic, b'{"text": "ferry late"}')
    producer.flush()
    producer.close()
    broker.produce(topic, posts(5, first=10))
    read = read_count(open_reader(topic), 18)
    assert numbers(read[:10] + read[13:]) == list(range(15))
    assert [(each.position, "checksum" in each.detail) for each in read[10:13]] == [
        (f"{topic}[0]@{offset}", True) for offset in (10, 11, 12)
    ]


def test_binary_values_are_not_mined_as_text(broker, open_reader):
    topic = broker.create_topic("wire")
    binary = [b"\0\0\0\0\x07\x14ferry late", b"\0\0\0\0\x07\xd2ferry", b"\x02\x14ferry late", b"Obj\x01ferry"]
    broker.produce(topic, [*binary, b"\tferry late\0"])
    *rejects, document = read_to_end(open_reader(topic, format="text"))
    assert ["Avro" in reject.detail for reject in rejects] == [True] * 4
    assert "ferry late" in document.text
