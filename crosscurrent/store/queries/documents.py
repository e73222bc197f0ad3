"""The documents behind a topic, and free-text search."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest
from typing import Any

from crosscurrent.errors import UserError
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.axis import Bound
from crosscurrent.store.queries.topics import Topic, list_topics
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.store.views import literal

MOST_DOCUMENTS = 10_000  # that a listing can reach
_LONGEST_SEARCH = 200
_CANDIDATES = 24  # of each source, for its typical documents
_NEARBY = 5_000  # candidates come from one stretch of their source, since text is read a row group at a time
_SEARCHED_CHARACTERS = 2_000  # of a candidate, for key words
_COLUMNS = "source, id, time, title, text, url, topic, confidence, reason"
_KEY = "source, sequence, round"


@dataclass(frozen=True)
class Document:
    source: str
    id: str
    time: datetime | None
    title: str | None
    text: str
    url: str | None
    topic: int | None
    confidence: float | None
    reason: str | None


@dataclass(frozen=True)
class Selection:
    topic: int | None = None
    theme: int | None = None
    source: str | None = None
    since: Bound = None
    until: Bound = None
    search: str | None = None  # every word or "quoted phrase" must be there


def latest_documents(analysis: Analysis, selection: Selection, limit: int, offset: int = 0) -> list[Document]:
    _require_reach(limit, offset)
    condition = _condition(analysis, selection)
    newest = f"{analysis.axis.position} DESC NULLS LAST, round DESC, sequence DESC, source"
    keys: list[tuple[str, int, int]] = []
    for stretch in _stretches(analysis):
        query = f"SELECT {_KEY} FROM stored.all_documents WHERE {stretch} AND {condition} ORDER BY {newest}"
        keys += analysis.snapshot.execute(f"{query} LIMIT {limit + offset - len(keys)}").fetchall()
        if len(keys) == limit + offset:
            break
    return _fetch(analysis, keys[offset:])


def typical_documents(
    analysis: Analysis, topics: Sequence[int], each: int, selection: Selection | None = None
) -> dict[int, dict[str, list[Document]]]:
    """By topic and source: of the latest documents that the model is surest of, the richest in its key words."""
    keys = analysis.snapshot.execute(
        f"""SELECT {_KEY} FROM (
            SELECT {_KEY}, topic, confidence >= avg(confidence) OVER pair - 0.01 AS is_sure,
                   sequence > max(sequence) OVER pair - {_NEARBY} AS is_near
            FROM (SELECT {_KEY}, confidence, topic AS stored_topic FROM stored.all_documents
                  WHERE {analysis.stored_as(topics)} AND {_condition(analysis, selection or Selection())})
            JOIN stored.topic_map USING (stored_topic) WINDOW pair AS (PARTITION BY topic, source))
        QUALIFY row_number() OVER (PARTITION BY topic, source ORDER BY is_sure DESC, sequence DESC)
                <= if(is_sure AND is_near, {max(each, _CANDIDATES)}, {each})
        ORDER BY source, sequence DESC"""
    ).fetchall()
    candidates: dict[int | None, dict[str, list[Document]]] = defaultdict(lambda: defaultdict(list))
    for document in _fetch(analysis, keys):
        candidates[document.topic][document.source].append(document)
    return {
        topic: {source: _richest(own, analysis.entry(topic).words)[:each] for source, own in candidates[topic].items()}
        for topic in topics
    }


def typical_listing(analysis: Analysis, selection: Selection, limit: int) -> list[Document]:
    """One topic's, from each of its sources in turn."""
    if selection.topic is None:
        raise UserError("only a topic has typical documents: name one")
    _require_reach(limit)
    topic = analysis.entry(selection.topic).topic
    turns = zip_longest(*typical_documents(analysis, [topic], limit, selection)[topic].values())
    return [document for turn in turns for document in turn if document][:limit]


def named_documents(analysis: Analysis, names: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Document]:
    """By source and id."""
    query = f"SELECT {_KEY} FROM stored.all_documents WHERE id IN (SELECT unnest(?::VARCHAR[]))"
    keys = analysis.snapshot.execute(query, [[id_ for _, id_ in names]]).fetchall()
    return {(document.source, document.id): document for document in _fetch(analysis, keys)}


