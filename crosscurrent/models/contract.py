"""What the round asks of a model.

A round gives every sampler that has new documents its batch, then repeats one step until the coordinator says that
the round has settled: those samplers sample and report, the coordinator synchronises, and every sampler follows.

The coordinator holds all that has been learned. A sampler holds only its window, so it can be dropped (when shards
change or a source is removed) and its documents stay counted. Both can be saved between rounds: saving changes
nothing, and a restored model goes on exactly as the saved one would have. Any array handed in may be read-only.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np

from crosscurrent.tokens import Tokens

if TYPE_CHECKING:
    from crosscurrent.models.mentions.passages import Passages

NO_TOPIC = -1

State = dict[str, np.ndarray]  # arrays of numbers or fixed-width strings, of any shape
HashWords = Callable[[Sequence[str]], list[np.ndarray]]  # a user's words and phrases, as the model's words
Columns = Mapping[str, np.ndarray]

# Each model has its own shapes for these. The round only carries them.
Report = Any  # from a sampler to the coordinator
Update = Any  # from the coordinator to every process that holds samplers
Prior = Any  # one process's copy of what the sources share; samplers only read it, perhaps from several threads


@dataclass(frozen=True)
class Batch:
    """Documents of one source. Those with no tokens keep their place, and get `NO_TOPIC`."""

    tokens: Tokens
    times: np.ndarray | None = None  # float64 seconds since the epoch, NaN where unknown
    vectors: np.ndarray | None = None  # float32 [documents, dimension], of unit length
    passages: "Passages | None" = None  # in a run with mentions


class Step(NamedTuple):
    round: int  # counts from 0, and only rounds that had documents
    index: int  # type: ignore[assignment]  # within the round, from 0


class HeldOut(NamedTuple):
    """A batch's fit before it was learned. Perplexity is exp(-log_likelihood / tokens)."""

    log_likelihood: float = 0.0
    tokens: float = 0.0


class Assignments(NamedTuple):
    topics: np.ndarray  # int64 ids
    confidence: np.ndarray  # float32, from 0 to 1
    # document (an index into `topics`), topic, weight. Mentions have a row each, with start, end and tone too.
    mixtures: Columns | None = None


class Event(NamedTuple):
    """A change to the set of topics or themes. Merges are permanent: readers follow them from old documents."""

    kind: Literal["born", "merged", "retired", "revived", "theme_merged"]
    id: int
    into: int | None = None  # what a merged topic or theme became
    theme: int | None = None  # a retired topic's last theme...
    words: tuple[int, ...] = ()  # ...and key words


class Synchronised(NamedTuple):
    update: Update
    events: Sequence[Event]
    settled: bool  # the round is over


class KeyWords(NamedTuple):
    id: int  # of a topic or theme
    source: str | None  # None: all sources together
    words: np.ndarray  # uint64, most telling first
    weights: np.ndarray


class Topic(NamedTuple):
    id: int
    theme: int
    weight: float  # documents, after fading
    established: bool = True  # False while it could be chance
    seed: str | None = None  # the name of the seed topic that it grew from


@dataclass(frozen=True)
class Findings:
    """The live topics. Every id ever assigned is here, or has a `merged` or `retired` event."""

    topics: Sequence[Topic]
    topic_words: Sequence[KeyWords]
    theme_words: Sequence[KeyWords]
    noise_words: Mapping[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # source: words, weights
    # Tables that only this model has. A uint64 column called `word` is spelled out when stored.
    tables: Mapping[str, Columns] = field(default_factory=dict)


class Examples(NamedTuple):
    """Documents of one source that a person has put into a topic, or has said are not of it."""

    topic: int  # if it is not live, it is made or revived under this id
    source: str
    batch: Batch
    belong: bool = True


class Guidance(NamedTuple):
    """All that people have said of the topics, as it now stands. An edit is undone by leaving it out."""

    protected: frozenset[int] = frozenset()  # never merged or retired; nor are seed topics, or those with examples
    examples: Sequence[Examples] = ()
    withdrawn: frozenset[int] = frozenset()  # topics that a person made and then undid: they retire
    made: frozenset[int] = frozenset()  # by a person: they hold only what is like their examples


class Sampler(Protocol):
    """The Gibbs state of one shard of one source: a window of its documents, oldest first."""

    def admit(self, batch: Batch, prior: Prior) -> HeldOut:
        """Score the batch, which is not empty, then add it to the window."""

    def sample(self, prior: Prior, step: Step, rng: np.random.Generator) -> Report: ...

    def follow(self, prior: Prior) -> None:
        """Take up the ids and merges of the step that has just been synchronised."""

    def assignments(self) -> Assignments:
        """Return an assignment for each document in the window."""

    def release(self, count: int) -> None:
        """Drop the oldest documents from the window. They stay counted."""

    def state(self) -> State: ...


class Coordinator(Protocol):
    def synchronise(self, reports: Sequence[Report], step: Step, rng: np.random.Generator) -> Synchronised:
        """Merge the samplers' reports, which come sorted by source and shard, into the prior."""

    def steer(self, guidance: Guidance) -> None:
        """Take guidance between rounds; samplers then follow `publish()`. Give it again after each restore."""

    def publish(self) -> Update:
        """Return the whole prior, for a process that has none yet."""

    def findings(self) -> Findings: ...

    def vocabulary(self) -> np.ndarray:
        """Return the words whose spellings are still needed."""

    def next_ids(self) -> tuple[int, int]:
        """Return the next topic id and theme id."""

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        """Catch up after falling back to an older state: reuse no id, and give up those since merged away."""

    def state(self) -> State: ...


class Model(Protocol):
    """Holds settings alone, and makes the parts."""

    def coordinator(self, state: State | None = None) -> Coordinator: ...

    def sampler(self, source: str, shard: int, state: State | None = None) -> Sampler: ...

    def receive(self, prior: Prior | None, update: Update) -> Prior:
        """Bring a process's prior up to date, in place if it likes. With no prior, the update is from `publish`."""

    def predict(self, prior: Prior, source: str, batch: Batch) -> Assignments:
        """Assign each document alone, changing nothing. The source may be unseen, and the model empty."""
