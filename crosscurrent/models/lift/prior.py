"""What the sources share, and the reports that change it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.lift.bags import LANGUAGES
from crosscurrent.models.lift.counts import Counts, combine

PROVISIONAL = 1 << 48  # labels from here on are topics of the current round, which get ids only if they outlive it
DOCUMENTS, POPULARITY, MASS = range(3)  # the sizes of a topic: documents, documents without reposts, word weight


class Report(NamedTuple):
    """What one sampler changed in one step. Its newborn topics take the columns after the prior's."""

    source: str
    shard: int
    counts: Counts  # voices are languages here
    sizes: np.ndarray  # float64 [3, languages, columns]
    admitted: int  # new documents
    time: float  # their median time, or NaN


@dataclass(frozen=True)
class Prior:
    """A snapshot that is never changed. A voice is one source's documents in one language."""

    sources: tuple[str, ...] = ()
    counts: Counts = field(default_factory=Counts.empty)
    sizes: np.ndarray = field(default_factory=lambda: np.zeros((3, 0, 0)))  # [3, voices, columns]
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # each column's id, ascending
    themes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # each column's theme id, or -1
    age: float = 0.0  # half-lives since the start
    # What the last step means for the samplers.
    first_labels: Mapping[tuple[str, int], int] = field(default_factory=dict)  # of each one's newborn topics
    renamed: Mapping[int, int] = field(default_factory=dict)
    steps: int = 0  # in this round

    @property
    def topic_count(self) -> int:
        return len(self.labels)

    def voice(self, source: str, language: int) -> int:
        """An unseen source gets a voice that has no counts."""
        return LANGUAGES * (self.sources.index(source) if source in self.sources else len(self.sources)) + language

    def size(self, kind: int) -> np.ndarray:
        return self.sizes[kind].sum(axis=0)

    def languages(self) -> np.ndarray:
        """The language in which each topic has most documents."""
        by_language = [self.sizes[POPULARITY, language::LANGUAGES].sum(axis=0) for language in range(LANGUAGES)]
        return np.argmax(by_language, axis=0)

    def state(self) -> State:
        arrays = {name: getattr(self, name) for name in ("sizes", "labels", "themes")}
        counts = {f"counts_{name}": array for name, array in self.counts._asdict().items()}
        return arrays | counts | {"sources": np.array(self.sources, str), "age": np.array(self.age)}

    @classmethod
    def restore(cls, state: State) -> "Prior":
        counts = Counts(*(np.array(state[f"counts_{name}"]) for name in Counts._fields)).frozen()
        arrays = {name: np.array(state[name]) for name in ("sizes", "labels", "themes")}
        return cls(tuple(state["sources"].tolist()), counts, age=state["age"].item(), **arrays)


def relabel(prior: Prior, labels: np.ndarray) -> Prior:
    """Give each topic a new label. Topics with the same label become one, and those labelled -1 are dropped."""
    if np.array_equal(labels, prior.labels):
        return prior
    kept = np.flatnonzero(labels >= 0)
    new_labels, targets = np.unique(labels[kept], return_inverse=True)
    columns = np.full(len(labels), -1)
    columns[kept] = targets
    sizes = np.zeros((*prior.sizes.shape[:2], len(new_labels)))
    np.add.at(sizes, (slice(None), slice(None), targets), prior.sizes[:, :, kept])
    themes = np.full(len(new_labels), -1)
    same = kept[labels[kept] == prior.labels[kept]]
    themes[columns[same]] = prior.themes[same]
    changed = kept[labels[kept] != prior.labels[kept]]
    latest = dict(zip(prior.labels[changed].tolist(), labels[changed].tolist(), strict=True))
    renamed = latest | {old: latest.get(new, new) for old, new in prior.renamed.items()}
    counts = combine([prior.counts.moved(columns)])
    return replace(prior, counts=counts, sizes=sizes, labels=new_labels, themes=themes, renamed=renamed)
