from collections import Counter

import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Document, Reject
from crosscurrent.ingest.kafka import reader as reader_module
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import check
from harness.streams import eventually, numbers, posts, read_count, read_to_end

pytestmark = pytest.mark.usefixtures("each_broker")


def offsets(positions):
    return {name: offset for name, offset in positions.items() if not name.endswith(" log")}


def test_reopening_at_any_positions_gives_the_rest_once(broker, open_reader):
    topic = broker.create_topic("wire", 3)
    broker.produce(topic, posts(300))
    first = open_reader(topic)
    read = eventually(lambda: first.read(70))
    second = open_reader(topic, positions=first.positions())
    assert numbers(read + read_to_end(second)) == list(range(300))
    assert second.health().lag == 0
    assert sum(offsets(second.positions()).values()) == 300


def test_a_backlog_gives_full_batches_spread_over_the_partitions(broker, open_reader, monkeypatch):
    monkeypatch.setattr(reader_module, "_STALL_SECONDS", 60)
    monkeypatch.setattr(reader_module, "_BATCH_SECONDS", 60)
    topic = broker.create_topic("wire", 3)
    for partition, count in enumerate([3000, 3000, 100]):
        broker.produce(topic, posts(count), partition)
    reader = open_reader(topic)
    eventually(lambda: reader.health().lag == 6100)
    spread = Counter(record.position.split("@")[0] for record in reader.read(2000))
    assert sorted(spread.values()) == [100, 950, 950]
    assert [len(reader.read(2000)) for _ in range(4)] == [2000, 2000, 100, 0]


def test_shards_split_the_partitions_and_their_number_can_change(broker, open_reader):
    topic = broker.create_topic("wire", 6)
    broker.produce(topic, posts(600))
    read, positions = [], {}
    for shard in range(2):
        reader = open_reader(topic, shard=shard, shards=2)
        read += eventually(lambda reader=reader: reader.read(100))
        assert len(offsets(reader.positions())) == 3
        positions.update(reader.positions())
    for shard in range(7):
        read += read_to_end(open_reader(topic, positions=positions, shard=shard, shards=7))
    assert numbers(read) == list(range(600))


def test_bad_records_are_set_aside_and_passed(broker, open_reader):
    topic = broker.create_topic("wire")
    broker.produce(topic, [*posts(1), b'{"text": "cut sh', b"\xff\xfe", None, *posts(1, first=1)])
    reader = open_reader(topic)
    records = read_to_end(reader)
    assert [type(record) for record in records] == [Document, Reject, Reject, Reject, Document]
    assert [record.position for record in records] == [f"{topic}[0]@{offset}" for offset in range(5)]
    assert [record.reason for record in records[1:4]] == ["malformed", "undecodable", "tombstone"]
    assert offsets(reader.positions()) == {f"{topic}[0]": 5}


def test_schema_registrys_json_is_read_and_its_avro_is_named(broker, open_reader):
    topic = broker.create_topic("wire")
    # The last schema id holds a line feed and a brace.
    framed = [b"\0" + schema.to_bytes(4) + b'{"text": "ferry late", "stars": 2}' for schema in (1, 0x0A7B)]
    broker.produce(topic, [*framed, b"\0\0\0\0\x07\x14ferry late"])
    reader = open_reader(topic)
    *documents, avro = read_to_end(reader)
    assert [(document.text, document.attributes) for document in documents] == [("ferry late", '{"stars":2}')] * 2
    assert "Avro" in avro.detail
    assert "stars" in reader.health().layouts[0]


def test_id_and_time_default_to_the_brokers(broker, open_reader):
    topic = broker.create_topic("wire")
    dated = {"id": "a", "text": "ferry", "time": "2024-03-05T00:00:00Z"}
    broker.produce(topic, [{"text": "harbour closed"}, dated], timestamp_ms=1_700_000_000_500)
    bare, full = read_to_end(open_reader(topic))
    assert (bare.id, bare.time, bare.time_origin) == (f"{topic}-0-0-1700000000500", 1_700_000_000.5, "broker")
    assert (full.id, full.time, full.time_origin) == ("a", 1_709_596_800, "record")


