"""Which of a run's documents to look into."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from crosscurrent.actors.ingest import full_texts
from crosscurrent.config import Job
from crosscurrent.errors import UserError
from crosscurrent.ingest.stream_text import tokenize_corpus
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Selection, latest_texts
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.tokens import Tokens


@dataclass(frozen=True)
class Scope:
    theme: int | None = None
    topic: int | None = None
    sources: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    latest: int | None = None  # at most so many documents
    where: str | None = None

    def __post_init__(self) -> None:
        if self.theme is not None and self.topic is not None:
            raise UserError("give a theme or a topic, not both")

    def __str__(self) -> str:
        """Describe the scope in words, which are none for the whole run."""
        parts = {
            "theme": self.theme,
            "topic": self.topic,
            "from": WORD_SEPARATOR.join(self.sources),
            "where": " ".join((self.where or "").split()),
            "since": self.since,
            "until": self.until,
        }
        return " ".join(f"{word} {value}" for word, value in parts.items() if value not in (None, ""))


class Reading(NamedTuple):
    documents: pd.DataFrame  # source, id, topic
    tokens: Tokens


def read(analysis: Analysis, scope: Scope, job: Job) -> Reading:
    """Read the documents that have a topic, in the order that they were learned."""
    analysis = analysis.refocused(where=scope.where or None, since=scope.since or None, until=scope.until or None)
    rows = latest_texts(analysis, Selection(scope.topic, theme=scope.theme), scope.sources, scope.latest)
    if rows.empty:
        raise UserError("no documents match")
    rows = rows[::-1].reset_index(drop=True)
    texts = full_texts(rows["title"].to_numpy(), rows["text"].to_numpy())
    tokens = tokenize_corpus(Tokenizer(job), texts, rows["language"].to_numpy(object, na_value=None))
    return Reading(rows[["source", "id", "topic"]], tokens)
