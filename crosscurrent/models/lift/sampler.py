"""One shard of one source: seeds topics among its new documents, and resamples its window."""

import numpy as np

from crosscurrent.models.contract import Assignments, Batch, HeldOut, State, Step
from crosscurrent.models.lift import gibbs
from crosscurrent.models.lift.bags import LANGUAGES, Bags
from crosscurrent.models.lift.counts import Counts, combine, find
from crosscurrent.models.lift.inference import held_out
from crosscurrent.models.lift.prior import PROVISIONAL, Prior, Report
from crosscurrent.models.lift.recipe import Recipe
from crosscurrent.models.lift.view import View
from crosscurrent.models.lift.window import Window

DOCUMENTS_PER_SEED = 8
FIRST_SWEEPS = 6
LATER_SWEEPS = 3
REVISITED = 300  # older documents that are resampled in each step
BIRTH_SHARE = 0.001


class LiftSampler:
    def __init__(self, recipe: Recipe, source: str, shard: int, state: State | None = None) -> None:
        self.recipe, self.source, self.shard = recipe, source, shard
        self.window = Window(state)
        self.admitted, self.time = 0, np.nan

    def admit(self, batch: Batch, prior: Prior) -> HeldOut:
        bags = Bags.counted(batch.tokens)
        self.window.append(bags.damped())
        times = np.empty(0) if batch.times is None else batch.times[np.isfinite(batch.times)]
        self.admitted, self.time = bags.size, np.median(times) if len(times) else np.nan
        return held_out(self.recipe, prior, self.source, bags)

    def sample(self, prior: Prior, step: Step, rng: np.random.Generator) -> Report:
        window = self.window
        if step.index == 0:
            window.ages[-self.admitted :] = prior.age
        columns = find(prior.labels, window.labels)
        chosen = self._choose(columns, step, rng)
        before, after, column_count = columns[chosen], columns[chosen], prior.topic_count
        for language in np.unique(window.languages[chosen]).tolist():
            part = np.flatnonzero(window.languages[chosen] == language)
            topics = self._resample(prior, language, chosen[part], before[part], step, rng)
            newborn = topics >= prior.topic_count
            distinct, ranks = np.unique(topics[newborn], return_inverse=True)
            topics[newborn] = column_count + ranks
            after[part], column_count = topics, column_count + len(distinct)
        # Newborn topics count down from -2 until `follow` learns their labels.
        window.labels[chosen] = np.concatenate([prior.labels, -2 - np.arange(column_count - prior.topic_count)])[after]
        moved = before != after
        changes = self._changes(prior, chosen[moved], before[moved], after[moved], column_count)
        return Report(self.source, self.shard, *changes, self.admitted, self.time)

    def follow(self, prior: Prior) -> None:
        labels = self.window.labels
        if (self.source, self.shard) in prior.first_labels:
            labels[labels < -1] = prior.first_labels[self.source, self.shard] - 2 - labels[labels < -1]
            self.window.ages[-self.admitted :] = prior.age
        if prior.renamed:
            old, new = np.array(sorted(prior.renamed.items())).T
            places = find(old, labels)
            labels[places >= 0] = new[places[places >= 0]]

    def assignments(self) -> Assignments:
        return Assignments(self.window.labels.copy(), self.window.confidence.copy())

    def release(self, count: int) -> None:
        self.window.release(count)

    def state(self) -> State:
        return self.window.state()

    def _choose(self, columns: np.ndarray, step: Step, rng: np.random.Generator) -> np.ndarray:
        first_new = len(self.window) - self.admitted
        new = first_new + np.flatnonzero(self.window.bags.lengths[first_new:])
        if step.index == 0:
            return new
        older = np.flatnonzero(columns[:first_new] >= 0)
        return np.concatenate([rng.permutation(older)[:REVISITED], new[columns[new] >= 0]])

    def _fading(self, prior: Prior, documents: np.ndarray) -> np.ndarray:
        return np.exp2(self.window.ages[documents] - prior.age).astype(np.float32)

    def _resample(
        self,
        prior: Prior,
        language: int,
        documents: np.ndarray,
        topics: np.ndarray,
        step: Step,
        rng: np.random.Generator,
    ) -> np.ndarray:
        bags, size = self.window.bags.take(documents), len(documents)
        strengths = self.window.strengths[documents] * self._fading(prior, documents)
        new = np.flatnonzero(topics < 0)
        uncounted = np.bincount(bags.indices, bags.weights * np.repeat(strengths * (topics < 0), bags.lengths))
        seeds = min(-(-len(new) // DOCUMENTS_PER_SEED), 1000)
        voice = prior.voice(self.source, language)
        view = View(prior, voice, bags, uncounted, self.recipe.smoothing, self.recipe.sharing, seeds + size // 4 + 50)
        topics = topics.copy()
        topics[new] = prior.topic_count + rng.permutation(len(new)) % max(seeds, 1)
        gibbs.add(view.table, bags, new, topics, strengths)
        confidence, nearness = np.zeros(size, np.float32), np.empty((size, 0), np.float32)
        birth_weight = BIRTH_SHARE * min(float(view.table.popularity.sum()), 2000)
        sweeps = FIRST_SWEEPS if step.index == 0 else LATER_SWEEPS
        for number in range(sweeps):
            is_last = step.index > 0 and step.index == prior.steps - 1 and number == sweeps - 1
            view.normalise()
            draw = gibbs.Draw(birth_weight, prior.topic_count, 0.0 if is_last else 1.0)
            order = rng.permutation(size)
            gibbs.sweep(view.table, bags, order, topics, strengths, confidence, nearness, draw, rng.random(size))
        self.window.confidence[documents] = confidence
        return topics

    def _changes(
        self, prior: Prior, documents: np.ndarray, before: np.ndarray, after: np.ndarray, column_count: int
    ) -> tuple[Counts, np.ndarray]:
        counted = before >= 0
        topics = np.concatenate([before[counted], after]).astype(np.int32)
        signs = np.repeat(np.float32([-1, 1]), [counted.sum(), len(after)])
        documents = np.concatenate([documents[counted], documents])
        bags, languages = self.window.bags.take(documents), self.window.languages[documents]
        weights = signs * self._fading(prior, documents)
        strengths = weights * self.window.strengths[documents]
        sizes = np.zeros((3, LANGUAGES, column_count))
        for kind, values in enumerate([weights, strengths, strengths * bags.sums(bags.weights)]):
            np.add.at(sizes[kind], (languages, topics), values.astype(float))
        by_token = [np.repeat(values, bags.lengths) for values in (topics, languages, strengths)]
        return Counts.tally(bags.words, bags.indices, by_token[0], by_token[1], by_token[2] * bags.weights), sizes