def test_plain_text_values_in_the_sources_encoding(broker, open_reader):
    topic = broker.create_topic("wire")
    broker.produce(topic, ["渡轮停航".encode("gb18030"), b"\xff\xff"])
    good, bad = read_to_end(open_reader(topic, format="text", records={"encoding": "gb18030", "fields": {"text": "x"}}))
    assert good.text == "渡轮停航"
    assert bad.reason == "undecodable"


def test_a_topic_is_split_into_sources_only_when_asked(broker, open_reader):
    topic = broker.create_topic("wire")
    broker.produce(topic, [{"text": "fares rise", "source": "herald"}, {"text": "fares fall", "source": "post"}])
    assert [record.source for record in read_to_end(open_reader(topic))] == ["wire", "wire"]
    split = open_reader(topic, records={"fields": {"source": "source"}})
    assert [record.source for record in read_to_end(split)] == ["herald", "post"]


def test_every_codec_is_read(broker, open_reader):
    topic = broker.create_topic("wire")
    for index, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        broker.produce(topic, posts(20, first=20 * index), codec=codec)
    assert numbers(read_to_end(open_reader(topic))) == list(range(80))


def test_starting_at_the_latest_is_kept_before_anything_is_read(broker, open_reader):
    topic = broker.create_topic("wire")
    broker.produce(topic, posts(5))
    positions = open_reader(topic, start="latest").positions()
    assert offsets(positions) == {f"{topic}[0]": 5}
    broker.produce(topic, posts(2, first=5))
    assert numbers(read_to_end(open_reader(topic, start="latest", positions=positions))) == [5, 6]


def test_a_partition_added_since_is_read_whole_even_when_starting_at_the_latest(broker, open_reader):
    topic, added = broker.create_topic("wire", 2), broker.create_topic("added")
    broker.produce(topic, posts(4), partition=1)
    broker.produce(added, posts(3, first=10))
    reader = open_reader(topic, added, start="latest", positions={f"{topic}[0]": 0})
    assert numbers(read_to_end(reader)) == [0, 1, 2, 3]


def test_a_pattern_picks_up_later_topics_from_their_first_record(broker, open_reader):
    broker.create_topic("news-uk")
    reader = open_reader(topic_pattern="news-.*", start="latest")
    broker.produce(broker.create_topic("old-news-us"), posts(3, first=100))
    broker.produce(broker.create_topic("news-us", 2), posts(10))
    assert numbers(read_count(reader, 10)) == list(range(10))
    assert len(offsets(reader.positions())) == 3


def test_only_acknowledged_offsets_reach_lag_monitors(broker, open_reader):
    topic = broker.create_topic("wire")
    broker.produce(topic, posts(10))
    reader = open_reader(topic)
    read_to_end(reader)
    reader.acknowledge({f"{topic}[0]": 4})
    reader.close()
    eventually(lambda: broker.committed("crosscurrent-wire", topic) == 4)
    assert len(read_to_end(open_reader(topic))) == 10


def test_check_names_a_mistyped_topic_and_does_not_create_it(broker, open_reader):
    topic = broker.create_topic("wire")
    check(KafkaSettings(**broker.table(topic)))
    reader = open_reader("wier")
    assert "no topic 'wier'" in eventually(lambda: reader.health().error)
    assert not reader.health().at_end
    with pytest.raises(UserError, match=r"no topic 'wier'\. The topics that this user may see: [a-z]"):
        check(KafkaSettings(**broker.table("wier")))
    with pytest.raises(UserError, match="matches 'wir'"):
        check(KafkaSettings(**broker.table(topic_pattern="wir")))
