"""Passages, in the reviews that they come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.filters.conditions import mention_condition
from crosscurrent.query.filters.tone import TONES
from crosscurrent.query.question import question
from crosscurrent.store.snapshot import Snapshot

_CONTEXT_CHARACTERS = 300  # on each side of a passage

Tone = Literal["negative", "neutral", "positive"]
Place = tuple[int, int, int, float | None]  # a document's number, and a passage's start, end and tone


@dataclass(frozen=True)
class Quotation:
    """A quoted passage, `text`, with what stands `before` and `after` it in its review."""

    source: str
    id: str
    time: datetime | None
    tone: float | None
    before: str
    text: str
    after: str


def chosen_mentions(analysis: Analysis, topic: int | None, tone: str | None) -> str:
    """Return an SQL relation of the rows of `mentions` that are in focus, and have this topic and tone."""
    _require_mentions(analysis.snapshot)
    tests = [mention_condition(analysis.snapshot, analysis.focus.where).sql, TONES[tone] if tone else "true"]
    if topic is None:
        tests.append("(topic IS NULL OR topic NOT IN (SELECT topic FROM stored.catalogue WHERE hidden))")
    else:
        tests.append(f"topic = {analysis.topic_id(topic)}")
    return f"(FROM mentions SEMI JOIN {analysis.documents} USING (number) WHERE {' AND '.join(tests)})"


def passages_of(snapshot: Snapshot, where: str | None, topic: int | None) -> pd.DataFrame:
    """Return source, sequence, start and end of the passages on this topic that a filter's tones and topics allow."""
    _require_mentions(snapshot)
    condition = mention_condition(snapshot, where).sql + ("" if topic is None else f" AND topic = {topic}")
    return snapshot.execute(f'SELECT DISTINCT source, sequence, start, "end" FROM mentions WHERE {condition}').df()


def _require_mentions(snapshot: Snapshot) -> None:
    if not snapshot.has_mentions:
        raise UserError("this run has no mentions. A new run with `mentions = true` would.")


@question("passages")
def latest_quotations(
    analysis: Analysis, topic: int | None = None, *, tone: Tone | None = None, limit: int | None = 50
) -> list[Quotation]:
    """List the latest passages, each with its tone and the text around it.

    Args:
        tone: Only the passages with this tone.
    """
    query = f"""SELECT number, start, "end", tone FROM {chosen_mentions(analysis, topic, tone)}
        GROUP BY ALL ORDER BY any_value(time) DESC NULLS LAST, number DESC, start LIMIT ?"""
    return quotations(analysis, analysis.snapshot.execute(query, [limit]).fetchall())


def quotations(analysis: Analysis, places: Sequence[Place]) -> list[Quotation]:
    query = """SELECT number, source, id, time, title, text FROM stored.all_documents
        WHERE number IN (SELECT unnest(?::BIGINT[]))"""
    rows = analysis.snapshot.execute(query, [[place[0] for place in places]]).fetchall()
    documents, found = {row[0]: row[1:] for row in rows}, []
    for number, start, end, tone in places:
        source, id_, time, title, text = documents[number]
        before = "…" * (start > _CONTEXT_CHARACTERS) + text[max(start - _CONTEXT_CHARACTERS, 0) : start]
        after = text[end : end + _CONTEXT_CHARACTERS] + "…" * (len(text) > end + _CONTEXT_CHARACTERS)
        parts = (before, text[start:end], after) if end else ("", title, f" — {after}")
        found.append(Quotation(source, id_, time and time.astimezone(analysis.zone), tone, *parts))
    return found
