import pytest

from crosscurrent.ingest.kafka.reader import KafkaReader
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.settings import RecordSettings

# So that failures and new partitions are noticed sooner than in production.
QUICK = {"bootstrap_timeout_ms": 1500, "metadata_max_age_ms": 300}


@pytest.fixture
def open_reader(broker):
    readers = []

    def open_(*topics, positions=None, shard=0, shards=1, records=None, options=None, **table):
        settings = KafkaSettings(**broker.table(*topics, options=QUICK | (options or {}), **table))
        readers.append(KafkaReader("wire", settings, RecordSettings(**records or {}), positions or {}, shard, shards))
        return readers[-1]

    yield open_
    for reader in readers:
        reader.close()