def search_topics(analysis: Analysis, search: str, **filters: Any) -> list[Topic]:
    """Those with every term in their name, or in the key words of any source."""
    terms = search_terms(search)
    query = f"""
        SELECT topic
        FROM (SELECT topic, word FROM topic_words UNION ALL SELECT topic, name || ' ' || words FROM stored.catalogue)
        GROUP BY topic HAVING {" AND ".join(f"bool_or({_contains('word', term)})" for term in terms) or "false"}"""
    found = {topic for (topic,) in analysis.snapshot.execute(query).fetchall()}
    return [topic for topic in list_topics(analysis, **filters) if topic.topic in found] if found else []


def search_terms(search: str) -> list[str]:
    if len(search) > _LONGEST_SEARCH:
        raise UserError(f"a search is at most {_LONGEST_SEARCH} characters long")
    terms = re.findall(r'["“]([^"”]+)["”]|([^\s"“”,，、]+)', search.replace("\0", " "))
    return [term for phrase, word in terms if (term := (phrase or word).strip())]


def _require_reach(limit: int, offset: int = 0) -> None:
    if limit < 1 or offset < 0 or limit + offset > MOST_DOCUMENTS:
        raise UserError(f"a listing reaches from 1 to {MOST_DOCUMENTS:,} documents. Narrow it, or use `export`.")


def _contains(column: str, term: str) -> str:
    """SQL. A term matches at the start of an English word, so that `rent` finds `rents` but not `current`."""
    pattern = r"\s+".join("".join(c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in word) for word in term.split())
    anywhere, at_a_word = (f"regexp_matches({column}, '(?i){start}{pattern}')" for start in ("", r"\b"))
    # RE2 passes over text that lacks a plain pattern far faster than it looks for word boundaries.
    return f"if({anywhere}, {at_a_word}, false)" if term[0].isascii() and term[0].isalnum() else anywhere


def _condition(analysis: Analysis, selection: Selection) -> str:
    tests = ["true"]
    if selection.topic is not None or selection.theme is not None:
        tests.append(analysis.stored_as(analysis.members(selection.topic, selection.theme)))
    if selection.source is not None:
        analysis.require_source(selection.source)
        tests.append(f"source = {literal(selection.source)}")
    if selection.since is not None or selection.until is not None:
        tests.append(analysis.axis.within(selection.since, selection.until))
    for term in search_terms(selection.search or ""):
        tests.append(f"({_contains('text', term)} OR {_contains('title', term)})")
    return " AND ".join(tests)


def _stretches(analysis: Analysis) -> Iterator[str]:
    """Conditions that cover every document, the newest first. A page soon fills, and the rest are never read."""
    axis, until, back = analysis.axis, None, 2
    while axis.unit != "part" and back < len(axis.periods):
        since = axis.periods[-back].start
        yield axis.within(since, until)
        until, back = since, back * 4
    yield "true" if until is None else f"({axis.within(None, until)} OR {axis.position} IS NULL)"


def _fetch(analysis: Analysis, keys: Sequence[tuple[str, int, int]]) -> list[Document]:
    """Documents are chosen by their narrow columns first, so that only the chosen ones' text is read."""
    if not keys:
        return []
    by_source = defaultdict(list)
    for source, sequence, _ in keys:
        by_source[source].append(sequence)
    wanted = " OR ".join(f"(source = {literal(s)} AND sequence IN {tuple(own)})" for s, own in by_source.items())
    rounds = tuple({round_ for _, _, round_ in keys})  # by which whole files are passed over
    query = f"SELECT sequence, {_COLUMNS} FROM stored.all_documents WHERE round IN {rounds} AND ({wanted})"
    found = {(row[1], row[0]): Document(*row[1:]) for row in analysis.snapshot.execute(query).fetchall()}
    return [_current(analysis, found[key[:2]]) for key in keys]


def _current(analysis: Analysis, stored: Document) -> Document:
    entry = None if stored.topic is None else analysis.catalogue.entry(stored.topic)
    time = stored.time.astimezone(analysis.zone) if stored.time else None
    return replace(stored, topic=entry.topic if entry else None, time=time)


def _richest(documents: list[Document], key_words: str) -> list[Document]:
    words = key_words.casefold().split(WORD_SEPARATOR)

    def richness(document: Document) -> float:
        text = f"{document.title or ''} {document.text[:_SEARCHED_CHARACTERS]}".casefold()
        return sum(1 / math.sqrt(rank) for rank, word in enumerate(words, 1) if word in text) / len(text) ** 0.15

    # Reposts would otherwise fill the list with one text.
    return sorted({document.text: document for document in reversed(documents)}.values(), key=richness, reverse=True)
