"""Stored drill-downs as lines of text."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from crosscurrent.logs import counted
from crosscurrent.query import subtopics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.subtopics import DrillHeader

_EXAMPLE_CHARACTERS = 100
_LISTED_SOURCES = 8


def list_drills(analysis: Analysis) -> Iterator[str]:
    drills = subtopics.all_drills(analysis)
    if not drills:
        yield "No drill-downs yet. Make one with --theme ID, --topic ID or --where FILTER."
    for drill in reversed(drills):
        yield f"{drill.drill}  {drill.time:%Y-%m-%d %H:%M %Z}  {_subject(drill)}"


def describe_drill(analysis: Analysis, name: str, examples: int) -> Iterator[str]:
    drill = subtopics.describe_drill(analysis, name, examples)
    yield f"Drill-down {name}: {_subject(drill)}"
    parents, heading = Counter(subtopic.aspect for subtopic in drill.subtopics), None
    is_nested = drill.model == "rhdp"
    for subtopic in sorted(drill.subtopics, key=lambda subtopic: subtopic.parent if is_nested else 0):
        if is_nested and subtopic.parent != heading:
            heading = subtopic.parent
            yield from ("", f"== {subtopic.parent_name} ==")
        aspect = subtopic.aspect
        shared = f"; aspect {aspect}, under {parents[aspect]} parents" if parents[aspect] > 1 else ""
        yield from ("", f"Subtopic {subtopic.subtopic}: {', '.join(subtopic.words)}")
        yield f"  {counted(subtopic.documents, 'document')} ({_sources(subtopic.sources)}){shared}"
        for example in subtopic.examples:
            yield f"  - {example.source} {example.id}: {_excerpt(example.headline)}"


def _subject(drill: DrillHeader) -> str:
    within = [f"{level} {id_}" for level, id_ in (("theme", drill.theme), ("topic", drill.topic)) if id_ is not None]
    sizes = f"{counted(drill.subtopic_count, 'subtopic')} in {counted(drill.documents, 'document')}"
    return f"{' '.join([*within, drill.filter]).strip()}, {sizes}, by {drill.model}" + " (periodic)" * drill.periodic


def _sources(sizes: dict[str, int]) -> str:
    counts, rest = [f"{source} {documents:,}" for source, documents in sizes.items()], len(sizes) - _LISTED_SOURCES
    return ", ".join(counts[:_LISTED_SOURCES] or ["lost"]) + f" and {counted(rest, 'more source')}" * (rest > 0)


def _excerpt(text: str) -> str:
    first, *rest = textwrap.wrap(" ".join(text[: 4 * _EXAMPLE_CHARACTERS].split()), _EXAMPLE_CHARACTERS) or [""]
    return first + "…" * bool(rest)
