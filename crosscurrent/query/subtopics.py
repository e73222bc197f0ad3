"""What `crosscurrent drill` found inside a theme or topic."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.documents import Document, named_documents
from crosscurrent.query.question import question
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.store.snapshot import Snapshot

_EXAMPLES = 2
_CANDIDATES = 10  # for each example, since some are reposts
_TABLES = ("drills", "subtopics", "subtopic_documents")
_FILTERS = {"sources": "from", "where": "where", "since": "since", "until": "until"}


@dataclass(frozen=True)
class Subtopic:
    subtopic: int
    name: str
    parent_name: str  # of the group of subtopics that it is in
    words: list[str]
    documents: int
    examples: list[Document]  # each text once
    sources: dict[str, int]  # the largest first
    parent: int
    aspect: int | None  # in rHDP, what the subtopics under several parents share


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
    subtopic_count: int
    periodic: bool  # whether the job made it by itself


@dataclass(frozen=True)
class Drill(DrillHeader):
    subtopics: list[Subtopic]


@question("drills")
def list_drills(analysis: Analysis, *, topic: int | None = None, theme: int | None = None) -> list[DrillHeader]:
    """List the stored drill-downs: the latest for each filter, the unfiltered first.

    A theme with a single topic has no page of its own, so that topic's drills include the theme's.
    """
    members, drills = analysis.members(topic, theme), all_drills(analysis)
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


@question("subtopics")
def find_drill(
    analysis: Analysis, *, topic: int | None = None, theme: int | None = None, drill: str | None = None
) -> Drill | None:
    """Give a stored drill-down by its id, or the latest one of a topic or a theme, unfiltered if there is one.

    A subject that went on after the period has no latest one, since it may quote what was written later.
    """
    if drill:
        return describe_drill(analysis, drill)
    if topic is None and theme is None:
        raise UserError("subtopics belong to a topic or a theme: name one")
    drills = list_drills(analysis, topic=topic, theme=theme)
    went_on = drills and analysis.labels.topics.keys() & analysis.members(topic, theme)
    return _opened(analysis, drills[0]) if drills and not went_on else None


def describe_drill(analysis: Analysis, drill: str, examples: int = _EXAMPLES) -> Drill:
    for header in all_drills(analysis):
        if header.drill == drill:
            return _opened(analysis, header, examples)
    raise NotFoundError(f"there is no drill-down {drill[:40]!r}. `crosscurrent drill DIR` lists them.")


def _is_alone(analysis: Analysis, topic: int) -> bool:
    members, sizes = analysis.members(theme=analysis.entry(topic).theme), analysis.whole_run.topic_sizes
    return [each for each in members if each in sizes and not analysis.entry(each).hidden] == [topic]


def all_drills(analysis: Analysis) -> list[DrillHeader]:
    """Return every stored drill-down, the latest first."""
    if not all(map(analysis.snapshot.manifest.tables.get, _TABLES)):
        return []
    return [_header(analysis, row) for row in analysis.snapshot.records("FROM drills ORDER BY time DESC")]


def _header(analysis: Analysis, row: dict[str, Any]) -> DrillHeader:
    words = " ".join(f"{word} {' '.join(row[column].split())}" for column, word in _FILTERS.items() if row.get(column))
    topic = None if row["topic"] is None else analysis.catalogue.topics.resolve(row["topic"])
    theme = None if row["theme"] is None else analysis.catalogue.themes.resolve(row["theme"])
    time = row["time"].astimezone(analysis.zone)
    scope, made = (bool(words), words, topic, theme), (row.get("subtopics", 0), bool(row.get("periodic")))
    return DrillHeader(row["drill"], time, row["model"], row["documents"], *scope, *made)


def _opened(analysis: Analysis, header: DrillHeader, examples: int = _EXAMPLES) -> Drill:
    members = "FROM subtopic_documents WHERE drill = ?"
    sources: dict[int, dict[str, int]] = defaultdict(dict)
    texts: dict[int, dict[str, Document]] = defaultdict(dict)
    query = f"SELECT subtopic, source, count(*) AS size {members} GROUP BY ALL ORDER BY size DESC, source"
    for subtopic, source, size in analysis.snapshot.execute(query, [header.drill]).fetchall():
        sources[subtopic][source] = size
    query = f"SELECT subtopic, source, id {members} AND rank <= {_CANDIDATES * examples} ORDER BY rank"
    named = analysis.snapshot.execute(query, [header.drill]).fetchall()
    found = named_documents(analysis, [row[1:] for row in named])
    for subtopic, source, id_ in named:
        if document := found.get((source, id_)):  # unless it has expired
            texts[subtopic].setdefault(document.headline, document)
    rows = analysis.snapshot.records("FROM subtopics WHERE drill = ? ORDER BY documents DESC, subtopic", [header.drill])
    subtopics = [
        Subtopic(
            row["subtopic"],
            row["name"],
            row["parent_name"],
            row["words"].split(WORD_SEPARATOR),
            row["documents"],
            list(texts[row["subtopic"]].values())[:examples],
            sources[row["subtopic"]],
            row.get("parent") or 0,
            row.get("aspect"),
        )
        for row in rows
    ]
    return Drill(**vars(header), subtopics=subtopics)


def perplexity_curve(snapshot: Snapshot, drill: str | None) -> pd.DataFrame:
    """Return the perplexity at each number of topics that a drill-down tried, or with no id that the run did."""
    table, condition = ("drill_perplexity", "drill = $1") if drill else ("perplexity", "$1 IS NULL")
    query = f"FROM {table} WHERE {condition} ORDER BY topics"
    if snapshot.manifest.tables.get(table) and len(curve := snapshot.execute(query, [drill]).df()):
        return curve
    raise UserError("there is no perplexity curve to plot: lda and blda make one when they are not given --topics")
