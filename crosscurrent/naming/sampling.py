"""Draws the documents that topics and themes are named from, in one pass over a run."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from crosscurrent.ingest.language.identification import identify
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.passages import Passages
from crosscurrent.store.lookups import sample_by_topic
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import boilerplate_remover

Subject = tuple[str, int]  # "topic" or "theme", and an id

_DOCUMENTS = {"topic": 100, "theme": 200, "run": 1_000}  # in a sample, about
_TOPIC_CHARACTERS = 4_000  # that are tokenised, shared among the documents of a topic's sample...
_FEWEST_CHARACTERS = 160  # ...but at least this many of each
_FETCHED_CHARACTERS = 4_000


class Samples(NamedTuple):
    """The documents that were drawn, and each sample as indices of them."""

    passages: Passages
    sources: list[str]
    texts: list[str]  # longer than their passages, and not cleaned
    subjects: dict[Subject, list[int]]
    run: list[int]


def draw_samples(
    snapshot: Snapshot, tokenizer: Tokenizer, sizes: Mapping[Subject, int], wanted: Collection[Subject]
) -> Samples:
    """Draw a sample of each wanted subject. The draw follows from ids, so a sample changes little as it grows."""
    rates = {subject: _DOCUMENTS[subject[0]] / sizes[subject] for subject in wanted}
    run_rate = _DOCUMENTS["run"] / sum(size for (level, _), size in sizes.items() if level == "topic")
    entries = [entry for entry in snapshot.catalogue.entries.values() if ("topic", entry.topic) in sizes]
    highest = {
        e.topic: max(run_rate, rates.get(("topic", e.topic), 0), rates.get(("theme", e.theme), 0)) for e in entries
    }
    rows = sample_by_topic(snapshot, highest, _FETCHED_CHARACTERS)
    texts = list(map(boilerplate_remover(snapshot), (row[5] for row in rows)))
    # Format 1 stored no languages.
    told = iter(identify([row[5] for row in rows if row[4] is None]).languages.tolist())
    subjects: dict[Subject, list[int]] = {subject: [] for subject in wanted}
    for index, (topic, theme, _, draw, _, _) in enumerate(rows):
        for subject in (("topic", topic), ("theme", theme)):
            if draw < rates.get(subject, 0):
                subjects[subject].append(index)
    heads = [_head(text, sizes["topic", row[0]]) for text, row in zip(texts, rows, strict=True)]
    passages = Passages(tokenizer, heads, [row[4] or next(told) for row in rows])
    run = [index for index, row in enumerate(rows) if row[3] < run_rate]
    return Samples(passages, [row[2] for row in rows], texts, subjects, run)


def _head(text: str, topic_size: int) -> str:
    """Return the part of a document that is tokenised."""
    length = max(_FEWEST_CHARACTERS, _TOPIC_CHARACTERS // min(topic_size, _DOCUMENTS["topic"]))
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length)
    return text[: length if space < 0 else space] + "…"
