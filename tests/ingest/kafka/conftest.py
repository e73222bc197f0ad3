import pytest

from crosscurrent.ingest.kafka.reader import KafkaReader
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.settings import RecordSettings
from harness import apache_kafka
from harness.kafka_broker import MockBroker

# So that failures and new partitions are noticed sooner than in production.
QUICK = {"bootstrap_timeout_ms": 1500, "metadata_max_age_ms": 300}
# A JVM on a busy machine can be silent for a long time.
PATIENT = {"bootstrap_timeout_ms": 30_000, "request_timeout_ms": 60_000, "metadata_max_age_ms": 1_000}


@pytest.fixture(scope="session")
def cluster():
    """Three brokers that the slow tests share. A test that stops one starts it again."""
    if not apache_kafka.is_installed():
        pytest.skip(apache_kafka.MISSING)
    with apache_kafka.ApacheKafka(brokers=3, secure=True) as started:
        # Kafka's own topics are made now, on the one broker that no test stops.
        started.create_topic("__consumer_offsets", config={"cleanup.policy": "compact"}, unique=False)
        started.create_topic("__transaction_state", config={"cleanup.policy": "compact"}, unique=False)
        yield started


@pytest.fixture
def broker(request):
    """The mock, or Apache Kafka for a test that is marked as slow."""
    if request.node.get_closest_marker("slow"):
        yield request.getfixturevalue("cluster")
    else:
        with MockBroker() as started:
            yield started


@pytest.fixture(params=["mock", pytest.param("apache", marks=pytest.mark.slow)])
def each_broker():
    """Runs a test on both."""


@pytest.fixture
def open_reader(broker):
    readers = []

    def open_(*topics, positions=None, shard=0, shards=1, records=None, options=None, **table):
        quick = QUICK if isinstance(broker, MockBroker) else PATIENT
        settings = KafkaSettings(**broker.table(*topics, options=quick | (options or {}), **table))
        readers.append(KafkaReader("wire", settings, RecordSettings(**records or {}), positions or {}, shard, shards))
        return readers[-1]

    yield open_
    for reader in readers:
        reader.close()
