"""Stored drill-downs as lines of text."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pandas as pd

from crosscurrent.drill.scope import Scope
from crosscurrent.errors import UserError
from crosscurrent.logs import counted
from crosscurrent.store.snapshot import Snapshot

Row = dict[str, Any]

_EXAMPLE_CHARACTERS = 100
_LISTED_SOURCES = 8


def list_drills(snapshot: Snapshot) -> Iterator[str]:
    drills = _drills(snapshot)
    if not drills:
        yield "No drill-downs yet. Make one with --theme ID, --topic ID or --where FILTER."
    for drill in drills:
        yield f"{drill['drill']}  {drill['time']:%Y-%m-%d %H:%M} UTC  {_subject(drill)}"


def describe_drill(snapshot: Snapshot, name: str, examples: int) -> Iterator[str]:
    drill = next((drill for drill in _drills(snapshot) if drill["drill"] == name), None)
    if drill is None:
        raise UserError(f"there is no drill-down {name!r}. `crosscurrent drill DIR` lists them.")
    yield f"Drill-down {name}: {_subject(drill)}"
    is_nested = drill["model"] == "rhdp"
    order = "parent, documents DESC" if is_nested else "documents DESC"
    subtopics = list(snapshot.records(f"FROM subtopics WHERE drill = ? ORDER BY {order}, subtopic", [name]))
    parents = Counter(subtopic["aspect"] for subtopic in subtopics)
    sources, shown = _sources(snapshot, name), _examples(snapshot, name, examples)
    for index, subtopic in enumerate(subtopics):
        number, aspect = subtopic["subtopic"], subtopic["aspect"]
        if is_nested and (index == 0 or subtopic["parent"] != subtopics[index - 1]["parent"]):
            yield f"\n== {subtopic['parent_name']} =="
        shared = f"; aspect {aspect}, under {parents[aspect]} parents" if parents[aspect] > 1 else ""
        yield f"\nSubtopic {number}: {subtopic['words']}"
        yield f"  {counted(subtopic['documents'], 'document')} ({sources.get(number, 'lost')}){shared}"
        for example in shown.get(number, []):
            yield f"  - {example['source']} {example['id']}: {_excerpt(example['excerpt'])}"


def perplexity_curve(snapshot: Snapshot, name: str | None) -> pd.DataFrame:
    """A drill-down's, or with no name the run's own."""
    table, condition = ("drill_perplexity", "drill = $1") if name else ("perplexity", "$1 IS NULL")
    if snapshot.manifest.tables.get(table):
        curve = snapshot.execute(f"FROM {table} WHERE {condition} ORDER BY topics", [name]).df()
        if len(curve):
            return curve
    raise UserError("there is no perplexity curve to plot: lda and blda make one when they are not given --topics")


def _drills(snapshot: Snapshot) -> list[Row]:
    is_whole = all(map(snapshot.manifest.tables.get, ("drills", "subtopics", "subtopic_documents")))
    return list(snapshot.records("FROM drills ORDER BY time")) if is_whole else []


def _subject(drill: Row) -> str:
    sources = (drill["sources"],)
    scope = Scope(drill["theme"], drill["topic"], sources, drill["since"], drill["until"], where=drill.get("where"))
    sizes = f"{counted(drill['subtopics'], 'subtopic')} in {counted(drill['documents'], 'document')}"
    return f"{scope}, {sizes}, by {drill['model']}" + " (periodic)" * drill["periodic"]


def _sources(snapshot: Snapshot, name: str) -> dict[int, str]:
    query = """SELECT subtopic, source, count(*) AS documents FROM subtopic_documents WHERE drill = ?
        GROUP BY ALL ORDER BY subtopic, documents DESC, source"""
    described = {}
    for subtopic, rows in groupby(snapshot.execute(query, [name]).fetchall(), lambda row: row[0]):
        counts = [f"{source} {documents:,}" for _, source, documents in rows]
        rest = len(counts) - _LISTED_SOURCES
        described[subtopic] = ", ".join(counts[:_LISTED_SOURCES]) + f" and {counted(rest, 'more source')}" * (rest > 0)
    return described


def _examples(snapshot: Snapshot, name: str, each: int) -> dict[int, list[Row]]:
    """Reposts are shown once."""
    query = """
        SELECT subtopic, source, id, left(coalesce(nullif(title, ''), text), 400) AS excerpt, rank
        FROM subtopic_documents JOIN documents USING (source, id) WHERE drill = ? AND rank <= ?
        QUALIFY row_number() OVER (PARTITION BY subtopic, excerpt ORDER BY rank) = 1 ORDER BY subtopic, rank"""
    rows = snapshot.records(query, [name, 10 * each])
    return {subtopic: list(own)[:each] for subtopic, own in groupby(rows, lambda row: row["subtopic"])}


def _excerpt(text: str) -> str:
    first, *rest = textwrap.wrap(" ".join(text.split()), _EXAMPLE_CHARACTERS) or [""]
    return first + "…" * bool(rest)
