import errno
import shutil

import pytest

from crosscurrent.ingest.documents import Health
from crosscurrent.ingest.feeds import polling
from crosscurrent.ingest.feeds.spool import Folder
from harness.servers import BUCKET, seaweedfs
from harness.streams import eventually, read_count, read_to_end
from tests.feed_server import stories


def numbers(documents):
    return [int(document.title.removeprefix("Story ")) for document in documents]


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.slow)])
def spool_url(request, tmp_path):
    if request.param == "disk":
        yield str(tmp_path)
    else:
        with seaweedfs(tmp_path):
            yield f"s3://{BUCKET}/spool"


def test_uncommitted_items_are_read_again_after_the_feed_has_dropped_them(feed_server, open_reader, spool_url):
    url = feed_server.serve("/a", stories(1, 2, 3))
    first = open_reader(url, spool_url=spool_url)
    assert numbers(eventually(lambda: first.read(1))) == [1]
    committed = first.positions()
    first.acknowledge(committed)
    uncommitted = read_to_end(first)
    feed_server.serve("/a", stories(3, 4))
    second = open_reader(url, positions=committed, spool_url=spool_url)
    again = read_to_end(second)
    assert (again[:2], numbers(again)) == (uncommitted, [2, 3, 4])
    assert second.health() == Health(at_end=True, lag=0)
    second.acknowledge(second.positions())
    (key,) = committed
    assert len(Folder(spool_url).names(key)) == 1


def test_the_spool_is_trimmed_and_still_knows_what_it_held(feed_server, open_reader, tmp_path):
    url = feed_server.serve("/a", stories())
    reader = open_reader(url, poll_seconds=0.01)
    for number in range(5):
        feed_server.serve("/a", stories(number))
        assert numbers(read_count(reader, 1)) == [number]
    assert len(list(tmp_path.rglob("*.json"))) == 5
    reader.acknowledge(reader.positions())
    reader.close()
    assert len(list(tmp_path.rglob("*.json"))) == 1
    feed_server.serve("/a", stories(*range(6)))
    assert numbers(read_to_end(open_reader(url, positions=reader.positions()))) == [5]


def test_the_number_of_shards_can_change(feed_server, open_reader):
    urls = [feed_server.serve(f"/{n}", stories(2 * n, 2 * n + 1)) for n in range(12)]
    read, positions = [], {}
    for shard in range(2):
        reader = open_reader(*urls, shard=shard, shards=2)
        eventually(lambda reader=reader: reader.health().lag == 2 * len(reader.positions()))
        read += reader.read(3)
        positions.update(reader.positions())
    for shard in range(3):
        read += read_to_end(open_reader(*urls, positions=positions, shard=shard, shards=3))
    assert sorted(numbers(read)) == list(range(24))


def test_a_removed_feed_is_read_to_its_end_and_deleted(feed_server, open_reader, tmp_path):
    read_to_end(open_reader(feed_server.serve("/old", stories(1))))
    reader = open_reader(feed_server.serve("/new", stories()))
    assert numbers(read_to_end(reader)) == [1]
    reader.acknowledge(reader.positions())
    assert list(tmp_path.rglob("*.json")) == []


def test_a_replaced_reader_that_still_writes_doubles_nothing(feed_server, open_reader):
    url = feed_server.serve("/a", stories(0))
    readers = [open_reader(url, poll_seconds=0.01) for _ in range(2)]
    for number in range(4):
        feed_server.serve("/a", stories(*range(number + 1)))
        assert [numbers(read_count(reader, 1)) for reader in readers] == [[number], [number]]


@pytest.mark.parametrize("takes_effect", [False, True])
def test_a_failed_write_loses_and_doubles_nothing(feed_server, open_reader, monkeypatch, takes_effect):
    create = Folder.create

    def fail(*arguments):
        if takes_effect:
            create(*arguments)
        monkeypatch.setattr(Folder, "create", create)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Folder, "create", fail)
    reader = open_reader(feed_server.serve("/a", stories(1, 2)), poll_seconds=0.01)
    eventually(lambda: len(feed_server.log) > 3)
    assert numbers(read_to_end(reader)) == [1, 2]


def test_a_damaged_segment_is_reported_and_passed(feed_server, open_reader, tmp_path):
    url = feed_server.serve("/a", stories(1, 2))
    read_to_end(open_reader(url))
    feed_server.serve("/a", stories(3))
    read_to_end(open_reader(url))
    min(tmp_path.rglob("*.json")).write_bytes(b'{"items": [')
    reject, document = read_to_end(open_reader(url))
    assert (reject.reason, document.title) == ("damaged spool", "Story 3")


def test_a_deleted_spool_does_not_hide_new_items(feed_server, open_reader, tmp_path):
    first = open_reader(feed_server.serve("/a", stories(1, 2)))
    read_to_end(first)
    shutil.rmtree(tmp_path)
    assert numbers(read_to_end(open_reader(feed_server.serve("/a", stories(3)), positions=first.positions()))) == [3]


def test_polling_waits_while_the_spool_is_full(feed_server, open_reader, monkeypatch):
    monkeypatch.setattr(polling, "_MOST_SEGMENTS", 2)
    reader = open_reader(feed_server.serve("/a", stories()), poll_seconds=0.01)
    for number in range(2):
        feed_server.serve("/a", stories(number))
        read_count(reader, 1)
    assert "spool is full" in eventually(lambda: reader.health().error)
    feed_server.serve("/a", stories(2))
    reader.acknowledge(reader.positions())
    assert numbers(read_count(reader, 1)) == [2]
