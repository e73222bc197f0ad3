"""Avro through a stand-in for Schema Registry, and a bounded stretch of a topic."""

import io
import json
from datetime import UTC, datetime

import fastavro
import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import check
from harness.streams import eventually, numbers, posts, read_to_end

SHOP = {"type": "record", "name": "Shop", "fields": [{"name": "name", "type": "string"}]}
FIELDS = {"text": ["null", "string"], "time": {"type": "long", "logicalType": "timestamp-millis"}, "shop": "Shop"}
REVIEW = {"type": "record", "name": "Review", "fields": [{"name": n, "type": kind} for n, kind in FIELDS.items()]}
TIME = datetime(2024, 3, 15, 6, 30, tzinfo=UTC)


def framed(schema, body=None):
    if body is None:
        record = {"text": "ferry late", "time": TIME, "shop": {"name": "pier"}}
        fastavro.parse_schema(SHOP, named := {})
        fastavro.schemaless_writer(written := io.BytesIO(), fastavro.parse_schema(REVIEW, named), record)
        body = written.getvalue()
    return b"\0" + schema.to_bytes(4) + body


@pytest.fixture
def registry(feed_server):
    def serve(path, status=200, **reply):
        return feed_server.serve(path, json.dumps(reply).encode(), status)

    serve("/subjects/shop/versions/1?deleted=true", schema=json.dumps(SHOP))
    serve("/schemas/ids/1", schema=json.dumps(REVIEW), references=[{"name": "Shop", "subject": "shop", "version": 1}])
    serve("/schemas/ids/2", schemaType="JSON", schema="{}")
    serve("/schemas/ids/3", schemaType="PROTOBUF", schema="")
    serve("/schemas/ids/4", 404, error_code=40403)
    return serve("/schemas/types").removesuffix("/schemas/types").replace("://", "://me:opal7@")


def test_avro_is_read_and_what_is_not_is_set_aside(broker, open_reader, registry, feed_server):
    topic = broker.create_topic("wire")
    broker.produce(
        topic, [framed(1), framed(2, b'{"text": "a"}'), framed(3), framed(4), framed(1, b"\2\x7e"), framed(1)]
    )
    first, second, *bad, last = read_to_end(
        open_reader(topic, schema_registry=registry, records={"fields": {"source": "shop.name"}})
    )
    assert (first.text, first.time, first.source) == ("ferry late", TIME.timestamp(), "pier")
    assert (second.text, last.text) == ("a", "ferry late")
    assert [cause in each.detail for cause, each in zip(["PROTOBUF", "no schema 4", "not fit"], bad, strict=True)] == [
        True
    ] * 3
    (asked,) = feed_server.requests("/schemas/ids/1")
    assert asked.headers["Authorization"].startswith("Basic ")


def test_no_record_is_lost_while_the_registry_is_down(broker, open_reader, registry, feed_server):
    topic, pages = broker.create_topic("wire"), dict(feed_server.pages)
    broker.produce(topic, [*posts(1), framed(1)])
    feed_server.pages.clear()
    with pytest.raises(UserError, match="Schema Registry"):
        check(settings := KafkaSettings(**broker.table(topic, schema_registry=registry)))
    reader = open_reader(topic, schema_registry=registry)
    error = eventually(lambda: reader.read(5) or reader.health().error)
    assert "opal7" not in f"{error} {settings!r} {settings.model_dump_json()}"
    feed_server.pages.update(pages)
    assert [record.text for record in read_to_end(reader)][1:] == ["ferry late"]


def test_reading_stops_at_the_end_and_goes_on_once_it_is_moved(broker, open_reader):
    topic = broker.create_topic("wire", 2)
    for day in range(3):
        broker.produce(
            topic, posts(100, first=100 * day), timestamp_ms=int(TIME.replace(day=15 + day).timestamp() * 1000)
        )
    reader = open_reader(topic, end="2024-03-16T14:30", records={"timezone": "Asia/Shanghai"})
    assert (numbers(read_to_end(reader)), reader.health().lag) == (list(range(100)), 0)
    assert read_to_end(open_reader(topic, positions=reader.positions(), end="2024-03-16")) == []
    assert numbers(read_to_end(open_reader(topic, positions=reader.positions()))) == list(range(100, 300))


def test_two_runs_have_lag_groups_of_their_own():
    settings = KafkaSettings(servers="kafka.example:9092", topics="wire")
    assert settings.in_run("wire", "/runs/a").group != settings.in_run("wire", "/runs/b").group
    assert settings.in_run("wire", "/runs/a").group == settings.in_run("wire", "/runs/a/").group
