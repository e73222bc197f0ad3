"""Draws the documents that topics and themes are named from, in one pass over a run."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from crosscurrent.ingest.language.identification import identify
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.passages import Passage, read_passage
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import TEXT, boilerplate_remover

Subject = tuple[str, int]  # "topic" or "theme", and an id

_DOCUMENTS = {"topic": 100, "theme": 200, "run": 1_000}  # in a sample, about
_TOPIC_CHARACTERS = 6_000  # that are tokenised, shared among the documents of a topic's sample...
_FEWEST_CHARACTERS = 160  # ...but at least this many of each
_FETCHED_CHARACTERS = 4_000


class Excerpt:
    """The beginning of a document. Only its first `length` characters are tokenised, and only when needed."""

    def __init__(self, source: str, text: str, language: str, length: int, tokenizer: Tokenizer) -> None:
        self.source, self.text, self.language = source, text, language
        self._length, self._tokenizer = length, tokenizer

    @cached_property
    def passage(self) -> Passage:
        head = self.text[: self._length]
        if len(head) < len(self.text) and (space := head.rfind(" ")) > self._length // 2:
            head = head[:space]
        return read_passage(self._tokenizer, head + "…" * (len(head) < len(self.text)), self.language)


class Samples(NamedTuple):
    subjects: dict[Subject, list[Excerpt]]
    run: list[Excerpt]


def draw_samples(
    snapshot: Snapshot, tokenizer: Tokenizer, sizes: Mapping[Subject, int], wanted: Collection[Subject]
) -> Samples:
    """Each document's place in the draw follows from its id, so a sample changes little as its subject grows."""
    rates = {subject: _DOCUMENTS[subject[0]] / sizes[subject] for subject in wanted}
    run_rate = _DOCUMENTS["run"] / sum(size for (level, _), size in sizes.items() if level == "topic")
    entries = [entry for entry in snapshot.catalogue.entries.values() if ("topic", entry.topic) in sizes]
    highest = [max(run_rate, rates.get(("topic", e.topic), 0), rates.get(("theme", e.theme), 0)) for e in entries]
    rows = snapshot.execute(
        f"""SELECT topic, theme, source, draw, language, left({TEXT}, {_FETCHED_CHARACTERS})
        FROM (SELECT topic, theme, source, sequence, language, title, text, hash(source, id) / 2 ** 64 AS draw
              FROM documents)
        JOIN (SELECT unnest($topics) AS topic, unnest($rates) AS rate) USING (topic)
        WHERE draw < rate ORDER BY draw, source, sequence""",
        {"topics": [entry.topic for entry in entries], "rates": highest},
    ).fetchall()
    samples = Samples(defaultdict(list), [])
    without_boilerplate = boilerplate_remover(snapshot)
    # Format 1 stored no languages.
    told = iter(identify([row[5] for row in rows if row[4] is None]).languages.tolist())
    for topic, theme, source, draw, language, text in rows:
        length = max(_FEWEST_CHARACTERS, _TOPIC_CHARACTERS // min(sizes["topic", topic], _DOCUMENTS["topic"]))
        excerpt = Excerpt(source, without_boilerplate(text), language or next(told), length, tokenizer)
        for subject in (("topic", topic), ("theme", theme)):
            if draw < rates.get(subject, 0):
                samples.subjects[subject].append(excerpt)
        if draw < run_rate:
            samples.run.append(excerpt)
    return samples
