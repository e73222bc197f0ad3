"""What the round hands the story tracker, and what it gets back."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.stories.terms import Terms

NO_STORY = -1


class StoryBatch(NamedTuple):
    """One round's documents, from all sources. They need not be in order of time."""

    terms: Terms
    times: np.ndarray  # float64 seconds since the epoch; NaN where unknown, and such a document gets NO_STORY
    numbers: np.ndarray  # int64: each document's number within the run
    sources: np.ndarray  # uint64 hashes of the sources' names
    vectors: np.ndarray | None = None  # float32 [documents, dimension]: of unit length, or zeros for none


class SearchTask(NamedTuple):
    """Asks for a long step's neighbours. It holds the documents that the replicas lack, with the step's own last."""

    habits: np.ndarray  # the window's
    kept: np.ndarray  # int32, rising: the rows of a replica that the tracker still holds
    columns: dict[str, np.ndarray]  # of the documents that follow those...
    vectors: np.ndarray  # ...their embeddings...
    keys: np.ndarray  # ...and their postings
    weights: np.ndarray
    are_names: np.ndarray  # for each posting of the step's own documents


class ScoreTask(NamedTuple):
    """Asks which groups to join, after a search task."""

    habits: np.ndarray
    columns: dict[str, np.ndarray]  # those that change, of the rows that the search task kept
    freed: np.ndarray  # the roots that look for a story...
    partitions: np.ndarray  # ...and the partition of each
    documents: np.ndarray  # the later rows whole, as bytes...
    edges: np.ndarray  # ...and their edges


Task = SearchTask | ScoreTask
Neighbours = tuple[np.ndarray, ...]  # arrays of records, as bytes, which numpy copies much faster


class Turn(NamedTuple):
    """A development in a story. It holds the story's documents from its first report until the next turn's."""

    time: float  # of its first report, in seconds
    first_report: int  # a document's number
    headline: int  # the number of its most central document
    announced: float | None  # the stream's time when it became sure


class StoryRow(NamedTuple):
    """What only the tracker knows of a story. Its size, sources and topic are counted from the stored documents."""

    story: int
    merged_into: int | None
    announced: float | None  # the stream's time when it, or the first of those merged into it, was called new
    headline: int | None  # the number of the most central document of its latest turn; None if merged away
    first_report: int | None  # the number of the earliest document that is surely about it
    related: tuple[int, ...] = ()  # earlier stories, the closest first
    split_from: int | None = None
    turns: tuple[Turn, ...] = ()  # all of them, or none if there is only one


class StoryUpdate(NamedTuple):
    numbers: np.ndarray  # int64, rising: this round's documents, and the earlier ones that were scored again
    stories: np.ndarray  # int64: the story of each, or NO_STORY
    copies: np.ndarray  # int64 [copies, 2], rising: the number of each of this round's copies, and of its original
    ended: list[StoryRow]  # closed or merged away in this round; each story ends once
