"""The work of the coordinator actor: synchronise the samplers, and put the model's findings into words."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosscurrent.actors.batching import coder_of
from crosscurrent.actors.checkpoint import Contribution, Rollback, SavedState
from crosscurrent.actors.lexicon import Lexicon
from crosscurrent.actors.messages import Order, Parcel, Spellings
from crosscurrent.actors.pooling import POOL
from crosscurrent.config import Job
from crosscurrent.models.contract import Columns, Guidance, KeyWords, Report, Step, Update
from crosscurrent.models.group import SamplerKey, Synchroniser
from crosscurrent.store.checkpoints import StateSaver
from crosscurrent.store.parquet import Encoded, encode_frame, encode_rows, encode_table
from crosscurrent.store.schema import WORD_SEPARATOR

_LEXICON_SLACK = 1.1  # spellings of evicted words may pile up this far before they are cleared


class ModelStatus(NamedTuple):
    next_ids: tuple[int, int]
    live_topics: int


class CoordinatorActor:
    def __init__(self, job: Job, saved: SavedState, rollback: Rollback | None) -> None:
        self.job = job
        self.coordinator = job.build_model().coordinator(saved.coordinator)
        self.synchroniser = Synchroniser(self.coordinator, job.seed)
        self.lexicon = Lexicon(saved.lexicon)
        self.events: list[tuple[Any, ...]] = []  # rows since the last commit
        self.coder = coder_of(job, saved.coder)
        self.saver = StateSaver()
        if rollback:
            self._catch_up(rollback)

    def publish(self) -> Update:
        return self.coordinator.publish()

    def steer(self, guidance: Guidance) -> Update:
        for examples in guidance.examples:
            self.lexicon.learn(examples.source, examples.batch.tokens.words, examples.batch.tokens.spellings)
        self.coordinator.steer(guidance)
        return self.publish()

    def skip_to(self, next_ids: tuple[int, int]) -> None:
        self.coordinator.catch_up(next_ids, [])

    def learn(self, unpooled: Container[str], *deliveries: Spellings) -> None:
        for spellings in deliveries:
            for source, words, written in spellings:
                self.lexicon.learn(source if source in unpooled else POOL, words, written)

    def mark(self, orders: Sequence[Order], *parcels: Parcel) -> list[Order]:
        """Return the orders, with the seed that each of their accepted documents fits."""
        assert self.coder
        accepted = [(parcels[order.parcel][order.part], order.documents[order.sequence >= 0]) for order in orders]
        texts = [part.texts[index] for part, own in accepted for index in own.tolist()]
        languages = [language for part, own in accepted for language in part.rows["language"][own]]
        ends = np.cumsum([len(own) for _, own in accepted])
        markers = np.split(self.coder.markers(texts, languages, learn=True), ends[:-1])
        return [order._replace(markers=own) for order, own in zip(orders, markers, strict=True)]

    def synchronise(self, step: Step, *groups: Mapping[SamplerKey, Report]) -> tuple[Update, bool]:
        update, settled = self.synchroniser.synchronise(step, *groups)
        events, self.synchroniser.events = self.synchroniser.events, []
        self.events += [(step.round, e.kind, e.id, e.into, e.theme, self._phrase(e.words)) for e in events]
        if settled and self.lexicon.largest() > _LEXICON_SLACK * self.job.max_words:
            self.lexicon.keep_only(self.coordinator.vocabulary())
        return update, settled

    def contribute(self, whole: bool = True) -> tuple[Contribution, ModelStatus]:
        findings = self.coordinator.findings()
        noise = [KeyWords(0, source, *scored) for source, scored in findings.noise_words.items()]
        replaced = {
            "live_topics": encode_rows("live_topics", findings.topics),
            "topic_words": self._word_table("topic_words", findings.topic_words),
            "theme_words": self._word_table("theme_words", findings.theme_words),
            "noise_words": self._word_table("noise_words", noise),
        } | {name: self._own_table(columns) for name, columns in findings.tables.items()}
        appended = {"events": encode_rows("events", self.events)} if self.events else {}
        self.events = []
        coder = self.coder.state() if self.coder else None
        saved = SavedState(self.coordinator.state(), lexicon=self.lexicon.states(), coder=coder)
        topic_id, theme_id = self.coordinator.next_ids()
        summary = ModelStatus((int(topic_id), int(theme_id)), len(findings.topics))
        return Contribution(self.saver.save(saved.parts(), whole), appended, replaced), summary

    def _catch_up(self, rollback: Rollback) -> None:
        self.coordinator.catch_up(rollback.next_ids, rollback.events)
        known = {topic.id for topic in self.coordinator.findings().topics}
        # Topics born since that checkpoint cannot go on, but their documents must still resolve.
        lost = [entry for entry in rollback.live_topics if entry.topic not in known]
        self.events = [(rollback.round, "retired", entry.topic, None, entry.theme, entry.words) for entry in lost]

    def _phrase(self, words: Sequence[int]) -> str:
        if not len(words):
            return ""
        return WORD_SEPARATOR.join(filter(None, self.lexicon.spell(np.array(words, np.uint64))))

    def _word_table(self, table: str, lists: Iterable[KeyWords]) -> Encoded:
        by_source = defaultdict(list)
        for key_words in lists:
            by_source[key_words.source].append(key_words)
        frames = [self._spell_lists(source, own) for source, own in by_source.items() if source != POOL]
        if not frames:
            return encode_rows(table, [])
        frame = pd.concat(frames, ignore_index=True).dropna(subset="word")
        ranks = frame.groupby(["id", "source"], dropna=False).cumcount() + 1
        columns = {name: frame[name].to_numpy() for name in frame}
        return encode_table(table, columns | {"rank": ranks.to_numpy(), "topic": columns["id"], "theme": columns["id"]})

    def _spell_lists(self, source: str | None, lists: Sequence[KeyWords]) -> pd.DataFrame:
        words = np.concatenate([each.words for each in lists]).astype(np.uint64)
        return pd.DataFrame(
            {
                "id": np.repeat([each.id for each in lists], [len(each.words) for each in lists]),
                "source": pd.Series([source] * len(words), dtype=object),
                "word": pd.Series(self.lexicon.spell(words, source), dtype=object),
                "weight": np.concatenate([each.weights for each in lists]),
                "hash": words,
            }
        )

    def _own_table(self, columns: Columns) -> Encoded:
        spelled = {"word": pd.Series(self.lexicon.spell(columns["word"]), dtype=object)} if "word" in columns else {}
        return encode_frame(pd.DataFrame({**columns, **spelled}))
