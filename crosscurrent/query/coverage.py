"""What a source says more of than the others, and what it ignores."""

from dataclasses import dataclass

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import deviation
from crosscurrent.query.question import question
from crosscurrent.query.topics import Reach, Topic, list_topics

_SURE = 3.0  # standard deviations
_STRESSED, _IGNORED = 1.5, 0.25  # times the share that the other sources give a topic
_FEWEST_DOCUMENTS = 5


@dataclass(frozen=True)
class Coverage:
    """One source's coverage of one topic."""

    topic: int
    name: str
    kind: str  # stresses, ignores or usual
    documents: int
    share: float  # of the source's documents
    share_elsewhere: float | None  # of all the other sources' documents; None if there are none
    source: str


@question("coverage")
def source_coverage(
    analysis: Analysis, source: str | None = None, *, theme: int | None = None, reach: Reach | None = None
) -> list[Coverage]:
    """List a source's topics beside the other sources': `kind` says which it `stresses` and which it `ignores`.

    Args:
        source: A source's name. Without one, every topic has a row for each source that has it.
        reach: Only `shared` or `exclusive` topics.
    """
    topics = list_topics(analysis, theme, reach=reach, one_offs=False)
    if source is None:
        return [_coverage(analysis, topic, each) for topic in topics for each in topic.sources]
    analysis.require_source(source)
    found = (_coverage(analysis, topic, source) for topic in topics if analysis.volume[source])
    return sorted((row for row in found if row.documents or row.kind == "ignores"), key=lambda row: -row.documents)


def _coverage(analysis: Analysis, topic: Topic, source: str) -> Coverage:
    own, size = topic.sources.get(source, 0), analysis.volume[source]
    others, rest, kind = topic.documents - own, analysis.size - size, "usual"
    if rest and abs(deviation(own, size, others, rest)) >= _SURE:
        if own >= _FEWEST_DOCUMENTS and own / size >= _STRESSED * others / rest:
            kind = "stresses"
        elif own / size <= _IGNORED * others / rest:
            kind = "ignores"
    return Coverage(topic.topic, topic.name, kind, own, own / size, others / rest if rest else None, source)
