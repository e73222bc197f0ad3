"""Shares out the search of a long step among processes that each keep a copy of the index."""

from itertools import pairwise

import numpy as np

from crosscurrent.models.stories.messages import Neighbours, SearchTask
from crosscurrent.models.stories.neighbours import FINDING, index_postings, search
from crosscurrent.models.stories.window import NEIGHBOURS, SLOTS, UNIT, Window, empty_window, keep_postings

VECTOR_REACH = 1_024  # documents whose embeddings a new one is compared with
_BLOCK = 64  # documents that are searched for together. A share is whole blocks, so that shares change no result
_COPIED = ("time", "source", "terms")  # all that the search reads of a document


class Searcher:
    """A copy of the tracker's index. It must be given every task of that tracker, in order."""

    def __init__(self) -> None:
        self._window = empty_window()

    def search(self, task: SearchTask, share: int, shares: int) -> Neighbours:
        """Catch up with the tracker, and find the neighbours of one share of the step's documents."""
        window, known = self._window, len(task.kept)
        if has_dropped := known < len(window.held):
            keep_postings(window, task.kept.astype(np.int64))
        first, end = int(window.habits["postings"][0]), known + len(task.columns["terms"])
        new, postings = window.documents[known:end], window.postings[first : first + len(task.keys)]
        for name, column in task.columns.items():
            new[name] = column
        new["start"] = first + new["terms"].cumsum() - new["terms"]
        postings["key"], postings["weight"] = task.keys, task.weights
        window.rates["capitals"][task.keys[len(task.keys) - len(task.are_names) :] % SLOTS] = task.are_names
        window.habits[:] = task.habits
        index_postings(window, 0 if has_dropped else known, end)
        found = find_neighbours(window, end, task.vectors, share, shares)
        window.habits["documents"] = end
        return found


def search_task(window: Window, end: int, kept: np.ndarray, are_names: np.ndarray) -> SearchTask:
    """Return the task for the weighed rows up to `end`. The window begins with the copies' rows `kept`."""
    new = window.documents[len(kept) : end]
    postings = window.postings[new["start"][0] : window.habits["postings"][0]]
    return SearchTask(
        kept,
        {name: new[name].copy() for name in _COPIED},
        postings["key"].copy(),
        postings["weight"].copy(),
        are_names,
        window.habits.copy(),
        recent_vectors(window, end).copy(),
    )


def recent_vectors(window: Window, end: int) -> np.ndarray:
    """Return the embeddings of the new rows up to `end`, after those of the rows that they are compared with."""
    return window.vectors[max(len(window.held) - VECTOR_REACH, 0) : end]


def vector_cosines(vectors: np.ndarray, count: int) -> np.ndarray:
    """Return the cosines of the last `count` embeddings with those in reach, or no columns if there are none."""
    if not vectors.shape[1]:
        return np.zeros((count, 0), np.float32)
    near = vectors[-count - VECTOR_REACH :].astype(np.float32)  # whole numbers, so any order of adding gives one sum
    return near[-count:] @ near.T / np.float32(UNIT**2)


def find_neighbours(window: Window, end: int, vectors: np.ndarray, share: int = 0, shares: int = 1) -> Neighbours:
    """Search for one share of the weighed rows up to `end`, whose `recent_vectors` these are."""
    bounds = [*range(len(window.held), end, _BLOCK), end]
    first, last = ((len(bounds) - 1) * each // shares for each in (share, share + 1))
    findings = [np.zeros(0, FINDING)]
    for start, stop in pairwise(bounds[first : last + 1]):
        cosines = vector_cosines(vectors[: len(vectors) - (end - stop)], stop - start)
        findings.append(search(window, start, cosines, stop - cosines.shape[1]))
    edges = window.edges[bounds[first] * NEIGHBOURS : bounds[last] * NEIGHBOURS]
    return Neighbours(edges.view(np.uint8).copy(), np.concatenate(findings, dtype=FINDING).view(np.uint8))
