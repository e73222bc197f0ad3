from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import TopicPartition

from crosscurrent.ingest.documents import MAX_BATCH_BYTES
from crosscurrent.ingest.kafka.backlog import Backlog, Fetched, PartitionCursor
from crosscurrent.ingest.kafka.positions import LogPosition


def backlog_of(sizes, batch_size, record_size=1):
    """Each record is the number of its partition."""
    backlog = Backlog()
    backlog.batch_size = batch_size
    for number, size in enumerate(sizes):
        partition = TopicPartition("t", number)
        backlog.cursors[partition] = PartitionCursor(LogPosition(0))
        backlog.add(partition, [Fetched(number, record_size, at, 0, None) for at in range(size)], LogPosition(size))
    return backlog


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 30), max_size=8), st.integers(1, 100))
def test_a_batch_is_full_and_as_even_as_the_partitions_allow(sizes, batch_size):
    batch = backlog_of(sizes, batch_size).take()
    shares = [batch.count(number) for number in range(len(sizes))]
    assert len(batch) == min(batch_size, sum(sizes))
    assert all(share == size or share >= max(shares) - 1 for share, size in zip(shares, sizes, strict=True))


def test_small_batches_starve_no_partition():
    backlog = backlog_of([50, 50, 50], batch_size=1)
    assert sorted(backlog.take() + backlog.take() + backlog.take()) == [0, 1, 2]


def test_nothing_is_fetched_beyond_the_next_batch():
    backlog = backlog_of([5, 2], batch_size=10)
    for cursor in backlog.cursors.values():
        cursor.end = 1000
    assert backlog.wanted() == {TopicPartition("t", 1)}


def test_large_records_fill_a_batch_early_and_stop_the_fetching():
    backlog = backlog_of([4, 4], batch_size=100, record_size=MAX_BATCH_BYTES // 2)
    for cursor in backlog.cursors.values():
        cursor.end = 1000
    assert not backlog.wanted()
    assert [backlog.take() for _ in range(4)] == [[0, 0], [1, 1], [0, 0], [1, 1]]
    assert len(backlog.wanted()) == 2
