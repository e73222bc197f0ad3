"""How many planted bursts the test finds, and how often it raises a false alarm.

The streams have busy days, sources that grow and surge, and a last period that has barely begun.
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.timing import print_table
from crosscurrent.evaluation.bursts import Counts, find_bursts

TOPICS, SOURCES, PERIODS, BURSTS = 200, 3, 60, 20
BURST_PERIODS = 3


class Stream(NamedTuple):
    documents: float = 2_000  # in an ordinary period
    rise: float = 5  # of a bursting topic's weight
    restlessness: float = 0  # the standard deviation of the log of every topic's weight, from period to period


class Score(NamedTuple):
    found: float  # the share of bursts flagged in their first or second period
    false_alarms: float  # flagged periods, in 1,000 of the topics that had no burst


def plant(stream: Stream, rng: np.random.Generator) -> tuple[Counts, dict[int, int]]:
    """The counts, and the period in which each bursting topic starts. A quarter of them are new."""
    weights = rng.gamma(2, 1, (TOPICS, SOURCES, 1)) / np.arange(10, TOPICS + 10)[:, None, None]
    weights = weights * rng.lognormal(0, stream.restlessness, (TOPICS, 1, PERIODS))
    starts = {int(topic): int(rng.integers(10, PERIODS - 2)) for topic in rng.choice(TOPICS, BURSTS, replace=False)}
    for n, (topic, start) in enumerate(starts.items()):
        weights[topic, :, start : start + BURST_PERIODS] *= stream.rise
        weights[topic, :, :start] *= n % 4 != 0
    volume = stream.documents / SOURCES * rng.lognormal(0, 0.3, (SOURCES, PERIODS))
    volume[:, ::7] *= 3
    volume[0] *= np.linspace(0.3, 2, PERIODS)
    volume[1, rng.integers(PERIODS, size=3)] *= 8
    volume[:, -1] *= 0.1
    documents = rng.poisson(weights / weights.sum(0) * volume)
    topics, sources = np.divmod(np.arange(TOPICS * SOURCES), SOURCES)
    return Counts(topics, sources, documents.reshape(-1, PERIODS), documents.sum(0)), starts


def score(stream: Stream, seeds: int) -> Score:
    found = false_alarms = 0
    for seed in range(seeds):
        counts, starts = plant(stream, np.random.default_rng(seed))
        bursts = find_bursts(counts)
        found += len({b.topic for b in bursts if b.topic in starts and 0 <= b.flagged - starts[b.topic] < 2})
        false_alarms += sum(b.last + 1 - b.flagged for b in bursts if b.topic not in starts)
    return Score(found / (seeds * BURSTS), 1_000 * false_alarms / (seeds * (TOPICS - BURSTS) * PERIODS))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args(argv).seeds
    streams = [Stream(), Stream(rise=3), Stream(400), Stream(400, 10), Stream(20_000, 2)]
    streams += [Stream(restlessness=0.3), Stream(20_000, restlessness=0.3)]
    print_table(
        ("documents a period", "rise", "restlessness", "found within two periods", "false alarms in 1,000"),
        ((f"{s.documents:,}", f"{s.rise}×", str(s.restlessness), *score(s, seeds)) for s in streams),
    )


if __name__ == "__main__":
    main()
