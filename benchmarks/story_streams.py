"""Labelled streams, playing them to the story tracker, and scoring the result.

A stream is NAME.jsonl.gz, in order of time, with `source`, `text`, `timestamp` and `story` (or null) in each row.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosscurrent.ingest.embedding import Embedder
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.clock import DAY
from crosscurrent.models.stories.messages import NO_STORY, StoryBatch, StoryRow
from crosscurrent.models.stories.terms import terms_of
from crosscurrent.models.stories.tracker import StoryTracker
from crosscurrent.tokens import Tokens

STREAMS = ("uci_dense", "uci_months", "wiki_events", "crisis_tweets", "ground_week", "gnews_zh", "dtels_zh")
UNLABELLED = -1


@dataclass(frozen=True)
class Stream:
    name: str
    texts: np.ndarray
    tokens: Tokens
    times: np.ndarray
    sources: np.ndarray
    labels: np.ndarray
    vectors: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.times)

    def take(self, documents: np.ndarray) -> "Stream":
        vectors = None if self.vectors is None else self.vectors[documents]
        columns = (self.times[documents], self.sources[documents], self.labels[documents], vectors)
        return Stream(self.name, self.texts[documents], self.tokens.take(documents), *columns)

    def batches(self, size: int) -> list[StoryBatch]:
        rounds = [np.arange(start, min(start + size, len(self))) for start in range(0, len(self), size)]
        parts = zip(rounds, map(self.take, rounds), strict=True)
        return [StoryBatch(terms_of(p.tokens), p.times, numbers, p.sources, p.vectors) for numbers, p in parts]

    def embedded(self, folder: Path) -> "Stream":
        """With MiniLM's vectors, which are kept in the folder."""
        path = folder / f"{self.name}.english.npy"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            np.save(path, Embedder("english").embed(self.texts.tolist()))
        return replace(self, vectors=np.load(path))


def load_stream(folder: Path, name: str) -> Stream:
    with gzip.open(folder / f"{name}.jsonl.gz", "rb") as lines:
        rows = [json.loads(line) for line in lines]
    label = "affair" if name == "dtels_zh" else "story"  # there, a `story` is one entry of a timeline
    texts = [row["text"] for row in rows]
    return Stream(
        name,
        np.array(texts, object),
        Tokenizer(TextSettings()).tokenize(texts),
        np.array([datetime.fromisoformat(row["timestamp"]).timestamp() for row in rows]),
        np.unique([row["source"] for row in rows], return_inverse=True)[1].astype(np.uint64),
        np.unique(["", *(row.get(label) or "" for row in rows)], return_inverse=True)[1][1:] + UNLABELLED,
    )


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """With the argument that all benchmarks on streams share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("streams", type=Path, help="the folder of labelled streams")
    return parser


class Tracked(NamedTuple):
    stories: np.ndarray  # of each document, through all merges
    rows: dict[int, StoryRow]
    copies: dict[int, int]  # the number of each copy's original

    @property
    def announced(self) -> dict[int, float]:
        return {s: row.announced for s, row in self.rows.items() if row.announced and row.merged_into is None}


def track(batches: list[StoryBatch], tracker: StoryTracker | None = None) -> Tracked:
    tracker = tracker or StoryTracker()
    stories, rows = np.full(sum(len(batch.times) for batch in batches), NO_STORY), {}
    copies: dict[int, int] = {}
    for batch in batches:
        update = tracker.update(batch)
        copies.update(update.copies.tolist())
        stories[update.numbers] = update.stories
        rows.update((row.story, row) for row in update.ended)
    survivors = np.append(np.arange(tracker.next_id), NO_STORY)
    for row in reversed(rows.values()):
        if row.merged_into is not None:
            survivors[row.story] = survivors[row.merged_into]
    return Tracked(survivors[stories], rows | {row.story: row for row in tracker.open_stories()}, copies)


class StoryScore(NamedTuple):
    f1: float  # B-cubed
    ami: float
    purity: float  # of the ten largest stories: the share of their documents with their commonest label
    found: float  # the share of true stories of five or more documents that were announced
    right: float  # the share of announcements that were right


def score_stories(stream: Stream, stories: np.ndarray, announced: dict[int, float]) -> StoryScore:
    """Unlabelled documents are not scored, and a document with no story stands alone."""
    labelled = stream.labels != UNLABELLED
    truth, found = stream.labels[labelled], np.where(stories < 0, -1 - np.arange(len(stream)), stories)[labelled]
    both = _group_sizes(truth, found)
    precision, recall = np.mean(both / _group_sizes(found)), np.mean(both / _group_sizes(truth))
    rng, apart = np.random.default_rng(0), _entropy(truth) + _entropy(found)
    chance = apart - np.mean([_entropy(rng.permutation(truth), found) for _ in range(5)])
    ami = (apart - _entropy(truth, found) - chance) / (apart / 2 - chance)
    largest = [np.bincount(truth[found == story]) for story, _ in Counter(found.tolist()).most_common(10)]
    purity = sum(labels.max() for labels in largest) / sum(labels.sum() for labels in largest)
    return StoryScore(
        2 * precision * recall / (precision + recall), ami, purity, *_score_starts(stream, stories, announced)
    )


def _group_sizes(first: np.ndarray, second: np.ndarray | int = 0) -> np.ndarray:
    _, groups, sizes = np.unique((first << 32) + second, return_inverse=True, return_counts=True)
    return sizes[groups]


def _entropy(first: np.ndarray, second: np.ndarray | int = 0) -> float:
    return float(-np.log(_group_sizes(first, second) / len(first)).mean())


def _score_starts(stream: Stream, stories: np.ndarray, announced: dict[int, float]) -> tuple[float, float]:
    """An announcement is right if most of its documents so far are one true story, new and at most 3 days old.

    The first tenth of the stream's time is a warm-up.
    """
    warm, began, shown = stream.times[0] + np.ptp(stream.times) / 10, {}, defaultdict(Counter)
    for label, time, story in zip(stream.labels.tolist(), stream.times.tolist(), stories.tolist(), strict=True):
        began.setdefault(label, time)
        if label != UNLABELLED and time <= announced.get(story, -np.inf) and announced[story] >= warm:
            shown[story][label] += 1
    hit = set()
    for story, labels in shown.items():
        label, count = labels.most_common(1)[0]
        if 2 * count > labels.total() and announced[story] - began[label] <= 3 * DAY:
            hit.add(label)
    sizes = Counter(stream.labels[stream.labels != UNLABELLED].tolist())
    wanted = {label for label, size in sizes.items() if size >= 5 and began[label] >= warm}
    return len(hit & wanted) / max(len(wanted), 1), len(hit) / max(len(shown), 1)
