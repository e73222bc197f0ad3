"""A short Markov chain over some documents of one subcorpus, under a prior that stands still."""

import numpy as np

from crosscurrent.models.lift import gibbs
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.embeddings import EmbeddingLikelihood
from crosscurrent.models.lift.gibbs import DocumentState, SweepOptions
from crosscurrent.models.lift.scoring import UNASSIGNED, ScoringLevel
from crosscurrent.models.lift.steering import steering_odds
from crosscurrent.models.lift.table import IMPOSSIBLE
from crosscurrent.models.lift.view import Subcorpus

CHUNK = 2_000  # documents whose extra odds are held at once


class GibbsChain:
    def __init__(self, subcorpus: Subcorpus, bags: Bags, vectors: np.ndarray, members: DocumentState):
        self.subcorpus, self.prior, self.bags = subcorpus, subcorpus.prior, bags
        self.members = members
        self.embeddings = (
            EmbeddingLikelihood(self.prior, subcorpus.number, vectors, members.strengths, members.topics)
            if vectors.size
            else None
        )
        self.steered = steering_odds(subcorpus.params, self.prior, bags, subcorpus.language)

    def initialise(self, rng: np.random.Generator) -> DocumentState:
        """Place the documents afresh.

        Topics die easily and are born with difficulty, so they start in too many, and size gives a topic no pull.
        """
        size, first_free = self.bags.size, self.prior.topic_count
        initial_topics = int(np.ceil(min(size / 2, hp.INITIAL_TOPICS_FACTOR * size**0.5, hp.MAX_INITIAL_TOPICS)))
        self._build_tables(initial_topics + self._free_columns(), size_exponent=0.0, with_themes=False)
        topics = first_free + rng.permutation(size) % initial_topics
        favourites = self.steered.favourites()
        self._move(np.arange(size), np.where(favourites == UNASSIGNED, topics, favourites))
        draw = SweepOptions(hp.INITIAL_BIRTH_ODDS, first_free, 0.0, False, True)
        self._run([draw] * hp.INITIAL_SWEEPS, rng, full=True)
        self._halve(rng)
        self._run([draw] * hp.SPLIT_SWEEPS, rng, full=True)
        return self.members

    def place(self, rng: np.random.Generator) -> DocumentState:
        """Add a few new documents to what is known, and leave each in its best topic."""
        self._build_tables(self._free_columns(), size_exponent=1.0, with_themes=True)
        draw = SweepOptions(hp.PLACING_BIRTH_ODDS, self.prior.topic_count, self.theme_weight, False, True)
        self._run([draw] * hp.LATER_SWEEPS + [draw._replace(greedy=True)], rng, full=True)
        return self.members

    def split(self, rng: np.random.Generator) -> DocumentState:
        """Deal each sizeable topic into two new ones, as in `_halve`. The larger half then goes on as the topic.

        The topic itself is closed meanwhile, or its counts from elsewhere would draw both halves straight back.
        """
        topics, first_free = self.members.topics, self.prior.topic_count
        parents = np.flatnonzero(
            (np.bincount(topics, minlength=first_free) >= hp.MIN_SPLIT_DOCUMENTS) & ~self.prior.is_held
        )
        halves = first_free + np.arange(2 * len(parents)).reshape(-1, 2)
        self._build_tables(halves.size + self._free_columns(), size_exponent=0.0, with_themes=True)
        dealt, groups = np.flatnonzero(np.isin(topics, parents)), self.topics.level.groups
        self._move(dealt, halves[np.searchsorted(parents, topics[dealt]), rng.integers(2, size=len(dealt))])
        self.topics.table.log_weights[parents], groups[halves] = IMPOSSIBLE, groups[parents, None]
        draw = SweepOptions(hp.INITIAL_BIRTH_ODDS, first_free + halves.size, self.theme_weight, False, True)
        self._run([draw] * hp.SPLIT_SWEEPS, rng, full=True)
        heirs, larger = np.arange(len(groups)), np.bincount(topics, minlength=len(groups))[halves].argmax(axis=1)
        heirs[halves[:, 0] + larger] = parents
        return self.members._replace(topics=heirs[topics])

    def resample(self, rng: np.random.Generator, full: bool, is_last: bool) -> DocumentState:
        """Resample the topics. The last sweep of a round leaves each document in its best topic.

        Unless it is `full`, a chain that has vectors or many words passes over sure documents from the start.
        """
        self._build_tables(self._free_columns(), size_exponent=1.0, with_themes=True)
        draw = SweepOptions(hp.LATER_BIRTH_ODDS, self.prior.topic_count, self.theme_weight, False, True)
        spare = 0 if self.embeddings else min(hp.EXTRA_SWEEP_WORDS // len(self.bags.indices), hp.LATER_SWEEPS)
        sweeps = hp.LATER_SWEEPS + spare * (self.prior.steps > hp.FIRST_THEME_STEP + 1)
        self._run([draw] * (sweeps - 1) + [draw._replace(greedy=is_last)], rng, full or spare > 0)
        return self.members

    def classify(self, with_themes: bool) -> DocumentState:
        """Put each document in its best topic, whatever the others are."""
        self._build_tables(0, size_exponent=1.0, with_themes=with_themes)
        draw = SweepOptions(float(IMPOSSIBLE) / 2, 0, self.theme_weight, True, False)
        self._sweep(np.arange(self.bags.size), draw, np.zeros(self.bags.size))
        return self.members

    def _move(self, documents: np.ndarray, topics: np.ndarray) -> None:
        gibbs.move(self.topics.table, self.bags, self.members, documents, topics)

    def _halve(self, rng: np.random.Generator) -> None:
        """Deal each newborn topic into two, the largest first, while there are free columns.

        Two stories in one topic never part a document at a time, but they do drift into different halves. The halves
        of one story run together again, or are matched.
        """
        topics, first_free = self.members.topics, self.prior.topic_count
        sizes = np.bincount(topics, minlength=len(self.topics.table.popularity))[first_free:]
        free, largest = np.flatnonzero(sizes == 0), np.argsort(-sizes, kind="stable")
        count = min(len(free), int((sizes >= hp.MIN_SPLIT_DOCUMENTS).sum()))
        twins = np.full(first_free + len(sizes), -1)
        twins[first_free + largest[:count]] = first_free + free[:count]
        leaving = np.flatnonzero((twins[topics] >= 0) & (rng.random(len(topics)) < 0.5))
        self._move(leaving, twins[topics[leaving]])

    def _free_columns(self) -> int:
        """The number of columns kept for topics that single documents found."""
        return min(self.bags.size, hp.MIN_FREE_COLUMNS + self.bags.size // hp.DOCUMENTS_PER_FREE_COLUMN)

    def _build_tables(self, room: int, size_exponent: float, with_themes: bool) -> None:
        self.theme_weight = hp.THEME_WEIGHT if with_themes and self.prior.group_count > 1 else 0.0
        self.topics = self.subcorpus.topics(room, size_exponent)
        self.themes = self.subcorpus.themes() if self.theme_weight else self.topics

    def _run(self, draws: list[SweepOptions], rng: np.random.Generator, full: bool) -> None:
        topics, unsettled = self.members.topics, full | (self.members.certainty < hp.SKIP_CERTAINTY)
        for draw in draws:
            before = topics.copy()
            order = rng.permutation(np.flatnonzero(unsettled | (rng.random(len(topics)) < hp.RECHECK_SHARE)))
            self._sweep(order, draw, rng.random(len(order)))
            unsettled = (topics != before) | (self.members.certainty < hp.SKIP_CERTAINTY)

    def _sweep(self, order: np.ndarray, draw: SweepOptions, uniforms: np.ndarray) -> None:
        self.topics.normalise()
        if draw.theme_weight:
            self.themes.normalise()
        for start in range(0, len(order), CHUNK):
            chunk = slice(start, start + CHUNK)
            topics, themes = self._with_extra_odds(order[chunk])
            gibbs.sweep(topics, themes, self.bags, self.members, order[chunk], draw, uniforms[chunk])

    def _with_extra_odds(self, documents: np.ndarray) -> tuple[ScoringLevel, ScoringLevel]:
        """Return the two levels, with what the documents' vectors and people's guidance say."""
        topics, themes = self.topics.level, self.themes.level
        if self.embeddings:
            self.embeddings.follow(self.members.topics, len(topics.groups))
            topics = topics._replace(extra_odds=self.embeddings.topic_odds(documents))
            if self.theme_weight:
                themes = themes._replace(
                    extra_odds=self.embeddings.theme_odds(documents, topics.groups, len(themes.groups))
                )
        elif len(self.steered.columns):
            topics = topics._replace(extra_odds=np.zeros((len(documents), len(topics.groups)), np.float32))
        if len(self.steered.columns):
            topics.extra_odds[:, self.steered.columns] += self.steered.odds[documents]
        return topics, themes
