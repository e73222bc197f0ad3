"""Keeps a sample of the latest documents' passages, and learns the subjects, the code frame and tone from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import mode
from typing import NamedTuple

import numpy as np
from scipy import sparse
from xxhash import xxh3_64, xxh3_64_hexdigest

from crosscurrent.models.contract import Event, Findings, Guidance, State, Step, Synchronised, Topic
from crosscurrent.models.frame import fit_frame
from crosscurrent.models.mentions.passages import Passages, cue_of, decode_json, encode_json
from crosscurrent.models.mentions.prior import MentionPrior
from crosscurrent.models.mentions.subjects import Subjects
from crosscurrent.models.mentions.terms import Terms
from crosscurrent.models.mentions.tone import learn_tone, scaled
from crosscurrent.models.mentions.wording import key_words
from crosscurrent.models.settings import SeedTopic

_SAMPLE_DOCUMENTS, _SAMPLE_PASSAGES = 20_000, 100_000
_NEW_SHARE = 0.1  # of the sample: once so much is new, everything is learned again
_SETTLED_DOCUMENTS = 2_000  # subjects that were learned from so many keep their words
_ESTABLISHED_DOCUMENTS = 5
_RETIRED_WORDS = 10

ReadSeed = Callable[[Sequence[str], str], Passages]  # from some texts, and the usual language


class Parameters(NamedTuple):
    subjects: int
    seeds: Sequence[SeedTopic]
    seed_phrases: Sequence[list[np.ndarray]]  # each seed's words, as hashes
    read_seed: ReadSeed


class Arrivals(NamedTuple):
    source: str
    passages: Passages


class MentionCoordinator:
    def __init__(self, parameters: Parameters, state: State | None = None) -> None:
        self.parameters, self.guidance = parameters, Guidance()
        self.sample, self.sources = Passages.empty(), np.empty(0, str)  # the source of each of its documents
        self.prior, self.subjects = MentionPrior(), Subjects()
        self.seed_ids: dict[str, int] = {}
        self.learned_from, self.unlearned = 0, 0  # documents
        self.seeds_digest, self.examples_digest = "", _digest(Guidance())  # as they were last learned from
        if state:
            self._restore(state)

    def synchronise(self, reports: Sequence[Arrivals], step: Step, rng: np.random.Generator) -> Synchronised:
        self._add(reports, rng)
        seeds_digest = xxh3_64_hexdigest(repr(self.parameters.seeds).encode())
        if self.unlearned < _NEW_SHARE * self.sample.document_count and seeds_digest == self.seeds_digest:
            return Synchronised(None, [], True)
        self.seeds_digest = seeds_digest
        events = self._learn()
        return Synchronised(self.prior, events, True)

    def steer(self, guidance: Guidance) -> None:
        self.guidance = guidance
        if (digest := _digest(guidance)) != self.examples_digest:
            self.examples_digest, self.prior = digest, self._with_frame(self.prior)

    def publish(self) -> MentionPrior:
        return self.prior

    def findings(self) -> Findings:
        ids, mentions = self.prior.mentioned(self.sample)
        sizes = dict(zip(ids.tolist(), (self.sample.by_document() @ mentions).sign().sum(axis=0).tolist(), strict=True))
        seeds = {topic: name for name, topic in self.seed_ids.items()}
        topics = [
            Topic(
                id_,
                id_,
                sizes.get(id_, 0.0),
                id_ in seeds or sizes.get(id_, 0) >= _ESTABLISHED_DOCUMENTS,
                seeds.get(id_),
            )
            for id_ in sorted({*self.subjects.cores, *self.prior.code_topics})
        ]
        words = key_words(self.sample, self.sources, self.prior)
        return Findings(topics, words, words)  # each subject is its own theme

    def vocabulary(self) -> np.ndarray:
        return np.unique(np.array([word.stem for word in self.sample.vocabulary], np.uint64))

    def next_ids(self) -> tuple[int, int]:
        return self.subjects.next_id, self.subjects.next_id

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        self.subjects.next_id = max(self.subjects.next_id, *next_ids)
        merged = {event.id for event in events if event.kind == "merged"}
        self.subjects.cores = {topic: core for topic, core in self.subjects.cores.items() if topic not in merged}
        self.subjects.retired = {name: topic for name, topic in self.subjects.retired.items() if topic not in merged}
        topic_of = {name: topic for name, topic in self.prior.topic_of.items() if topic not in merged}
        self.prior = replace(self.prior, topic_of=topic_of)

    def state(self) -> State:
        subjects = [self.subjects.next_id, list(self.subjects.cores.items()), self.subjects.retired]
        progress = [self.learned_from, self.unlearned, self.seeds_digest, self.examples_digest]
        own = {"plain": encode_json([subjects, self.seed_ids, progress]), "sources": self.sources}
        return own | self.sample.state() | self.prior.state()

    def _restore(self, state: State) -> None:
        (next_id, cores, retired), self.seed_ids, progress = decode_json(state["plain"])
        self.learned_from, self.unlearned, self.seeds_digest, self.examples_digest = progress
        self.subjects, self.sources = Subjects(next_id, dict(cores), retired), state["sources"]
        self.sample, self.prior = Passages.from_state(state), MentionPrior.from_state(state)

    def _add(self, reports: Sequence[Arrivals], rng: np.random.Generator) -> None:
        """Add a round's documents, and drop the oldest. Of a round that is too large, keep a random part."""
        sample = Passages.concatenate([self.sample, *(report.passages for report in reports)])
        sources = np.concatenate([self.sources, *(np.full(own.document_count, source) for source, own in reports)])
        old, new = self.sample.document_count, sample.document_count - self.sample.document_count
        wanted = np.append(old + rng.permutation(new), np.arange(old)[::-1])[:_SAMPLE_DOCUMENTS]
        lengths = np.bincount(sample.documents, minlength=sample.document_count)[wanted]
        kept = np.sort(wanted[lengths.cumsum() <= _SAMPLE_PASSAGES])
        self.sample, self.sources = sample.take(kept), sources[kept]
        self.unlearned += new

    def _learn(self) -> list[Event]:
        events: list[Event] = []
        before = self.prior
        self._number_seeds(events)
        framed = self._with_frame(before)
        coded_rows, coded_topics = framed.coded(self.sample)
        owned = self._terms_of_seeds()
        # What a code has taken is not mined again.
        is_free = self.sample.words @ np.array([word.term in owned for word in self.sample.vocabulary], np.float32) == 0
        is_free[coded_rows[~np.isin(coded_topics, list(self.subjects.cores))]] = False
        terms = Terms.of(self.sample, np.flatnonzero(is_free))
        protected = self.guidance.protected | {examples.topic for examples in self.guidance.examples}
        is_settled = self.learned_from >= _SETTLED_DOCUMENTS
        topic_of = self.subjects.regroup(terms, self.parameters.subjects, is_settled, protected, events)
        ratings = self.sample.ratings.copy()
        for source in np.unique(self.sources):
            ratings[self.sources == source] = scaled(ratings[self.sources == source])
        self.prior = replace(framed, topic_of=topic_of | owned, tone=learn_tone(self.sample, ratings))
        self.learned_from, self.unlearned = max(self.learned_from, self.sample.document_count), 0
        return self._with_last_words(events, before)

    def _number_seeds(self, events: list[Event]) -> None:
        known = self.seed_ids
        names = dict.fromkeys(seed.name for seed in self.parameters.seeds)
        self.seed_ids = {name: known[name] if name in known else self.subjects.new_id(events) for name in names}
        events += [Event("retired", topic, theme=topic) for name, topic in known.items() if name not in names]

    def _terms_of_seeds(self) -> dict[str, int]:
        """Return the topic of each term that is a seed's whole name, so that "Cost" also gets "cheap"."""
        names = {topic: self._read_seed([name]) for name, topic in self.seed_ids.items()}
        return {name.vocabulary[0].term: topic for topic, name in names.items() if name.cues.nnz == name.words.nnz == 1}

    def _read_seed(self, texts: Sequence[str]) -> Passages:
        return self.parameters.read_seed(texts, mode([word.language for word in self.sample.vocabulary] or ["en"]))

    def _with_frame(self, prior: MentionPrior) -> MentionPrior:
        """Return the prior with a code for each seed, and for each topic that people have moved documents to."""
        texts: dict[int, list[sparse.csr_array]] = defaultdict(list)
        phrases: dict[int, list[list[int]]] = defaultdict(list)
        against: dict[int, list[sparse.csr_array]] = defaultdict(list)
        for seed, hashes in zip(self.parameters.seeds, self.parameters.seed_phrases, strict=True):
            if (topic := self.seed_ids.get(seed.name)) is not None:
                texts[topic].append(self._read_seed(seed.texts).document_pieces())
                phrases[topic] += [list(map(cue_of, phrase.tolist())) for phrase in hashes]
        for topic, _, batch, belong in self.guidance.examples:
            if batch.passages is not None and topic not in self.guidance.withdrawn:
                (texts if belong else against)[topic].append(batch.passages.document_pieces())
        codes = [sparse.vstack(own, "csr") for own in texts.values()]
        frame = fit_frame(self.sample.pieces, codes, [sparse.vstack(own, "csr") for own in against.values()])
        return replace(prior, frame=frame, code_topics=list(texts), code_phrases=[phrases[topic] for topic in texts])

    def _with_last_words(self, events: list[Event], before: MentionPrior) -> list[Event]:
        if not any(event.kind == "retired" for event in events):
            return events
        lists = key_words(self.sample, self.sources[:0], before)
        words = {each.id: tuple(each.words[:_RETIRED_WORDS].tolist()) for each in lists}
        return [event._replace(words=words.get(event.id, ())) if event.kind == "retired" else event for event in events]


def _digest(guidance: Guidance) -> str:
    digest = xxh3_64()
    for topic, _, batch, belong in guidance.examples:
        if batch.passages is not None and topic not in guidance.withdrawn:
            digest.update(repr((topic, belong, batch.passages.pieces.indices.tolist())).encode())
    return digest.hexdigest()
