"""What the sources share, and the reports that change it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.counts import WordCounts
from crosscurrent.models.lift.languages import FORMAT_1_LANGUAGES
from crosscurrent.models.lift.lessons import Steering

PROVISIONAL = 1 << 48  # labels from here on are not ids: a topic gets one only if it outlives its first round

# A topic's sizes in each subcorpus. All but the last fade.
DOCUMENTS = 0
POPULARITY = 1  # documents, with reposts discounted, as they are in all that follows
MASS = 2  # the weight of their words
EVIDENCE = 3  # the sum of their log lifts
RECENT = 4  # popularity that fades fast
ALL_TIME = 5  # documents
SIZES = 6

_ARRAYS = (
    "sizes",
    "labels",
    "themes",
    "groups",
    "seeds",
    "noise_words",
    "noise_subcorpora",
    "vectors",
    "subcorpus_vectors",
    "borrowing",
    "assessed_masses",
)
# Checkpoints keep the names that format 1 gave to these.
_STORED_AS = {
    "counts_subcorpora": "counts_voices",
    "noise_subcorpora": "noise_voices",
    "subcorpus_vectors": "voice_vectors",
}


class LiftReport(NamedTuple):
    """What one sampler changed in one step. Its newborn topics take the columns after the prior's."""

    source: str
    shard: int
    languages: tuple[str, ...]
    counts: WordCounts  # its subcorpora are places in `languages`
    sizes: np.ndarray  # [SIZES, languages, columns]
    vectors: np.ndarray  # [columns, dimension]
    subcorpus_vectors: np.ndarray  # [languages, dimension]
    admitted: int  # new documents in this round
    steps: int  # that it needs in this round
    times: np.ndarray  # of the new documents, in the first step

    @property
    def subcorpora(self) -> list[tuple[str, str]]:
        return [(self.source, language) for language in self.languages]


