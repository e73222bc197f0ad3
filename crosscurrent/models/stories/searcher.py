"""Shares out a long step's search and scoring among processes that each keep a copy of the tracker's window."""

from itertools import pairwise

import numpy as np

from crosscurrent.models.stories.grouping import EXAMPLE, Tuning, Workspace, workspace
from crosscurrent.models.stories.link_model import load_network
from crosscurrent.models.stories.messages import Neighbours, ScoreTask, SearchTask, Task
from crosscurrent.models.stories.neighbours import FINDING, index_postings, link_and_sketch, search
from crosscurrent.models.stories.partitions import JOIN, PARTITIONS, score_partition
from crosscurrent.models.stories.window import NEIGHBOURS, SLOTS, UNIT, Window, empty_window, keep_graph, keep_postings

VECTOR_REACH = 1_024  # documents whose embeddings a new one is compared with
_BLOCK = 64  # documents that are searched for together. A share is whole blocks, so that shares change no result
_SEARCHED = ("time", "source", "start", "terms")  # all that the search reads of a document
_CHANGING = ("root", "next", "degree", "story", "rival_odds", "is_closed", "is_fixed")  # and that scoring reads


class Searcher:
    """A copy of a tracker's window. It must be given every task of that tracker, in order."""

    def __init__(self) -> None:
        self._reset(0)

    def search(self, task: Task, share: int, shares: int) -> Neighbours:
        """Catch up with the tracker, and do one share of the task."""
        if isinstance(task, SearchTask):
            end = self._take_documents(task)
            return find_neighbours(self._window, end, share, shares)
        self._take_graph(task)
        return find_joins(self._window, self._work, task.freed.astype(np.int64), task.partitions, share, shares)

    def _reset(self, dimension: int) -> None:
        self._window, self._linked = empty_window(dimension), 0
        self._work = workspace(load_network(), Tuning(), dimension, np.zeros(0, EXAMPLE))

    def _take_documents(self, task: SearchTask) -> int:
        """Add the documents to the index, and return the row after their last."""
        if task.vectors.shape[1] != self._window.vectors.shape[1]:
            self._reset(task.vectors.shape[1])
        window, known, end = self._window, len(task.kept), len(task.kept) + len(task.vectors)
        self._linked = known if known == len(window.held) else 0
        if known < len(window.held):
            keep_graph(window, task.kept.astype(np.int64))
            keep_postings(window, task.kept.astype(np.int64))
        postings = window.postings[window.habits["postings"][0] :][: len(task.keys)]
        postings["key"], postings["weight"], window.vectors[known:end] = task.keys, task.weights, task.vectors
        for name, column in task.columns.items():
            window.documents[name][known:end] = column
        window.rates["capitals"][task.keys[len(task.keys) - len(task.are_names) :] % SLOTS] = task.are_names
        window.habits[:] = task.habits
        index_postings(window, self._linked, end)
        return end

    def _take_graph(self, task: ScoreTask) -> None:
        window = self._window
        window.habits[:] = task.habits
        known = len(window.held) - len(task.documents) // window.documents.itemsize
        _bytes(window.held[known:])[:] = task.documents
        _bytes(window.edges[known * NEIGHBOURS : len(window.held) * NEIGHBOURS])[:] = task.edges
        for name, column in task.columns.items():
            window.documents[name][:known] = column
        link_and_sketch(window, self._linked, known)


def search_task(window: Window, end: int, kept: np.ndarray, are_names: np.ndarray) -> SearchTask:
    """Return the task for the weighed rows up to `end`. The window begins with the replicas' rows `kept`."""
    new = window.documents[len(kept) : end]
    postings = window.postings[new["start"][0] : window.habits["postings"][0]]
    columns, vectors = {name: new[name].copy() for name in _SEARCHED}, window.vectors[len(kept) : end].copy()
    keys, weights = postings["key"].copy(), postings["weight"].copy()
    return SearchTask(window.habits.copy(), kept, columns, vectors, keys, weights, are_names)


def score_task(window: Window, known: int, freed: np.ndarray, partitions: np.ndarray) -> ScoreTask:
    """Return the task that follows a search task with `known` rows kept."""
    held = window.held
    columns = {name: held[name][:known].copy() for name in _CHANGING}
    new = (_bytes(table).copy() for table in (held[known:], window.edges[known * NEIGHBOURS : len(held) * NEIGHBOURS]))
    return ScoreTask(window.habits.copy(), columns, freed.astype(np.int32), partitions, *new)


def vector_cosines(window: Window, start: int, end: int) -> np.ndarray:
    """Return the cosines of these rows' embeddings with those in reach, up to `end`. With none, it has no columns."""
    if not window.vectors.shape[1]:
        return np.zeros((end - start, 0), np.float32)
    near = window.vectors[max(start - VECTOR_REACH, 0) : end].astype(np.float32)
    return near[start - end :] @ near.T / np.float32(UNIT**2)  # whole numbers, so any order of adding gives one sum


def find_neighbours(window: Window, end: int, share: int = 0, shares: int = 1) -> Neighbours:
    """Search for one share of the weighed rows up to `end`. Returns their edges and their FINDINGs."""
    bounds = [*range(len(window.held), end, _BLOCK), end]
    first, last = ((len(bounds) - 1) * each // shares for each in (share, share + 1))
    findings = [np.zeros(0, FINDING)]
    for start, stop in pairwise(bounds[first : last + 1]):
        cosines = vector_cosines(window, start, stop)
        findings.append(search(window, start, cosines, stop - cosines.shape[1]))
    edges = window.edges[bounds[first] * NEIGHBOURS : bounds[last] * NEIGHBOURS]
    return _bytes(edges).copy(), np.concatenate(list(map(_bytes, findings)))


def find_joins(
    window: Window, work: Workspace, freed: np.ndarray, partitions: np.ndarray, share: int = 0, shares: int = 1
) -> Neighbours:
    """Score one share of the partitions. Returns their JOINs."""
    own = range(PARTITIONS * share // shares, PARTITIONS * (share + 1) // shares)
    joins = [np.zeros(0, JOIN), *(score_partition(window, work, freed, partitions == each) for each in own)]
    return (np.concatenate(list(map(_bytes, joins))),)


def _bytes(records: np.ndarray) -> np.ndarray:
    return records.view(np.uint8)
