"""The documents that best show what a topic is about."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import (
    KEY,
    Document,
    Selection,
    fetch_documents,
    require_reach,
    selected,
    with_copies,
)
from crosscurrent.store.schema import WORD_SEPARATOR

_CANDIDATES = 24  # of each source
_NEARBY = 5_000  # candidates come from one stretch of their source, since text is read a row group at a time
_SEARCHED_CHARACTERS = 2_000  # of a candidate, for key words
_FEWEST_SOURCES = 12  # a topic's largest, which are always looked at


def typical_documents(
    analysis: Analysis,
    topics: Sequence[int],
    each: int,
    selection: Selection | None = None,
    most_sources: int = _FEWEST_SOURCES,
) -> dict[int, dict[str, list[Document]]]:
    """Return by topic and source the recent, sure documents that are richest in the topic's key words.

    A text that has copies is listed once, under the topic's largest source that has it.
    """
    relation = f"(FROM {selected(analysis, selection or Selection())} WHERE {analysis.about(topics)})"
    rows = analysis.snapshot.execute(
        f"""SELECT {KEY}, topic FROM (
            SELECT {KEY}, topic, fingerprint, count(*) OVER pair AS size,
                   confidence >= avg(confidence) OVER pair - 0.01 AS is_sure,
                   sequence > max(sequence) OVER pair - {_NEARBY} AS is_near
            FROM (SELECT {KEY}, confidence, fingerprint, topic AS stored_topic
                  FROM {analysis.by_topic(relation)} WHERE {analysis.stored_as(topics)})
            JOIN stored.topic_map USING (stored_topic) WINDOW pair AS (PARTITION BY topic, source)
            QUALIFY fingerprint IS NULL
                 OR row_number() OVER (PARTITION BY topic, source, fingerprint ORDER BY sequence) = 1)
        QUALIFY dense_rank() OVER (PARTITION BY topic ORDER BY size DESC, source) <= {most_sources}
            AND row_number() OVER (PARTITION BY topic, source ORDER BY is_sure DESC, sequence DESC)
                <= if(is_sure AND is_near, {max(each, _CANDIDATES)}, {each})
        ORDER BY size DESC, source, sequence DESC"""
    ).fetchall()
    candidates: dict[int | None, dict[str, list[Document]]] = defaultdict(lambda: defaultdict(list))
    documents = with_copies(analysis, relation, fetch_documents(analysis, [row[:3] for row in rows]))
    for (*_, topic), document in zip(rows, documents, strict=True):
        candidates[topic][document.source].append(document)
    return {topic: _richest(candidates[topic], analysis.entry(topic).words, each) for topic in topics}


def typical_listing(analysis: Analysis, selection: Selection, limit: int) -> list[Document]:
    """Return one topic's typical documents, from each of its largest sources in turn."""
    if selection.topic is None:
        raise UserError("only a topic has typical documents: name one")
    require_reach(limit)
    topic = analysis.entry(selection.topic).topic
    by_source = typical_documents(analysis, [topic], limit, selection, max(limit, _FEWEST_SOURCES))[topic]
    return [document for turn in zip_longest(*by_source.values()) for document in turn if document][:limit]


def key_word_weight(document: Document, words: Sequence[str]) -> float:
    """Return how much of a topic's key words a document has. The first words count for most."""
    text = f"{document.title or ''} {document.text[:_SEARCHED_CHARACTERS]}".casefold()
    return sum(1 / math.sqrt(rank) for rank, word in enumerate(words, 1) if word.casefold() in text)


def _richest(candidates: Mapping[str, list[Document]], key_words: str, each: int) -> dict[str, list[Document]]:
    words, seen = key_words.split(WORD_SEPARATOR), set()

    def richness(document: Document) -> float:
        length = len(document.title or "") + 1 + min(len(document.text), _SEARCHED_CHARACTERS)
        return key_word_weight(document, words) / length**0.15

    chosen: dict[str, list[Document]] = {source: [] for source in candidates}
    for source, own in candidates.items():
        for document in sorted(own, key=richness, reverse=True):
            if len(chosen[source]) < each and (text := document.fingerprint or document.text) not in seen:
                seen.add(text)
                chosen[source].append(document)
    return dict(sorted(chosen.items()))
