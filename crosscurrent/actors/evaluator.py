"""The work of an evaluator actor: measure the last commit, add the figures to the run, and renew the names."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from crosscurrent import naming
from crosscurrent.actors.messages import RoundResult
from crosscurrent.actors.pooling import unpooled
from crosscurrent.config import NamingSettings
from crosscurrent.evaluation import agreement
from crosscurrent.evaluation.coherence import mean_jaccard, mean_npmi
from crosscurrent.models.contract import HeldOut
from crosscurrent.store import lookups
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.tokens import Tokens

_KEY_WORDS = 10
_LABELLED_DOCUMENTS = 200_000  # the latest
_REFERENCE_DOCUMENTS = 20_000  # of the window, for coherence
_AGREEMENT = (agreement.nmi, agreement.purity, agreement.rand_index, agreement.pairwise_f)

Figure = tuple[str | None, str, float | None]  # source (None for all), metric, value


@dataclass
class Activity:
    """What only the driver sees, since the last evaluation."""

    started: float = field(default_factory=time.time)
    documents: Counter[str] = field(default_factory=Counter)
    held_out: dict[str, HeldOut] = field(default_factory=dict)

    def add(self, result: RoundResult) -> None:
        self.documents.update(result.documents)
        for (source, _), held_out in result.held_out.items():
            self._score(source, held_out)

    def absorb(self, later: "Activity") -> None:
        self.documents += later.documents
        for source, held_out in later.held_out.items():
            self._score(source, held_out)

    def _score(self, source: str, more: HeldOut) -> None:
        self.held_out[source] = _total([self.held_out.get(source, HeldOut()), more])


def _total(scores: list[HeldOut]) -> HeldOut:
    return HeldOut(sum(score.log_likelihood for score in scores), sum(score.tokens for score in scores))


def evaluate(output: str, activity: Activity) -> None:
    now, snapshot = time.time(), Snapshot(Store(output))
    figures = [*_flow(snapshot, activity, now)]
    if activity.documents:
        figures += [*_topic_quality(snapshot), *_label_agreement(snapshot)]
    rows = [(now, snapshot.manifest.progress.rounds, *figure) for figure in figures if figure[2] is not None]
    snapshot.store.append({"metrics": encode_rows("metrics", rows)})
    if activity.documents:
        settings = snapshot.manifest.settings.get("naming")
        naming.refresh(snapshot, settings and NamingSettings(**settings))


def _flow(snapshot: Snapshot, activity: Activity, now: float) -> Iterator[Figure]:
    progress = snapshot.manifest.progress
    seconds = max(now - activity.started, 1e-3)
    yield None, "throughput", activity.documents.total() / seconds
    yield None, "perplexity", _perplexity(_total(list(activity.held_out.values())))
    for source in sorted(unpooled(progress.documents)):
        yield source, "throughput", activity.documents[source] / seconds
        yield source, "perplexity", _perplexity(activity.held_out.get(source, HeldOut()))
    lags = {name: status.lag for name, status in progress.inputs.items() if status.lag is not None}
    yield from ((name, "lag", lag) for name, lag in lags.items())
    yield None, "lag", sum(lags.values()) if lags else None


def _perplexity(held_out: HeldOut) -> float | None:
    return math.exp(-held_out.log_likelihood / held_out.tokens) if held_out.tokens else None


def _topic_quality(snapshot: Snapshot) -> Iterator[Figure]:
    key_words = lookups.key_word_hashes(snapshot, _KEY_WORDS)
    window = lookups.sample_of_windows(snapshot, _REFERENCE_DOCUMENTS)
    wanted = np.concatenate([np.empty(0, np.uint64), *chain.from_iterable(key_words.values())])
    everything = _tokens([tokens for _, tokens in window], wanted)
    sources = np.array([source for source, _ in window], object)
    for source, lists in key_words.items():
        reference = everything if source is None else everything.take(np.flatnonzero(sources == source))
        yield source, "topics", len(lists)
        yield source, "npmi", mean_npmi(lists, reference)
        yield source, "keyword_overlap", mean_jaccard(lists)
    yield None, "themes", len({entry.theme for entry in lookups.live_entries(snapshot)})


def _tokens(documents: list[bytes], key_words: np.ndarray) -> Tokens:
    """Return the documents, cut down to the words that coherence asks about."""
    hashes = np.frombuffer(b"".join(documents), "<u8")
    words = np.unique(key_words)
    indices = pd.Index(words).get_indexer(hashes)
    kept = np.flatnonzero(indices >= 0)
    offsets = np.searchsorted(kept, np.cumsum([0, *(len(document) // 8 for document in documents)]))
    return Tokens(offsets, indices[kept].astype(np.int32), words, [""] * len(words))


def _label_agreement(snapshot: Snapshot) -> Iterator[Figure]:
    cells = lookups.label_counts(snapshot, _LABELLED_DOCUMENTS)
    if cells.empty:
        return
    large = cells[cells["source"].isin(unpooled(snapshot.manifest.progress.documents))]
    for source, own in [(None, cells), *large.groupby("source")]:
        for level in ("topic", "theme"):
            table = agreement.contingency(own["label"], own[level], own["documents"])
            yield from ((source, f"{level}_{measure.__name__}", measure(table)) for measure in _AGREEMENT)
