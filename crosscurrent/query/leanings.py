"""What a source says more of than the others, and what it ignores."""

from dataclasses import dataclass

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import deviation
from crosscurrent.query.topics import list_topics

_SURE = 3.0  # standard deviations
_STRESSED, _IGNORED = 1.5, 0.25  # times the share that the other sources give a topic
_FEWEST_DOCUMENTS = 5


@dataclass(frozen=True)
class Leaning:
    topic: int
    name: str
    kind: str  # stresses, ignores or usual
    documents: int
    share: float  # of the source's documents
    share_elsewhere: float | None  # of all the other sources' documents; None if there are none


def leanings(analysis: Analysis, source: str) -> list[Leaning]:
    """Every topic that the source has or ignores, its largest first, then those that others have most of."""
    analysis.require_source(source)
    size, found = analysis.volume[source], []
    rest = analysis.size - size
    for topic in list_topics(analysis, one_offs=False) if size else []:
        own = topic.sources.get(source, 0)
        others, kind = topic.documents - own, "usual"
        if rest and abs(deviation(own, size, others, rest)) >= _SURE:
            if own >= _FEWEST_DOCUMENTS and own / size >= _STRESSED * others / rest:
                kind = "stresses"
            elif own / size <= _IGNORED * others / rest:
                kind = "ignores"
        if own or kind == "ignores":
            found.append(Leaning(topic.topic, topic.name, kind, own, own / size, others / rest if rest else None))
    return sorted(found, key=lambda leaning: -leaning.documents)
