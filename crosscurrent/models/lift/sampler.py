"""One shard of one source: finds topics among its new documents, resamples its window, and reports the changes."""

from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise, starmap

import numpy as np

from crosscurrent.cores import usable_cores
from crosscurrent.models.contract import Assignments, Batch, HeldOut, State, Step
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.chain import GibbsChain
from crosscurrent.models.lift.counts import WordCounts, find
from crosscurrent.models.lift.embeddings import add_up, vectors_of
from crosscurrent.models.lift.gibbs import DocumentState
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.inference import confidence, held_out
from crosscurrent.models.lift.languages import detected_languages
from crosscurrent.models.lift.outliers import find_outliers
from crosscurrent.models.lift.prior import (
    ALL_TIME,
    DOCUMENTS,
    EVIDENCE,
    MASS,
    POPULARITY,
    RECENT,
    SIZES,
    LiftPrior,
    LiftReport,
)
from crosscurrent.models.lift.scoring import UNASSIGNED
from crosscurrent.models.lift.steering import contradicted, steering_odds
from crosscurrent.models.lift.view import Subcorpus
from crosscurrent.models.lift.window import DocumentWindow

FIRST_NEWBORN = -2  # newborn topics count down from here until `follow` learns their labels


class LiftSampler:
    def __init__(self, params: Hyperparameters, source: str, shard: int, state: State | None = None) -> None:
        self.params, self.source, self.shard = params, source, shard
        self.window = DocumentWindow(state)
        self.first_new, self.times, self.reinitialises = len(self.window), np.empty(0), False
        self.only_places = False
        self.since_initialised = 0 if state is None else state["unopened"].item()
        # The guidance that the window was last placed under, and whether this round brings it up to date.
        self.digest, self.relearns = int((state or {}).get("digest", 0)), False

    def admit(self, batch: Batch, prior: LiftPrior) -> HeldOut:
        bags = Bags.counted(batch.tokens)
        self.first_new, self.times = len(self.window), np.empty(0) if batch.times is None else batch.times
        languages = detected_languages(batch.tokens, bags)
        self.window.append(bags.damped(self.params.seed_words), vectors_of(batch), languages, prior)
        self.since_initialised = (
            self.since_initialised + bags.size if bags.size < hp.SMALL_ROUND_DOCUMENTS and self.first_new else 0
        )
        self.reinitialises = 3 * self.since_initialised >= min(hp.REINITIALISED_DOCUMENTS, len(self.window))
        self.since_initialised *= not self.reinitialises
        self.relearns, self.digest = self.first_new > 0 and self.digest != prior.steering.digest, prior.steering.digest
        self.reinitialises |= self.relearns
        self.only_places = (
            self.since_initialised > 0
            and not self.relearns
            and prior.size(DOCUMENTS).sum() >= hp.PLACING_FROM_DOCUMENTS
        )
        return held_out(self.params, prior, self.source, bags, self.window.languages[self.first_new :])

    def sample(self, prior: LiftPrior, step: Step, rng: np.random.Generator) -> LiftReport:
        window = self.window
        columns = find(prior.labels, window.labels)
        groups = self._partitions(prior, self._choose(prior, columns, step, rng), step)
        chosen = np.concatenate([np.empty(0, np.int64), *groups])
        before, after, old_evidence = columns[chosen], columns[chosen], window.evidence[chosen]
        window.ages[chosen[before == UNASSIGNED]] = prior.age
        column_count = prior.topic_count
        parts = starmap(slice, pairwise(accumulate(map(len, groups), initial=0)))
        for part, members in zip(parts, self._run_chains(prior, groups, columns, step, rng), strict=True):
            window.certainty[chosen[part]], window.evidence[chosen[part]] = members.certainty, members.evidence
            if self.reinitialises and step.index == 1:
                _keep_ids(prior, before[part], members.topics)
            is_newborn = members.topics >= prior.topic_count
            newborn, ranks = np.unique(members.topics[is_newborn], return_inverse=True)
            members.topics[is_newborn] = column_count + ranks
            after[part], column_count = members.topics, column_count + len(newborn)
        newborn_labels = FIRST_NEWBORN - np.arange(column_count - prior.topic_count)
        window.labels[chosen] = np.concatenate([prior.labels, newborn_labels])[after]
        report = self._report(prior, chosen, before, after, old_evidence, column_count)
        self.times = np.empty(0)
        return report

    def follow(self, prior: LiftPrior) -> None:
        labels = self.window.labels
        if (first_label := prior.first_labels.get((self.source, self.shard))) is not None:
            labels[labels <= FIRST_NEWBORN] = first_label + FIRST_NEWBORN - labels[labels <= FIRST_NEWBORN]
            self.window.ages[self.first_new :] = prior.age
        if prior.renamed:
            old, new = np.array(sorted(prior.renamed.items())).T
            places = find(old, labels)
            labels[places >= 0] = new[places[places >= 0]]
        self.window.ages[find(prior.labels, labels) < 0] = -np.inf

    def assignments(self) -> Assignments:
        return Assignments(self.window.labels.copy(), confidence(self.window.certainty, self.window.evidence))

    def release(self, count: int) -> None:
        self.window.release(count)

    def state(self) -> State:
        return self.window.state() | {"unopened": np.array(self.since_initialised), "digest": np.array(self.digest)}

    def _choose(self, prior: LiftPrior, columns: np.ndarray, step: Step, rng: np.random.Generator) -> np.ndarray:
        """Choose the documents to sample. The first step takes only new ones, since the old are faded after it.

        New themes bring the whole window back, since it was placed when less was known. So do new examples.
        But older documents stay in a topic that a person has named or hidden, unless examples say otherwise.
        """
        new = self.first_new + np.flatnonzero(self.window.bags.lengths[self.first_new :])
        if step.index == 0:
            return np.setdiff1d(new, self._outliers(prior, new))
        is_open = (columns >= 0) & (self.window.ages > prior.age - 1)
        if self.relearns and step.index == 1:
            return self._contradicted(prior, columns, is_open)
        is_open[: self.first_new] &= ~np.append(prior.is_held & ~prior.is_defined, False)[columns[: self.first_new]]
        older = np.flatnonzero(is_open[: self.first_new])
        if self.reinitialises and not self.relearns:
            return np.concatenate([older[-hp.REINITIALISED_DOCUMENTS :], new[is_open[new]]])
        if prior.rebuilding or self.relearns:
            return np.flatnonzero(is_open)
        return np.concatenate(
            [
                rng.permutation(older[: -hp.REVISITED_DOCUMENTS])[: hp.REVISITED_DOCUMENTS],
                older[-hp.REVISITED_DOCUMENTS :],
                new[is_open[new]],
            ]
        )

    def _partitions(self, prior: LiftPrior, chosen: np.ndarray, step: Step) -> list[np.ndarray]:
        """Return the documents of each chain: one for a language, or several if it has very many words.

        A chain has a fixed cost, so a minor one sits out the steps between the first and the last, and the last too
        if there is nothing new for it.
        """
        languages, lengths, groups = self.window.languages[chosen], self.window.bags.lengths, []
        minor = min(hp.MINOR_CHAIN_DOCUMENTS, hp.MINOR_CHAIN_SHARE * prior.size(DOCUMENTS).sum())
        may_rest = step.index > 0 and not self.relearns and not (self.reinitialises and step.index == 1)
        for language in np.unique(languages).tolist():
            own = chosen[languages == language]
            is_due = step.index == prior.steps - 1 and (prior.rebuilding or own.max() >= self.first_new)
            if may_rest and len(own) < minor and not is_due:
                continue
            count = (
                hp.PARTITIONS
                if lengths[own].sum() >= hp.PARTITIONED_WORDS and len(own) >= hp.PARTITIONED_DOCUMENTS
                else 1
            )
            groups += [own[first::count] for first in range(count)]
        return groups

    def _run_chains(
        self, prior: LiftPrior, groups: list[np.ndarray], columns: np.ndarray, step: Step, rng: np.random.Generator
    ) -> list[DocumentState]:
        """Run a chain for each group. None sees another's changes, so the large ones can run side by side."""

        def run(documents: np.ndarray, own_rng: np.random.Generator) -> DocumentState:
            return self._run_chain(prior, documents, columns[documents], step, own_rng)

        large = sum(len(documents) >= hp.PARTITIONED_DOCUMENTS // hp.PARTITIONS for documents in groups)
        rngs = [rng, *rng.spawn(len(groups) - 1)] if groups else []
        if (threads := min(large, usable_cores())) <= 1:
            return list(map(run, groups, rngs))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(run, groups, rngs))

    def _contradicted(self, prior: LiftPrior, columns: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        window = self.window
        steered = steering_odds(self.params, prior, window.bags, window.languages)
        is_homeless = np.isin(window.labels, prior.steering.withdrawn)
        return np.flatnonzero(is_homeless | (is_open & contradicted(steered, columns, window.drawn)))

    def _outliers(self, prior: LiftPrior, new: np.ndarray) -> np.ndarray:
        """Find the new outliers. With vectors, a document in a rare language is placed by those, and is none."""
        window = self.window
        if not self.params.own.outliers:
            return new[:0]
        return find_outliers(
            prior, window, new[window.languages[new] == window.detected_languages[new]] if window.vectors.size else new
        )

    def _fading(self, prior: LiftPrior, documents: np.ndarray) -> np.ndarray:
        return np.exp2(self.window.ages[documents] - prior.age)

    def _run_chain(
        self, prior: LiftPrior, documents: np.ndarray, topics: np.ndarray, step: Step, rng: np.random.Generator
    ) -> DocumentState:
        """Sample some documents, which are all in one language."""
        language = str(self.window.languages[documents[0]])
        bags = self.window.bags.take(documents)
        strengths = (self.window.strengths[documents] * self._fading(prior, documents)).astype(np.float32)
        is_new = topics == UNASSIGNED
        uncounted = bags.totals(strengths * is_new) if is_new.any() else np.zeros(len(bags.words))
        subcorpus = Subcorpus(self.params, prior, (self.source, language), bags, uncounted)
        members = DocumentState(
            topics.copy(), strengths, self.window.certainty[documents], self.window.evidence[documents]
        )
        chain = GibbsChain(subcorpus, bags, self.window.vectors[documents], members)
        if step.index == 0 and self.only_places:
            members = chain.place(rng)
        elif step.index == 0 or (self.reinitialises and step.index == 1):
            members = chain.initialise(rng)
        elif step.index == 1 and prior.rebuilding and self.first_new:
            members = chain.split(rng)
        else:
            is_last = step.index == prior.steps - 1
            members = chain.resample(rng, is_last or step.index % hp.FULL_SWEEP_STEPS == 0, is_last)
        self.window.drawn[documents] = chain.steered.of(members.topics) > 0
        return members

    def _report(
        self,
        prior: LiftPrior,
        chosen: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
        old_evidence: np.ndarray,
        column_count: int,
    ) -> LiftReport:
        """Report the changes: each document leaves its old topic, if it had one, and enters its new one."""
        window, counted = self.window, before != UNASSIGNED
        documents = np.concatenate([chosen[counted], chosen])
        topics = np.concatenate([before[counted], after])
        codes, languages = np.unique(window.languages[documents], return_inverse=True)
        signs = np.repeat([-1, 1], [counted.sum(), len(chosen)])
        weights = signs * self._fading(prior, documents)
        strengths = weights * window.strengths[documents]
        moved = np.flatnonzero(np.concatenate([(before != after)[counted], before != after]))
        bags = window.bags.take(documents[moved])

        amounts = np.zeros((SIZES, len(documents)))
        amounts[DOCUMENTS], amounts[POPULARITY], amounts[ALL_TIME] = weights, strengths, signs
        amounts[MASS, moved] = strengths[moved] * bags.sums(bags.weights)
        amounts[EVIDENCE] = strengths * np.concatenate([old_evidence[counted], window.evidence[chosen]])
        amounts[RECENT] = strengths * (documents >= self.first_new)
        cells = languages * column_count + topics
        sizes = np.array([np.bincount(cells, amount, len(codes) * column_count) for amount in amounts], float)

        vectors = window.vectors[documents[moved]] * strengths[moved, None].astype(np.float32)
        return LiftReport(
            self.source,
            self.shard,
            tuple(codes.tolist()),
            WordCounts.tally(bags, topics[moved], languages[moved].astype(np.int32), strengths[moved]),
            sizes.reshape(SIZES, len(codes), column_count),
            add_up(vectors, topics[moved], column_count),
            add_up(vectors, languages[moved], len(codes)),
            len(window) - self.first_new,
            1 if self.only_places else hp.USUAL_STEPS + (hp.RELEARNING_STEPS if self.relearns else self.reinitialises),
            self.times,
        )


def _keep_ids(prior: LiftPrior, before: np.ndarray, after: np.ndarray) -> None:
    """Let the newborn that took most of a topic's documents go on as that topic, if reinitialising emptied it."""
    had_topic = ~np.append(prior.is_defined, True)[before]
    documents, reinitialised = prior.size(DOCUMENTS), np.bincount(before[had_topic], minlength=prior.topic_count)
    moves, counts = np.unique(np.stack([before, after], axis=1)[had_topic], axis=0, return_counts=True)
    for move in np.argsort(-counts, kind="stable"):
        old, new = moves[move]
        is_emptied = documents[old] < reinitialised[old] + 0.5 and old not in after
        if new >= prior.topic_count and is_emptied and 2 * counts[move] > reinitialised[old]:
            after[after == new] = old
