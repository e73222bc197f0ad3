"""Kafka and feeds, through the whole job."""

import pytest

from harness.jobs import job_for, mine, planted
from tests.feed_server import stories

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_session")]


def identities(run):
    documents = run.table("documents")
    return sorted(zip(documents.source, documents.id, strict=True))


def test_one_topic_of_two_sources_is_mined_once_across_runs_and_published(tmp_path, broker):
    topic, assignments = broker.create_topic("posts", 3), broker.create_topic("assignments")
    first, later = planted("wire", 60) + planted("blogs", 60), planted("wire", 20, start=60)
    source = {"kafka": broker.table(topic) | {"group": "miners"}, "fields": {"source": "source"}}
    sink = {"servers": broker.servers, "options": broker.options, "assignments_topic": assignments}
    broker.produce(topic, [*first, b"{"])
    mine(job_for(tmp_path, {"posts": source | {"shards": 2}}, batch_size=25, sink=sink))
    broker.produce(topic, [first[0], *later])
    run = mine(job_for(tmp_path, {"posts": source}, batch_size=25, sink=sink))
    expected = sorted((row["source"], row["id"]) for row in first + later)
    assert identities(run) == expected
    assert sorted(run.table("rejects").reason) == ["duplicate", "malformed"]
    assert sorted({(row["source"], row["id"]) for _, row in broker.messages(assignments)}) == expected
    assert sum(broker.committed("miners", topic, partition) for partition in range(3)) == 142


def test_feeds_give_each_item_once_across_runs_and_a_dead_one_is_reported(tmp_path, feed_server, caplog):
    job = job_for(
        tmp_path, {"blogs": {"feeds": [feed_server.serve("/a", stories(1, 2)), feed_server.serve("/b", status=410)]}}
    )
    mine(job)
    feed_server.serve("/a", stories(2, 3))
    run = mine(job)
    assert sorted(run.table("documents").title) == ["Story 1", "Story 2", "Story 3"]
    assert run.table("rejects").empty
    assert len(list((tmp_path / "spool").rglob("*.json"))) == 1
    assert caplog.text.count("/b is failing: it is gone for good (HTTP 410)") == 2
