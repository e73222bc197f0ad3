"""What `crosscurrent drill` found inside a theme or topic."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from crosscurrent.errors import UserError
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.documents import Document, named_documents
from crosscurrent.store.schema import WORD_SEPARATOR

_EXAMPLES = 2


@dataclass(frozen=True)
class Subtopic:
    subtopic: int
    name: str
    parent_name: str  # of the group of subtopics that it is in
    words: list[str]
    documents: int
    examples: list[Document]


@dataclass(frozen=True)
class Drill:
    drill: str
    time: datetime
    model: str
    documents: int
    is_filtered: bool  # by source or time
    subtopics: list[Subtopic]


def latest_drill(analysis: Analysis, topic: int | None = None, theme: int | None = None) -> Drill | None:
    """Of the topic, or else the theme."""
    if topic is None and theme is None:
        raise UserError("subtopics belong to a topic or a theme: name one")
    snapshot, catalogue = analysis.snapshot, analysis.catalogue
    analysis.members(topic, theme)  # refuses an unknown id

    def scope(topic: int | None, theme: int | None) -> tuple[str, int | None]:
        if topic is not None:
            return "topic", catalogue.topics.resolve(topic)
        return "theme", None if theme is None else catalogue.themes.resolve(theme)

    if "drills" not in snapshot.manifest.tables:
        return None
    for row in snapshot.records("FROM drills ORDER BY time DESC"):
        if scope(row["topic"], row["theme"]) == scope(topic, theme):
            time, is_filtered = row["time"].astimezone(analysis.zone), any(map(row.get, ("sources", "since", "until")))
            subtopics = _subtopics(analysis, row["drill"])
            return Drill(row["drill"], time, row["model"], row["documents"], is_filtered, subtopics)
    return None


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
