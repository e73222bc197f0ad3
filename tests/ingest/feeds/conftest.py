import pytest

from crosscurrent.ingest.feeds.reader import FeedReader
from crosscurrent.ingest.feeds.settings import FeedSettings
from crosscurrent.ingest.settings import RecordSettings


@pytest.fixture
def open_reader(tmp_path):
    """Readers of one spool. They poll once, unless given `poll_seconds`."""
    readers = []

    def open_(*feeds, positions=None, shard=0, shards=1, records=None, spool_url=None, **keys):
        settings, records = FeedSettings(feeds=feeds, **keys), RecordSettings(**records or {})
        spool_url, once = spool_url or str(tmp_path), "poll_seconds" not in keys
        readers.append(FeedReader("blogs", settings, records, positions or {}, spool_url, shard, shards, once))
        return readers[-1]

    yield open_
    for reader in readers:
        reader.close()
