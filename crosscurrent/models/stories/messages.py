"""What the round hands the story tracker, and what it gets back."""

from typing import NamedTuple

import numpy as np

from crosscurrent.tokens import Tokens

NO_STORY = -1


class StoryBatch(NamedTuple):
    """One round's documents, from all sources. They need not be in order of time."""

    tokens: Tokens
    times: np.ndarray  # float64 seconds since the epoch; NaN where unknown, and such a document gets NO_STORY
    numbers: np.ndarray  # int64, rising: each document's number within the run
    sources: np.ndarray  # uint64 hashes of the sources' names
    vectors: np.ndarray | None = None  # float32 [documents, dimension]: of unit length, or zeros for none


class StoryRow(NamedTuple):
    """What only the tracker knows of a story. Its size, sources and topic are counted from the stored documents."""

    story: int
    merged_into: int | None
    announced: float | None  # the stream's time when it, or the first of those merged into it, was called new
    headline: int  # the number of its most central document
    first_report: int  # the number of the earliest document that is surely about it
    related: tuple[int, ...] = ()  # earlier stories, the closest first


class StoryUpdate(NamedTuple):
    numbers: np.ndarray  # int64, rising: this round's documents, and the earlier ones that were scored again
    stories: np.ndarray  # int64: the story of each, or NO_STORY
    ended: list[StoryRow]  # closed or merged away in this round; each story ends once
