import threading
from contextlib import closing

import numpy as np
import pytest

from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.kafka.sending import KafkaSink, publish
from crosscurrent.ingest.kafka.settings import SinkSettings
from harness.kafka_broker import INIT_PRODUCER_ID, PRODUCE
from harness.streams import read_to_end

STILL_LOADING, NOT_AUTHORISED = 14, 29  # the protocol's error codes
IMPATIENT = {"request_timeout_ms": 1000, "delivery_timeout_ms": 1500, "max_block_ms": 1500}


def open_sink(broker, options=None, **topics):
    return closing(KafkaSink(SinkSettings(servers=broker.servers, options=broker.options | (options or {}), **topics)))


@pytest.mark.usefixtures("each_broker")
def test_published_documents_are_read_back_whole(broker, open_reader):
    topic = broker.create_topic("wire", 2)
    sent = Document("wire", "7", "渡轮停航", "a.csv:2", 86_400.5, "record", "Ferry", "http://news.example/7", "sea")
    sent = sent._replace(attributes='{"stars":2,"area":"02134","text":"short"}', language="zh")
    assert publish([sent], broker.servers, topic, broker.options) == 1
    (read,) = read_to_end(open_reader(topic))
    assert read._replace(position=sent.position) == sent


def test_each_source_goes_to_a_topic_of_its_name(broker):
    wire, blogs = broker.create_topic("wire"), broker.create_topic("blogs")
    documents = [Document(source, str(n), "fares rise", "") for n, source in enumerate([wire, blogs, wire])]
    publish(documents, broker.servers, None, broker.options)
    assert [key for key, _ in broker.messages(wire)] == ["0", "2"]
    assert [key for key, _ in broker.messages(blogs)] == ["1"]
    with pytest.raises(UserError, match=r"'新闻' cannot name a Kafka topic.*--topic"):
        publish([Document("新闻", "1", "渡轮", "")], broker.servers, None, broker.options)


@pytest.mark.usefixtures("each_broker")
def test_the_sink_sends_each_kind_that_has_a_topic(broker):
    events = broker.create_topic("events")
    with open_sink(broker, events_topic=events) as sink:
        sink.check()
        sink.send([("assignment", "wire/1", {"topic": 4}), ("event", "born/4", {"topic": np.int64(4)})])
    assert broker.messages(events) == [("born/4", {"topic": 4})]


def test_the_sink_raises_until_delivery_is_confirmed(broker):
    events = broker.create_topic("events")
    with open_sink(broker, IMPATIENT, events_topic=events) as sink:
        sink.check()
        broker.fail_requests(PRODUCE, NOT_AUTHORISED)
        with pytest.raises(CrosscurrentError, match=r"not confirmed.*TopicAuthorization"):
            sink.send([("event", "1", {})])
        sink.check()
        broker.down()
        with pytest.raises(CrosscurrentError, match="not confirmed"):
            sink.send([("event", "1", {})])
        broker.up()
        sink.send([("event", "1", {})])
    assert {key for key, _ in broker.messages(events)} == {"1"}


def test_the_sink_gives_up_when_it_is_never_given_a_producer_id(broker):
    events, before = broker.create_topic("events"), set(threading.enumerate())
    broker.fail_requests(INIT_PRODUCER_ID, STILL_LOADING, times=100_000)
    with (
        open_sink(broker, IMPATIENT, events_topic=events) as sink,
        pytest.raises(CrosscurrentError, match="not confirmed"),
    ):
        sink.send([("event", "1", {})])
    assert set(threading.enumerate()) <= before


@pytest.mark.slow
def test_a_topic_that_takes_only_small_batches_gets_each_message_once(broker):
    events = broker.create_topic("events", config={"max.message.bytes": "20000"})
    keys = [str(number) for number in range(3_000)]
    with open_sink(broker, {"delivery_timeout_ms": 120_000}, events_topic=events) as sink:
        sink.send(("event", key, {"words": "tram " * 50}) for key in keys)
    assert [key for key, _ in broker.messages(events)] == keys
