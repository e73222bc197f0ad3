"""Holds all that has been learned: adds up the reports, merges topics, hands out ids and groups themes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosscurrent.models.contract import Event, Findings, KeyWords, State, Step, Synchronised, Topic
from crosscurrent.models.lift.bags import LANGUAGES
from crosscurrent.models.lift.counts import combine
from crosscurrent.models.lift.prior import DOCUMENTS, POPULARITY, PROVISIONAL, Prior, Report, relabel
from crosscurrent.models.lift.profiles import cosines, excess, profiles
from crosscurrent.models.lift.recipe import Recipe

MATCH = 0.3
MOST_STEPS = 6


class LiftCoordinator:
    def __init__(self, recipe: Recipe, state: State | None = None) -> None:
        self.recipe = recipe
        self.prior = Prior() if state is None else Prior.restore(state)
        self.next_topic, self.next_theme = (0, 0) if state is None else state["next_ids"].tolist()

    def synchronise(self, reports: Sequence[Report], step: Step, rng: np.random.Generator) -> Synchronised:
        prior = absorb(self.prior, reports)
        if step.index == 0:
            novelty = sum(report.admitted for report in reports) / max(prior.size(DOCUMENTS).sum(), 1)
            prior = replace(prior, steps=2 + int((MOST_STEPS - 2) * min(novelty, 1)))
        settled = step.index == prior.steps - 1
        labels = np.where(prior.size(DOCUMENTS) > 0.01, prior.labels, -1)
        events = [
            Event("retired", int(prior.labels[k]), theme=int(prior.themes[k]))
            for k in np.flatnonzero((labels < 0) & (prior.labels < PROVISIONAL))
        ]
        if settled:
            newborn = np.flatnonzero(labels >= PROVISIONAL)
            labels[newborn] = self.next_topic + np.arange(len(newborn))
            self.next_topic += len(newborn)
            events += [Event("born", label) for label in labels[newborn].tolist()]
            prior = self._group(relabel(prior, labels))
        else:
            prior = relabel(prior, labels)
            labels = prior.labels[match(prior)]
            merged = np.flatnonzero((labels != prior.labels) & (prior.labels < PROVISIONAL))
            events += [Event("merged", int(prior.labels[k]), int(labels[k])) for k in merged]
            prior = relabel(prior, labels)
        self.prior = prior
        return Synchronised(prior, events, settled)

    def _group(self, prior: Prior) -> Prior:
        themes = prior.themes.copy()
        similar = cosines(profiles(prior))
        for k in np.argsort(-prior.size(DOCUMENTS)):
            if themes[k] < 0:
                near = np.where(themes >= 0, similar[k], 0)
                themes[k] = themes[near.argmax()] if near.max() > 0.03 else self.next_theme
                self.next_theme = max(self.next_theme, int(themes[k]) + 1)
        return replace(prior, themes=themes)

    def publish(self) -> Prior:
        return replace(self.prior, first_labels={}, renamed={})

    def findings(self) -> Findings:
        prior = self.prior
        topics = [
            Topic(*row) for row in zip(prior.labels.tolist(), prior.themes.tolist(), prior.size(DOCUMENTS).tolist())
        ]
        return Findings(topics, key_words(prior, prior.labels), key_words(prior, prior.themes))

    def vocabulary(self) -> np.ndarray:
        return self.prior.counts.words

    def next_ids(self) -> tuple[int, int]:
        return self.next_topic, self.next_theme

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        self.next_topic, self.next_theme = next_ids

    def state(self) -> State:
        return self.prior.state() | {"next_ids": np.array(self.next_ids())}


def key_words(prior, ids):
    from scipy import sparse

    counts, scores, found = prior.counts, excess(prior), []
    distinct, groups = np.unique(ids, return_inverse=True)
    for number, source in [(-1, None), *enumerate(prior.sources)]:
        e = (counts.voices // LANGUAGES == number) | (source is None)
        m = sparse.csr_array(
            (scores[e], (groups[counts.topics[e]], counts.rows[e])), (len(distinct), len(counts.words))
        )
        for g, label in enumerate(distinct.tolist()):
            part = slice(m.indptr[g], m.indptr[g + 1])
            best = np.argsort(-m.data[part])[:10]
            if len(best):
                found.append(KeyWords(label, source, counts.words[m.indices[part][best]], m.data[part][best]))
    return found


def match(prior: Prior) -> np.ndarray:
    similar = np.triu(cosines(profiles(prior)), 1) if prior.topic_count else np.zeros((0, 0))
    first, second = np.nonzero(similar > MATCH)
    targets = np.arange(prior.topic_count)
    grown = np.zeros(prior.topic_count, bool)
    for pair in np.argsort(-similar[first, second], kind="stable"):
        a, b = first[pair], second[pair]
        if targets[a] == a and targets[b] == b and not grown[b]:
            targets[b], grown[a] = a, True
    return targets


def absorb(prior: Prior, reports: Sequence[Report]) -> Prior:
    """Add the samplers' changes, with a new column for each newborn topic."""
    sources = tuple(dict.fromkeys([*prior.sources, *(report.source for report in reports)]))
    known = prior.topic_count
    births = [report.sizes.shape[2] - known for report in reports]
    sizes = np.zeros((3, LANGUAGES * len(sources), known + sum(births)))
    sizes[:, : prior.sizes.shape[1], :known] = prior.sizes
    first_label = max(PROVISIONAL, int(prior.labels.max(initial=0)) + 1)
    parts, first_labels, born = [prior.counts], {}, 0
    for report, count in zip(reports, births, strict=True):
        columns = np.concatenate([np.arange(known), known + born + np.arange(count)])
        voice = LANGUAGES * sources.index(report.source)
        sizes[:, voice : voice + LANGUAGES, columns] += report.sizes
        parts.append(report.counts.moved(columns)._replace(voices=report.counts.voices + np.int32(voice)))
        first_labels[report.source, report.shard] = first_label + born
        born += count
    return replace(
        prior,
        sources=sources,
        counts=combine(parts),
        sizes=np.where(sizes > 1e-4, sizes, 0),
        labels=np.concatenate([prior.labels, first_label + np.arange(born)]),
        themes=np.concatenate([prior.themes, np.full(born, -1)]),
        first_labels=first_labels,
        renamed={},
    )
