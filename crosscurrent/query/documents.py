"""Choosing, counting and fetching documents."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import Any

import orjson
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.filters.syntax import quoted
from crosscurrent.query.scans import in_full
from crosscurrent.store.views import literal

MOST_DOCUMENTS = 10_000  # that a listing can reach
KEY = "source, sequence, round"
_COLUMNS = "source, id, time, title, text, url, topic, confidence, reason, story, language, attributes, fingerprint"

Key = tuple[str, int, int]
Name = tuple[str, str]  # a source and an id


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
    story: int | None = None
    language: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    fingerprint: str | None = None  # shared by copies of one text. It is text, since JSON cannot hold 64 bits.
    copies: int = 1  # how many of the listed selection have this text, itself included

    @property
    def headline(self) -> str:
        return self.title or self.text


@dataclass(frozen=True)
class Selection:
    """A choice among the documents that are in an analysis's focus."""

    topic: int | None = None
    _: KW_ONLY
    theme: int | None = None
    source: str | None = None
    story: int | None = None
    id: str | None = None
    fingerprint: str | None = None
    drill: str | None = None
    subtopic: int | None = None

    def as_filter(self) -> str | None:
        """Return the filter that picks the same documents, or None if no filter can."""
        if self.fingerprint is not None or self.subtopic is not None:
            return None
        named = {name: getattr(self, name) for name in ("topic", "theme", "story", "source", "id")}
        terms = ((name, quoted(value) if isinstance(value, str) else value) for name, value in named.items())
        return " AND ".join(f"{name}:{value}" for name, value in terms if value is not None)


def latest_documents(
    analysis: Analysis, selection: Selection, limit: int, offset: int = 0, fold_copies: bool = False
) -> list[Document]:
    """Return the selected documents, newest first. With `fold_copies`, a text's newest stands for all its copies."""
    require_reach(limit, offset)
    relation, wanted = selected(analysis, selection), limit + offset
    newest = f"{analysis.axis.position} DESC NULLS LAST, round DESC, sequence DESC, source"
    reach = wanted
    while True:  # copies are usually few, so the newest rows are read rather than all grouped
        query = f"SELECT {KEY}, fingerprint FROM {relation} ORDER BY {newest} LIMIT {reach}"
        rows = analysis.snapshot.execute(query).fetchall()
        keys: dict[object, Key] = {}
        for row in rows:
            keys.setdefault(row[3] if fold_copies and row[3] is not None else row, row[:3])
        if len(keys) >= wanted or len(rows) < reach:
            return with_copies(analysis, relation, fetch_documents(analysis, list(keys.values())[offset:wanted]))
        reach *= 8


def latest_texts(analysis: Analysis, selection: Selection, sources: Sequence[str], most: int | None) -> pd.DataFrame:
    """Return the texts that have a topic, of some sources or with none named of all, the last to be read first.

    With mentions, a text is cut down to its passages on the selected topic.
    """
    for source in sources:
        analysis.require_source(source)
    among = f"source IN ({', '.join(map(literal, sources))})" if sources else "true"
    documents = "documents"
    if analysis.snapshot.has_mentions and (selection.topic is not None or selection.theme is not None):
        documents = f"""(SELECT document.* REPLACE (said.topic AS topic, NULL AS title, said.text AS text)
            FROM documents AS document JOIN (
                SELECT number, min(topic) AS topic, string_agg(text, '\n' ORDER BY start) AS text FROM mentions
                WHERE {analysis.stored_as(analysis.members(selection.topic, selection.theme))} GROUP BY number
            ) AS said USING (number))"""
    query = f"""SELECT source, id, topic, coalesce(title::VARCHAR, '') AS title, text, language
        FROM {documents} SEMI JOIN {selected(analysis, selection)} USING (source, sequence)
        WHERE topic IS NOT NULL AND {among} ORDER BY round DESC, sequence DESC, source DESC LIMIT ?"""
    return analysis.snapshot.execute(query, [most]).df()


def names_of(analysis: Analysis, selection: Selection) -> list[Name]:
    """Return the source and id of every document selected."""
    return analysis.snapshot.execute(f"SELECT source, id FROM {in_full(selected(analysis, selection))}").fetchall()


def names_with_copies(analysis: Analysis, selection: Selection, names: Sequence[Name]) -> list[Name]:
    """Return some documents' names, followed by those of the selected documents that have the same texts."""
    prints = {int(found.fingerprint) for found in named_documents(analysis, names).values() if found.fingerprint}
    copies = f"(FROM {selected(analysis, selection)} WHERE list_contains({list(prints)}::BIGINT[], fingerprint))"
    return list(
        dict.fromkeys([*names, *analysis.snapshot.execute(f"SELECT source, id FROM {in_full(copies)}").fetchall()])
    )


