import numpy as np
import pytest

from benchmarks.bursts import Stream, plant, score
from crosscurrent.evaluation.bursts import Counts, find_bursts


def one_topic(documents, volume):
    """Both have a row for each source."""
    return Counts(np.zeros(len(documents), int), np.arange(len(documents)), np.array(documents), np.array(volume))


@pytest.mark.parametrize("stream", [Stream(), Stream(restlessness=0.3)])
def test_planted_bursts_are_found_with_few_false_alarms(stream):
    found, false_alarms = score(stream, seeds=20)
    assert found >= 0.9
    assert false_alarms < 1


@pytest.mark.parametrize(
    ("documents", "volume"),
    [
        pytest.param([[20] * 9 + [200]], [[100] * 9 + [1000]], id="a busy day"),
        pytest.param([[20] * 9 + [2]], [[100] * 9 + [3]], id="a period just begun"),
        pytest.param([[50] * 9 + [500], [1] * 10], [[100] * 9 + [1000], [1000] * 10], id="its source surges"),
        pytest.param([[0] * 9 + [500], [10] * 10], [[0] * 9 + [600], [100] * 10], id="a source joins"),
        pytest.param([[10_000] * 9 + [11_000]], [[100_000] * 10], id="a slight rise"),
        pytest.param([[0] * 20 + [1]] * 5, [[400] * 21] * 5, id="five posts"),
        pytest.param([[90]], [[100]], id="the first period"),
    ],
)
def test_no_alarm_for(documents, volume):
    assert find_bursts(one_topic(documents, volume)) == []


def test_a_spike_is_one_burst_that_ends_with_it():
    [burst] = find_bursts(one_topic([[5] * 10 + [60] + [5] * 5], [[100] * 16]))
    assert burst[:6] == (0, 10, 10, 10, 60, pytest.approx(5))


def test_a_slow_start_is_dated_from_its_first_documents():
    [burst] = find_bursts(one_topic([[0] * 20 + [2, 2, 2, 2]], [[100] * 24]))
    assert burst.start == 20 < burst.flagged


def test_later_periods_change_no_earlier_alarm():
    counts, _ = plant(Stream(), np.random.default_rng(0))
    early = counts._replace(documents=counts.documents[:, :40], volume=counts.volume[:, :40])
    assert [b[:3] for b in find_bursts(early)] == [b[:3] for b in find_bursts(counts) if b.flagged < 40] != []


def test_a_spike_in_one_source_is_found_despite_an_earlier_one():
    documents = [[38, 10, 1, 8, 59], [25, 46, 24, 20, 25], [60, 90, 80, 80, 70]]
    [burst] = find_bursts(one_topic(documents, [[300] * 5] * 3))
    assert (burst.source, burst.start, burst.documents) == (0, 4, 59)


@pytest.mark.parametrize(("spikes", "source"), [((90, 5, 5), 0), ((90, 90, 5), None), ((30, 30, 30), None)])
def test_a_burst_is_listed_once(spikes, source):
    [burst] = find_bursts(one_topic([[5] * 9 + [spike] for spike in spikes], [[500] * 10] * 3))
    assert burst.source == source


def test_the_pool_of_small_sources_is_no_source():
    [burst] = find_bursts(one_topic([[5] * 10, [5] * 9 + [90]], [[500] * 10] * 2)._replace(pooled=1))
    assert burst.source is None
