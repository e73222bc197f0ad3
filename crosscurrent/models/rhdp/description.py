"""A sampled hierarchy as topics, themes, key words and tables.

A theme is a node of the first level, and a topic a node of the last. So a shared subtopic is one topic under each of
its parents, and the `hierarchy` table says which of them are the same subtopic.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, Assignments, Columns, Findings, KeyWords, Topic
from crosscurrent.models.pooled.corpus import Corpus, tally
from crosscurrent.models.pooled.key_words import best_words, by_distinction, key_words
from crosscurrent.models.rhdp import knowledge
from crosscurrent.models.rhdp.levels import NO_NODE, Level

_CONTRIBUTION_STRENGTH = 3.0


def describe(
    corpus: Corpus, levels: Sequence[Level], assignments: Assignments, vectors: np.ndarray, domains: Sequence[str]
) -> Findings:
    """Describe the levels. `domains` are their names, after an empty one for no domain."""
    themes = [np.arange(len(levels[0].domains))]
    words = [key_words(corpus, levels[0].token_nodes, len(themes[0]), by_distinction)]
    for above, level in pairwise(levels):
        themes.append(themes[-1][level.branching.parents])
        plain = key_words(corpus, level.token_nodes, len(level.domains), by_distinction)
        words.append(_reweighted(corpus, above, level, vectors) + [each for each in plain if each.source is not None])
    led = np.bincount(assignments.topics[assignments.topics != NO_TOPIC], minlength=len(themes[-1]))
    names = np.array(domains, str)[levels[0].domains]
    return Findings(
        [Topic(topic, theme, float(led[topic])) for topic, theme in enumerate(themes[-1].tolist())],
        words[-1],
        words[0],
        tables={"hierarchy": _hierarchy(levels, themes, names), "hierarchy_words": _hierarchy_words(levels, words)},
    )


def _reweighted(corpus: Corpus, above: Level, level: Level, vectors: np.ndarray) -> list[KeyWords]:
    """Return each node's key words, by their contribution to its parent."""

    def word_counts(nodes: Level) -> np.ndarray:
        placed = nodes.token_nodes != NO_NODE
        shape = len(corpus.vocabulary), len(nodes.domains)
        return tally(corpus.words[placed], nodes.token_nodes[placed], shape).astype(np.float32).toarray()

    to_parents = knowledge.relevance(vectors, word_counts(above), _CONTRIBUTION_STRENGTH)
    here, everywhere = word_counts(level), level.branching.counts.toarray()
    overall, found = corpus.frequencies / len(corpus.words), []
    for node, (parent, dish) in enumerate(zip(level.branching.parents, level.branching.dishes, strict=True)):
        used = np.flatnonzero(here[:, node])
        rates = knowledge.contribution(here[used, node], everywhere[used, dish], to_parents[used, parent])
        found.append(best_words(node, None, corpus.vocabulary[used], by_distinction(rates, overall[used])))
    return found


def _hierarchy(levels: Sequence[Level], themes: Sequence[np.ndarray], domains: np.ndarray) -> Columns:
    """Tabulate nodes and subtopics, numbered through all the levels. A parent or topic of -1 is none."""
    parts, first_node, first_above, first_subtopic = [], 0, NO_NODE, 0
    for depth, (level, theme) in enumerate(zip(levels, themes, strict=True), 1):
        own = np.arange(len(theme))
        _, subtopics, sharers = np.unique(level.branching.dishes, return_inverse=True, return_counts=True)
        parts.append(
            {
                "node": first_node + own,
                "level": np.full(len(own), depth),
                "parent": first_above + level.branching.parents,
                "subtopic": first_subtopic + subtopics,
                "shared_by": sharers[subtopics],
                "theme": theme,
                "topic": own if depth == len(levels) else np.full(len(own), NO_TOPIC),
                "domain": domains[theme],
                "tokens": np.bincount(level.token_nodes[level.token_nodes != NO_NODE], minlength=len(own)),
            }
        )
        first_above, first_node, first_subtopic = first_node, first_node + len(own), first_subtopic + len(sharers)
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def _hierarchy_words(levels: Sequence[Level], words: Sequence[Sequence[KeyWords]]) -> Columns:
    firsts = np.cumsum([0, *(len(level.domains) for level in levels[:-1])])
    pooled = [
        (first, each) for first, lists in zip(firsts, words, strict=True) for each in lists if each.source is None
    ]
    return {
        "node": np.concatenate([np.full(len(each.words), first + each.id) for first, each in pooled]),
        "rank": np.concatenate([np.arange(1, len(each.words) + 1) for _, each in pooled]),
        "word": np.concatenate([each.words for _, each in pooled]),
        "weight": np.concatenate([each.weights for _, each in pooled]),
    }