def named_documents(analysis: Analysis, names: Sequence[Name]) -> dict[Name, Document]:
    """Return the documents that have these sources and ids. Unknown ones are left out."""
    query = f"SELECT {KEY} FROM stored.all_documents WHERE id IN (SELECT unnest(?::VARCHAR[]))"
    keys = analysis.snapshot.execute(query, [[id_ for _, id_ in names]]).fetchall()
    found = {(document.source, document.id): document for document in fetch_documents(analysis, keys)}
    return {name: found[name] for name in names if name in found}


def selected(analysis: Analysis, selection: Selection) -> str:
    """Return an SQL relation of the selected documents, with the narrow columns."""
    relation, tests = analysis.documents, ["true"]
    if selection.topic is not None or selection.theme is not None:
        tests.append(analysis.about(analysis.members(selection.topic, selection.theme)))
    if selection.source is not None:
        analysis.require_source(selection.source)
        tests.append(f"source = {literal(selection.source)}")
    if selection.story is not None:
        tests.append(analysis.stored_as_stories([analysis.story_id(selection.story)]))
    if selection.id is not None:
        tests.append(_among(f"WHERE id = {literal(selection.id)}"))
    if selection.fingerprint is not None:
        if not re.fullmatch(r"-?[0-9]{1,19}", selection.fingerprint):
            raise UserError(f"a fingerprint is a whole number, not {selection.fingerprint[:40]!r}")
        tests.append(f"fingerprint = {selection.fingerprint}")
    if selection.subtopic is not None:
        tests.append(_in_subtopic(analysis, selection.drill or "", selection.subtopic))
    return f"(FROM {relation} WHERE {' AND '.join(tests)})"


def require_reach(limit: int, offset: int = 0) -> None:
    if limit < 1 or offset < 0 or limit + offset > MOST_DOCUMENTS:
        raise UserError(f"a listing reaches from 1 to {MOST_DOCUMENTS:,} documents. Narrow it, or use `export`.")


def fetch_documents(analysis: Analysis, keys: Sequence[Key]) -> list[Document]:
    """Read whole documents by their keys, in the order given. Only these documents' text is read."""
    if not keys:
        return []
    sources, sequences, rounds = (set(column) for column in zip(*keys, strict=True))
    # By the rounds and the sequence numbers, whole files are passed over.
    rows = analysis.snapshot.execute(
        f"""SELECT sequence, {_COLUMNS} FROM stored.all_documents
        WHERE round IN {tuple(rounds)} AND sequence IN {tuple(sequences)}
          AND source IN ({", ".join(map(literal, sources))})"""
    ).fetchall()
    found = {(row[1], row[0]): row[1:] for row in rows}
    documents = [Document(*found[key[:2]]) for key in keys]
    stories = analysis.story_ids(document.story for document in documents if document.story is not None)
    return [_current(analysis, document, stories) for document in documents]


def with_copies(analysis: Analysis, relation: str, documents: list[Document]) -> list[Document]:
    if not (prints := {int(document.fingerprint) for document in documents if document.fingerprint}):
        return documents
    query = f"SELECT fingerprint::VARCHAR, count(*) FROM {relation} WHERE fingerprint IN {tuple(prints)} GROUP BY ALL"
    copies = dict(analysis.snapshot.execute(query).fetchall())
    return [replace(document, copies=copies.get(document.fingerprint, 1)) for document in documents]


def _in_subtopic(analysis: Analysis, drill: str, subtopic: int) -> str:
    if "subtopic_documents" not in analysis.snapshot.manifest.tables:
        return "false"
    members = f"FROM subtopic_documents WHERE drill = {literal(drill)} AND subtopic = {subtopic:d}"
    return _among(f"SEMI JOIN ({members}) USING (source, id)")


def _among(narrowing: str) -> str:
    """Return a condition on the narrow columns, from a clause that needs the others."""
    return f"(source, sequence) IN (SELECT (source, sequence) FROM stored.all_documents {narrowing})"


def _current(analysis: Analysis, stored: Any, stories: dict[int, int]) -> Document:
    entry = None if stored.topic is None else analysis.catalogue.entry(stored.topic)
    return replace(
        stored,
        topic=entry.topic if entry else None,
        time=stored.time and stored.time.astimezone(analysis.zone),
        story=stories.get(stored.story),
        attributes=orjson.loads(stored.attributes or "{}"),
        fingerprint=None if stored.fingerprint is None else str(stored.fingerprint),
    )
