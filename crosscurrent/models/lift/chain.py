"""A short Markov chain over some documents of one voice, under a prior that stands still."""

import numpy as np

from crosscurrent.models.lift import gibbs
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.gibbs import Draw, Members
from crosscurrent.models.lift.meaning import Meaning
from crosscurrent.models.lift.scoring import Level
from crosscurrent.models.lift.table import IMPOSSIBLE
from crosscurrent.models.lift.view import Voice

STARTERS = 4.0  # new documents start in this many random topics, times the square root of their number
MOST_STARTERS = 1_000
# Sweeps, and the log odds of a new topic in them.
OPENING_SWEEPS, OPENING_BIRTH = 4, 1.5
HALVED_SWEEPS = 3
LATER_SWEEPS, LATER_BIRTH = 2, 0.5
SPARE_WORDS = 200_000  # a long round with fewer words than this can afford more sweeps
LEAST_HALVED = 8  # documents
THEME_PULL = 1.5  # the weight of a theme's log odds in those of its topics
SEED_WORD_ODDS = 5.0  # what each of a seed topic's words adds to a document's log odds for it
SURE = 0.95  # a document that stayed in its topic with this probability is mostly passed over in the next sweep
RECHECKED = 0.1  # the share of those that is not
CHUNK = 2_000  # documents whose hints are held at once