@dataclass(frozen=True)
class LiftPrior:
    """The shared prior λ, as a snapshot that is never changed.

    A subcorpus is one source's documents in one language. Its λ for a topic and a word is the smoothing, plus
    `sharing` times the other subcorpora's entries in `counts`. The coordinator holds this; samplers only read it.
    """

    subcorpora: tuple[tuple[str, str], ...] = ()  # source, language
    counts: WordCounts = field(default_factory=WordCounts.empty)
    sizes: np.ndarray = field(default_factory=lambda: np.zeros((SIZES, 0, 0)))  # [SIZES, subcorpora, columns]
    age: float = 0.0  # half-lives since the start

    # By column, with -1 for none.
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # ascending
    themes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # theme ids at the last round's end
    groups: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # the themes now, numbered from 0
    seeds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # places among the user's seed topics

    noise_words: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    noise_subcorpora: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # whose each of them is

    # By subcorpus: the share of its word rates that it takes from the others, and its mass when that was decided.
    borrowing: np.ndarray = field(default_factory=lambda: np.empty(0))
    assessed_masses: np.ndarray = field(default_factory=lambda: np.empty(0))

    # Sums of the documents' vectors, by column and by subcorpus. With no embeddings their dimension is 0.
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    subcorpus_vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))

    steering: Steering = field(default_factory=Steering)

    # What the last step means for the samplers.
    first_labels: Mapping[tuple[str, int], int] = field(default_factory=dict)  # of each one's newborn topics
    renamed: Mapping[int, int] = field(default_factory=dict)
    steps: int = 0  # in this round
    rebuilding: bool = False  # whether this round rebuilds the themes

    @property
    def topic_count(self) -> int:
        return len(self.labels)

    @property
    def group_count(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    @property
    def dimension(self) -> int:
        return self.vectors.shape[1]

    @cached_property
    def sources(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct sources, and each subcorpus's place among them."""
        return np.unique(np.array([source for source, _ in self.subcorpora], object), return_inverse=True)

    @cached_property
    def languages(self) -> np.ndarray:
        """The language of each subcorpus."""
        return np.array([language for _, language in self.subcorpora], str)

    @cached_property
    def peers(self) -> np.ndarray:
        """Whether two different subcorpora are in one language."""
        codes = np.unique(self.languages, return_inverse=True)[1]
        return (codes[:, None] == codes) & ~np.eye(len(codes), dtype=bool)

    @cached_property
    def theme_counts(self) -> WordCounts:
        """The counts, with a column for each theme."""
        return self.counts.moved(self.groups % self.group_count).frozen()

    @cached_property
    def theme_sizes(self) -> np.ndarray:
        return self.sizes @ (self.groups[:, None] == np.arange(self.group_count))

    @property
    def masses(self) -> np.ndarray:
        """The weight of each subcorpus's words."""
        return self.sizes[MASS].sum(axis=1)

    @cached_property
    def is_held(self) -> np.ndarray:
        """Whether each topic was seeded, named, hidden or taught, so that it never splits, merges or retires."""
        return (self.seeds >= 0) | np.isin(self.labels, self.steering.protected)

    @property
    def is_defined(self) -> np.ndarray:
        """Whether each topic is what a person's seed words or examples say, not what its documents make it."""
        return (self.seeds >= 0) | np.isin(self.labels, self.steering.made)

    def known_languages(self) -> list[str]:
        return np.unique(self.languages[self.masses > 0]).tolist()

    def size(self, kind: int) -> np.ndarray:
        return self.sizes[kind].sum(axis=0)

    def topic_languages(self) -> np.ndarray:
        """Return the language in which each topic has most documents."""
        distinct = np.unique(self.languages)
        if not len(distinct):
            return np.full(self.topic_count, "")
        return distinct[((distinct[:, None] == self.languages) @ self.sizes[POPULARITY]).argmax(axis=0)]

    def state(self) -> State:
        counts = {f"counts_{name}": array for name, array in self.counts._asdict().items()}
        # Unlike positions, these stay the same when another word or topic comes or goes, which keeps a patch small.
        counts["counts_lengths"] = np.diff(counts.pop("counts_starts"))
        counts["counts_labels"] = self.labels[counts.pop("counts_topics")]
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        stored = {_STORED_AS.get(name, name): array for name, array in (counts | arrays).items()}
        return stored | {"subcorpora": np.array(self.subcorpora, str).reshape(-1, 2), "age": np.array(self.age)}

    @classmethod
    def restore(cls, state: State) -> "LiftPrior":
        if "subcorpora" not in state:
            keys = np.array(list(product(state["sources"].tolist(), FORMAT_1_LANGUAGES)), str)
            state = state | {"subcorpora": keys} | dict.fromkeys(["borrowing", "assessed_masses"], np.zeros(len(keys)))
            state["sizes"] = np.concatenate([state["sizes"], state["sizes"][[DOCUMENTS]]])
        state = state | {name: state[stored] for name, stored in _STORED_AS.items()}
        if "counts_lengths" in state:  # since format 3
            state["counts_starts"] = np.append(0, state["counts_lengths"].cumsum())
            state["counts_topics"] = np.searchsorted(state["labels"], state["counts_labels"]).astype(np.int32)
        counts = WordCounts(*(np.array(state[f"counts_{name}"]) for name in WordCounts._fields)).frozen()
        arrays = {name: np.array(state[name]) for name in _ARRAYS}
        subcorpora = tuple((source, language) for source, language in state["subcorpora"].tolist())
        return cls(subcorpora, counts, age=state["age"].item(), **arrays)  # type: ignore[arg-type]


def widen(prior: LiftPrior, births: int, keys: Sequence[tuple[str, str]] = (), dimension: int = 0) -> LiftPrior:
    """Return the prior with empty columns for newborn topics, and these subcorpora. Sizes and vectors are copies."""
    keys = tuple(dict.fromkeys([*prior.subcorpora, *keys]))
    columns, subcorpora, dimension = prior.topic_count + births, len(keys), dimension or prior.dimension
    first_label = max(PROVISIONAL, int(prior.labels.max(initial=0)) + 1)
    return replace(
        prior,
        subcorpora=keys,
        borrowing=_padded(prior.borrowing, (subcorpora,)),
        assessed_masses=_padded(prior.assessed_masses, (subcorpora,)),
        sizes=_padded(prior.sizes, (SIZES, subcorpora, columns)),
        labels=np.concatenate([prior.labels, first_label + np.arange(births)]),
        themes=_padded(prior.themes, (columns,), -1),
        groups=_padded(prior.groups, (columns,), -1),
        seeds=_padded(prior.seeds, (columns,), -1),
        vectors=_padded(prior.vectors, (columns, dimension)),
        subcorpus_vectors=_padded(prior.subcorpus_vectors, (subcorpora, dimension)),
    )


def fade(prior: LiftPrior, half_lives: float, reports: Sequence[LiftReport]) -> LiftPrior:
    """Age the prior before a round's documents are added."""
    factor = 0.5**half_lives
    sizes = prior.sizes * factor
    sizes[ALL_TIME] = prior.sizes[ALL_TIME]
    for report in reports:
        is_own = np.array([source == report.source for source, _ in prior.subcorpora], bool)
        sizes[RECENT, is_own] *= 0.5 ** (report.admitted / hp.RECENT_HALF_LIFE)
    return replace(
        prior,
        age=prior.age + half_lives,
        counts=prior.counts.scaled(factor),
        sizes=sizes,
        assessed_masses=prior.assessed_masses * factor,
        vectors=prior.vectors * factor,
        subcorpus_vectors=prior.subcorpus_vectors * factor,
    )


def absorb(prior: LiftPrior, reports: Sequence[LiftReport]) -> LiftPrior:
    """Add the samplers' changes, with a new column for each newborn topic."""
    known = next_column = prior.topic_count
    births = [report.sizes.shape[2] - known for report in reports]
    dimension = max(report.vectors.shape[1] for report in reports)
    prior = widen(prior, sum(births), [key for report in reports for key in report.subcorpora], dimension)
    parts, first_labels = [], {}
    for report, count in zip(reports, births, strict=True):
        columns = np.concatenate([np.arange(known), next_column + np.arange(count)])
        own = np.array([prior.subcorpora.index(key) for key in report.subcorpora], np.int32)
        parts.append(report.counts.moved(columns)._replace(subcorpora=own[report.counts.subcorpora]))
        prior.sizes[:, own[:, None], columns] += report.sizes
        if report.vectors.size:
            prior.vectors[columns] += report.vectors
            prior.subcorpus_vectors[own] += report.subcorpus_vectors
        first_labels[report.source, report.shard] = int(prior.labels[next_column]) if count else PROVISIONAL
        next_column += count
    prior.sizes[:ALL_TIME, prior.sizes[POPULARITY] < 1e-5] = 0  # what rounding leaves when all have moved on
    return replace(prior, counts=prior.counts.plus(parts), first_labels=first_labels, renamed={})


def changed_topics(prior: LiftPrior, reports: Sequence[LiftReport]) -> np.ndarray:
    """Return the labels of the known topics whose counts these reports change."""
    columns = np.concatenate([report.counts.topics for report in reports])
    return prior.labels[np.bincount(columns, minlength=prior.topic_count)[: prior.topic_count] > 0]


def relabel(prior: LiftPrior, labels: np.ndarray) -> LiftPrior:
    """Give each topic a new label. Topics with the same label become one, and those labelled -1 are dropped."""
    if np.array_equal(labels, prior.labels):
        return prior
    kept = np.flatnonzero(labels >= 0)
    kept = kept[np.lexsort((labels[kept] != prior.labels[kept], labels[kept]))]  # who had the label comes first
    new_labels, firsts, targets = np.unique(labels[kept], return_index=True, return_inverse=True)
    columns = np.full(len(labels), -1)
    columns[kept] = targets
    changed = kept[labels[kept] != prior.labels[kept]]
    latest = dict(zip(prior.labels[changed].tolist(), labels[changed].tolist(), strict=True))
    popularity = prior.sizes[POPULARITY]
    lost = popularity[:, labels < 0].sum(axis=1) / np.maximum(popularity.sum(axis=1), 1e-9)
    return replace(
        prior,
        counts=prior.counts.merged(columns),
        sizes=np.ascontiguousarray(np.add.reduceat(prior.sizes[:, :, kept], firsts, axis=2)),
        labels=new_labels,
        themes=prior.themes[kept[firsts]],
        groups=prior.groups[kept[firsts]],
        seeds=np.maximum.reduceat(prior.seeds[kept], firsts),
        vectors=np.add.reduceat(prior.vectors[kept], firsts),
        subcorpus_vectors=prior.subcorpus_vectors * (1 - lost[:, None]).astype(np.float32),
        renamed=latest | {old: latest.get(new, new) for old, new in prior.renamed.items()},
    )


def _padded(array: np.ndarray, shape: tuple[int, ...], fill: int = 0) -> np.ndarray:
    padded = np.full(shape, fill, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
