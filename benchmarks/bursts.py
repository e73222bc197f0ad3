"""How many planted bursts the test finds, and how often it raises a false alarm.

The made-up streams have busy days, sources that grow and surge, and a last period that has barely begun.
With `--runs`, it also takes the counts of stored runs of real streams: as they are, with each source's times shuffled,
where every burst is a false alarm, and with one burst planted among the real ones.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.timing import print_table, timed
from crosscurrent.evaluation.bursts import Counts, find_bursts
from crosscurrent.query.analysis import Latest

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


def shuffled(counts: Counts, rng: np.random.Generator) -> Counts:
    """Each source's documents trade times at random, so its volume and its topics' totals stay."""
    documents, periods = np.zeros_like(counts.documents), np.arange(counts.volume.shape[1])
    for source, volume in enumerate(counts.volume):
        own = np.flatnonzero(counts.sources == source)
        rows = np.repeat(own, counts.documents[own].sum(1))
        np.add.at(documents, (rows, rng.permutation(np.repeat(periods, volume))[: len(rows)]), 1)
    return counts._replace(documents=documents)


def finds_one_in_a_source(counts: Counts, rng: np.random.Generator) -> bool:
    """In one period, a large topic of a source gets five times its usual documents there, and 15 more."""
    sizes = counts.documents.sum(1) * (counts.sources != counts.pooled)
    row = rng.choice(np.argsort(-sizes)[:30])
    source, documents, volume = counts.sources[row], counts.documents.copy(), counts.volume.copy()
    period = rng.choice(np.flatnonzero(volume[source])[3:])
    added = 15 + round(4 * sizes[row] * volume[source, period] / volume[source].sum())
    documents[row, period] += added
    volume[source, period] += added
    bursts = find_bursts(counts._replace(documents=documents, volume=volume).of(counts.topics[row]))
    return any(burst.start <= period <= burst.last for burst in bursts)


def measure_run(path: str, seeds: int) -> tuple[object, ...]:
    analysis, rng = Latest(path).analysis(), np.random.default_rng(0)
    counts = analysis.counts
    seconds, bursts = timed(lambda: find_bursts(counts), repeats=3)
    false_alarms = np.mean([len(find_bursts(shuffled(counts, rng))) for _ in range(seeds)])
    found = np.mean([finds_one_in_a_source(counts, rng) for _ in range(5 * seeds)])
    in_one = sum(burst.source is not None for burst in bursts)
    size = f"{len(analysis.sources):,} sources, {counts.volume.shape[1]} {analysis.axis.unit}s"
    return Path(path).name, size, len(bursts), in_one, float(false_alarms), float(found), seconds


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--runs", nargs="+", default=[], metavar="DIR", help="stored runs of streams with times")
    arguments = parser.parse_args(argv)
    seeds = arguments.seeds
    if arguments.runs:
        print_table(
            ("run", "size", "bursts", "in one source", "bursts when shuffled", "planted found", "CPU seconds"),
            (measure_run(path, seeds) for path in arguments.runs),
        )
    streams = [Stream(), Stream(rise=3), Stream(400), Stream(400, 10), Stream(20_000, 2)]
    streams += [Stream(restlessness=0.3), Stream(20_000, restlessness=0.3)]
    print_table(
        ("documents a period", "rise", "restlessness", "found within two periods", "false alarms in 1,000"),
        ((f"{s.documents:,}", f"{s.rise}×", str(s.restlessness), *score(s, seeds)) for s in streams),
    )


if __name__ == "__main__":
    main()
