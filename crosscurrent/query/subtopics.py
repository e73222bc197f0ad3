"""What `crosscurrent drill` found inside a theme or topic."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.documents import Document, named_documents
from crosscurrent.store.schema import WORD_SEPARATOR

_EXAMPLES = 2
_TABLES = ("drills", "subtopics", "subtopic_documents")
_FILTERS = {"sources": "from", "where": "where", "since": "since", "until": "until"}


@dataclass(frozen=True)
class Subtopic:
    subtopic: int
    name: str
    parent_name: str  # of the group of subtopics that it is in
    words: list[str]
    documents: int
    examples: list[Document]


@dataclass(frozen=True)
class DrillHeader:
    drill: str
    time: datetime
    model: str
    documents: int
    is_filtered: bool
    filter: str  # in words; empty for all of a topic or theme
    topic: int | None
    theme: int | None


@dataclass(frozen=True)
class Drill(DrillHeader):
    subtopics: list[Subtopic]


def list_drills(analysis: Analysis, topic: int | None = None, theme: int | None = None) -> list[DrillHeader]:
    """Of a topic, or else a theme, or else all. The latest stands for each filter, and the full ones come first.

    A theme with a single topic has no page of its own, so that topic's drills include the theme's.
    """
    members, drills = analysis.members(topic, theme), _headers(analysis)
    if drills and (topic is not None or theme is not None):
        first = analysis.entry(members[0])
        scopes = [(first.topic, None), (None, first.theme)]
        if not _is_alone(analysis, first.topic):
            scopes = scopes[1:] if topic is None else scopes[:1]
        drills = [drill for drill in drills if (drill.topic, drill.theme) in scopes]
    latest: dict[object, DrillHeader] = {}
    for drill in drills:
        latest.setdefault((drill.topic, drill.theme, drill.filter), drill)
    return sorted(latest.values(), key=lambda drill: drill.is_filtered)


def latest_drill(analysis: Analysis, topic: int | None = None, theme: int | None = None) -> Drill | None:
    """Of the topic, or else the theme. A filtered drill is given only if there is no full one."""
    if topic is None and theme is None:
        raise UserError("subtopics belong to a topic or a theme: name one")
    drills = list_drills(analysis, topic, theme)
    return _opened(analysis, drills[0]) if drills else None


def describe_drill(analysis: Analysis, drill: str) -> Drill:
    for header in _headers(analysis):
        if header.drill == drill:
            return _opened(analysis, header)
    raise NotFoundError(f"there is no drill-down {drill[:40]!r}")


def _is_alone(analysis: Analysis, topic: int) -> bool:
    members, totals = analysis.members(theme=analysis.entry(topic).theme), analysis.whole_run.totals
    return [each for each in members if each in totals and not analysis.entry(each).hidden] == [topic]


def _headers(analysis: Analysis) -> list[DrillHeader]:
    """The latest first."""
    if not all(map(analysis.snapshot.manifest.tables.get, _TABLES)):
        return []
    return [_header(analysis, row) for row in analysis.snapshot.records("FROM drills ORDER BY time DESC")]


def _header(analysis: Analysis, row: dict[str, Any]) -> DrillHeader:
    words = " ".join(f"{word} {row[column]}" for column, word in _FILTERS.items() if row.get(column))
    topic = None if row["topic"] is None else analysis.catalogue.topics.resolve(row["topic"])
    theme = None if row["theme"] is None else analysis.catalogue.themes.resolve(row["theme"])
    time = row["time"].astimezone(analysis.zone)
    return DrillHeader(row["drill"], time, row["model"], row["documents"], bool(words), words, topic, theme)


def _opened(analysis: Analysis, header: DrillHeader) -> Drill:
    return Drill(**vars(header), subtopics=_subtopics(analysis, header.drill))


def _subtopics(analysis: Analysis, drill: str) -> list[Subtopic]:
    query = "SELECT subtopic, source, id FROM subtopic_documents WHERE drill = ? AND rank <= ? ORDER BY rank"
    named = analysis.snapshot.execute(query, [drill, _EXAMPLES]).fetchall()
    found, examples = named_documents(analysis, [row[1:] for row in named]), defaultdict(list)
    for subtopic, source, id_ in named:
        if document := found.get((source, id_)):  # unless it has expired
            examples[subtopic].append(document)
    query = """SELECT subtopic, name, parent_name, words, documents FROM subtopics
        WHERE drill = ? ORDER BY documents DESC, subtopic"""
    return [
        Subtopic(subtopic, name, parent, words.split(WORD_SEPARATOR), documents, examples[subtopic])
        for subtopic, name, parent, words, documents in analysis.snapshot.execute(query, [drill]).fetchall()
    ]