class Chain:
    def __init__(self, voice: Voice, bags: Bags, vectors: np.ndarray, members: Members):
        self.voice, self.prior, self.bags = voice, voice.prior, bags
        self.members = members
        self.meaning = (
            Meaning(self.prior, voice.number, vectors, members.strengths, members.topics) if vectors.size else None
        )
        self.seed_columns = np.flatnonzero(self.prior.seeds >= 0)
        self.seed_hits = np.zeros((bags.size, len(self.seed_columns)), np.float32)
        for place, seed in enumerate(self.prior.seeds[self.seed_columns]):
            is_seed_word = np.isin(bags.words, voice.recipe.seed_words[seed])
            self.seed_hits[:, place] = bags.sums(is_seed_word.astype(np.float32)[bags.indices])

    def open(self, rng: np.random.Generator) -> Members:
        """Place the documents afresh.

        Topics die easily and are born with difficulty, so they start in too many, and size gives a topic no pull.
        """
        size, first_free = self.bags.size, self.prior.topic_count
        starters = int(np.ceil(min(size / 2, STARTERS * size**0.5, MOST_STARTERS)))
        self._look(starters + self._room(), crowding=0.0, with_themes=False)
        topics = first_free + rng.permutation(size) % starters
        if len(self.seed_columns):
            seeded = self.seed_hits.any(axis=1)
            topics[seeded] = self.seed_columns[self.seed_hits[seeded].argmax(axis=1)]
        self._move(np.arange(size), topics)
        draw = Draw(OPENING_BIRTH, first_free, 0.0, False, True)
        self._run([draw] * OPENING_SWEEPS, rng, thorough=True)
        self._halve(rng)
        self._run([draw] * HALVED_SWEEPS, rng, thorough=True)
        return self.members

    def split(self, rng: np.random.Generator) -> Members:
        """Deal each sizeable topic into two new ones, as in `_halve`. The larger half then goes on as the topic.

        The topic itself is closed meanwhile, or its counts from elsewhere would draw both halves straight back.
        """
        topics, first_free = self.members.topics, self.prior.topic_count
        parents = np.flatnonzero((np.bincount(topics, minlength=first_free) >= LEAST_HALVED) & (self.prior.seeds < 0))
        halves = first_free + np.arange(2 * len(parents)).reshape(-1, 2)
        self._look(halves.size + self._room(), crowding=0.0, with_themes=True)
        dealt, groups = np.flatnonzero(np.isin(topics, parents)), self.topics.level.groups
        self._move(dealt, halves[np.searchsorted(parents, topics[dealt]), rng.integers(2, size=len(dealt))])
        self.topics.table.log_weights[parents], groups[halves] = IMPOSSIBLE, groups[parents, None]
        draw = Draw(OPENING_BIRTH, first_free + halves.size, self.pull, False, True)
        self._run([draw] * HALVED_SWEEPS, rng, thorough=True)
        heirs, larger = np.arange(len(groups)), np.bincount(topics, minlength=len(groups))[halves].argmax(axis=1)
        heirs[halves[:, 0] + larger] = parents
        return self.members._replace(topics=heirs[topics])

    def resample(self, rng: np.random.Generator, thorough: bool, is_last: bool) -> Members:
        """The last sweep of a round leaves each document in its best topic.

        Unless it is `thorough`, a chain that has vectors or many words passes over sure documents from the start.
        """
        self._look(self._room(), crowding=1.0, with_themes=True)
        draw = Draw(LATER_BIRTH, self.prior.topic_count, self.pull, False, True)
        spare = 0 if self.meaning else min(SPARE_WORDS // len(self.bags.indices), LATER_SWEEPS)
        sweeps = LATER_SWEEPS + spare * (self.prior.steps > 3)
        self._run([draw] * (sweeps - 1) + [draw._replace(greedy=is_last)], rng, thorough or spare > 0)
        return self.members

    def classify(self, with_themes: bool) -> Members:
        """Each document's best topic, whatever the others are."""
        self._look(0, crowding=1.0, with_themes=with_themes)
        draw = Draw(float(IMPOSSIBLE) / 2, 0, self.pull, True, False)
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
        count = min(len(free), int((sizes >= LEAST_HALVED).sum()))
        twins = np.full(first_free + len(sizes), -1)
        twins[first_free + largest[:count]] = first_free + free[:count]
        leaving = np.flatnonzero((twins[topics] >= 0) & (rng.random(len(topics)) < 0.5))
        self._move(leaving, twins[topics[leaving]])

    def _room(self) -> int:
        """Columns for topics that single documents found."""
        return min(self.bags.size, 32 + self.bags.size // 200)

    def _look(self, room: int, crowding: float, with_themes: bool) -> None:
        self.pull = THEME_PULL if with_themes and self.prior.group_count > 1 else 0.0
        self.topics = self.voice.topics(room, crowding)
        self.themes = self.voice.themes() if self.pull else self.topics

    def _run(self, draws: list[Draw], rng: np.random.Generator, thorough: bool) -> None:
        topics, restless = self.members.topics, thorough | (self.members.certainty < SURE)
        for draw in draws:
            before = topics.copy()
            order = rng.permutation(np.flatnonzero(restless | (rng.random(len(topics)) < RECHECKED)))
            self._sweep(order, draw, rng.random(len(order)))
            restless = (topics != before) | (self.members.certainty < SURE)

    def _sweep(self, order: np.ndarray, draw: Draw, uniforms: np.ndarray) -> None:
        self.topics.normalise()
        if draw.pull:
            self.themes.normalise()
        for start in range(0, len(order), CHUNK):
            chunk = slice(start, start + CHUNK)
            topics, themes = self._hinted(order[chunk])
            gibbs.sweep(topics, themes, self.bags, self.members, order[chunk], draw, uniforms[chunk])

    def _hinted(self, documents: np.ndarray) -> tuple[Level, Level]:
        """The two levels, with what the documents' vectors and seed words say."""
        topics, themes = self.topics.level, self.themes.level
        if self.meaning:
            self.meaning.follow(self.members.topics, len(topics.groups))
            topics = topics._replace(hints=self.meaning.topic_odds(documents))
            if self.pull:
                themes = themes._replace(hints=self.meaning.theme_odds(documents, topics.groups, len(themes.groups)))
        elif len(self.seed_columns):
            topics = topics._replace(hints=np.zeros((len(documents), len(topics.groups)), np.float32))
        if len(self.seed_columns):
            topics.hints[:, self.seed_columns] += SEED_WORD_ODDS * self.seed_hits[documents]
        return topics, themes
