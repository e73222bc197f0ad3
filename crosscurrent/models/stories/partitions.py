"""Regroups a long step in partitions, which can be scored side by side.

Each partition starts from the same stories, and sees none of another's loose documents. Its joins are then applied
with the others'. Reports of one new event that fall in two partitions can be joined by a later step.
"""

import numpy as np

from crosscurrent.models.jit import kernel, kernel_part
from crosscurrent.models.stories.grouping import Workspace, regroup
from crosscurrent.models.stories.window import NEIGHBOURS, NONE, Window, record

PARTITIONS = 8  # whatever the number of processes
BINDING_EDGES = 4  # of a new document: its heaviest, which are kept within a partition if there is room
# A group that a partition has looked at: its root, that of the group it ended in, and the latter's `rival_odds`.
JOIN = record(root="i4", into="i4", rival_odds="f4")


@kernel_part
def _leader(leaders: np.ndarray, row: int) -> int:
    while leaders[row] != row:
        leaders[row] = leaders[leaders[row]]
        row = leaders[row]
    return row


@kernel
def _clusters(window: Window, homes: np.ndarray, freed: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a cluster for each freed root. `homes` has the old rows' former roots, and `places` are edges to bind."""
    count, room = window.habits[0].documents, len(freed) // (2 * PARTITIONS)
    leaders, loads = np.arange(count), np.zeros(count, np.int64)
    for row in range(count):
        nearest = window.edges[row * NEIGHBOURS].document
        leaders[row] = homes[row] if row < len(homes) else row if nearest == NONE else nearest
    for root in freed:
        loads[_leader(leaders, root)] += 1
    for place in places:
        ours, theirs = _leader(leaders, place // NEIGHBOURS), _leader(leaders, window.edges[place].document)
        if ours != theirs and loads[ours] + loads[theirs] <= room:
            leaders[ours], loads[theirs] = theirs, loads[ours] + loads[theirs]
    clusters = np.empty(len(freed), np.int64)
    for i in range(len(freed)):
        clusters[i] = _leader(leaders, freed[i])
    return clusters


def partition(window: Window, homes: np.ndarray, freed: np.ndarray) -> np.ndarray:
    """Return the partition of each freed root. `homes` has the old rows' roots from before `free_grown`.

    A new document goes with its nearest neighbour, and a story's parts go together.
    """
    places = (np.arange(len(homes), len(window.held))[:, None] * NEIGHBOURS + np.arange(1, BINDING_EDGES)).ravel()
    weights = window.edges["weight"][places]
    order = np.argsort(-(weights * 1e4).astype(np.int16), kind="stable")[: np.count_nonzero(weights >= 1e-4)]
    clusters = _clusters(window, homes, freed, places[order])
    sizes = np.bincount(clusters)
    partitions, loads = np.zeros(len(sizes), np.int8), [0] * PARTITIONS
    used = np.flatnonzero(sizes)
    for cluster in used[np.argsort(-sizes[used], kind="stable")].tolist():
        partitions[cluster] = lightest = loads.index(min(loads))
        loads[lightest] += int(sizes[cluster])
    return partitions[clusters]


def score_partition(window: Window, work: Workspace, freed: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """Regroup some of the freed roots, and return the JOINs. The window is left as it was."""
    documents, others = window.held, freed[~is_own]
    before = documents.view(np.uint8).copy()
    documents["is_closed"][others] = ~documents["is_fixed"][others]
    rows = regroup(window, work, freed[is_own])
    roots = rows[before.view(documents.dtype)["root"][rows] == rows]
    joins = np.zeros(len(roots), JOIN)
    joins["root"], joins["into"] = roots, documents["root"][roots]
    joins["rival_odds"] = documents["rival_odds"][joins["into"]]
    documents.view(np.uint8)[:] = before
    return joins


@kernel
def apply_joins(window: Window, freed: np.ndarray, joins: np.ndarray) -> np.ndarray:
    """Make the joins of all the partitions. The largest group gives the root. Returns as `regroup` does."""
    count, documents = window.habits[0].documents, window.documents
    leaders, sizes, volumes = np.arange(count), np.zeros(count, np.int32), np.zeros(count, np.float32)
    is_freed, starts = np.zeros(count, np.bool_), np.full(count, NONE, np.int32)
    for row in range(count):
        sizes[documents[row].root] += 1
        volumes[documents[row].root] += documents[row].degree
    for root in freed:
        is_freed[root] = True
    for join in joins:
        if is_freed[join.root]:
            documents[join.root].rival_odds = join.rival_odds
        part, whole = _leader(leaders, join.root), _leader(leaders, join.into)
        if part != whole:
            part, whole = (part, whole) if sizes[part] <= sizes[whole] else (whole, part)
            leaders[part], sizes[whole] = whole, sizes[whole] + sizes[part]
            volumes[whole] += volumes[part]
    total = 0
    for join in joins:
        root = _leader(leaders, join.root)
        if starts[root] == NONE:
            starts[root], total, sizes[root] = total, total + sizes[root], 1
            documents[root].volume = volumes[root] if is_freed[root] else documents[root].volume
            documents[root].gained, documents[root].next = volumes[root] - documents[root].volume, NONE
    rows = np.empty(total, np.int64)
    for row in range(count):
        root = _leader(leaders, documents[row].root)
        if starts[root] != NONE:
            rows[starts[root]] = root
            if row != root:
                place, sizes[root] = starts[root] + sizes[root], sizes[root] + 1
                rows[place], documents[rows[place - 1]].next = row, row
                documents[row].root, documents[row].next = root, NONE
    return rows
