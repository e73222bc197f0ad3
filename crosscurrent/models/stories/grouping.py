"""The decisions: take apart the stories that have grown, and join groups of documents again, the surest first.

Joining, moving, merging and splitting are all this one step. It reads the graph, and never a term.
"""

from math import exp, sqrt
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from crosscurrent.models.jit import int64, kernel, kernel_part
from crosscurrent.models.stories.link_model import FEATURES, HIDDEN, log_odds, take_logarithms
from crosscurrent.models.stories.neighbours import MAX_GAP, SOON
from crosscurrent.models.stories.window import CAPACITY, NEIGHBOURS, NONE, SKETCH, UNIT, Window, record

CANDIDATES = 3  # groups that one is measured against
MOST_GAINED = 3_000.0  # weight, of some 500 documents, at which a story is taken apart however large it is
NO_ODDS = -99.0
MARGINS = (3.0, 2.0, 1.2, 0.6, 0.0, 0.0, 0.0)  # log odds to spare that each pass asks for
SAMPLED = 6  # documents of each side that an example names

GROUP = record(
    root="i4",
    last="i4",  # the end of its list
    size="i4",  # 0 once it has joined another
    first_row="i4",
    last_row="i4",
    words="f4",
    volume="f4",
    square="f4",  # the squared length of the sum of its sketches...
    vector_square="f4",  # ...and of its embeddings
    time="f8",  # mean
    scatter="f8",  # the sum of squares about it
    story="i8",  # the id that its largest part had
    is_changed="?",
    # Its best offer, and both sizes at the time.
    partner="i4",
    odds="f4",
    size_then="i4",
    partner_size_then="i4",
)
# The edges between a group and another, by the other's root.
BOND = record(
    weight="f4",
    edges="f4",
    cosines="f4",
    greatest="f4",
    gaps="f4",
    nearness="f4",
    names="f4",
    breadth="f4",
    own="f4",
    prompt="f4",
)
# A question that the link model was asked, with the numbers of some documents on each side, to train it on.
EXAMPLE = record(features=("f4", (len(FEATURES),)), numbers=("i4", (2, SAMPLED)), sizes=("i4", (2,)))


class Tuning(NamedTuple):
    """What a benchmark can vary without compiling the kernels again."""

    growth: float = 0.3  # a story is taken apart when its edges have gained this share of their weight
    join_odds: float = 0.05
    size_bonus: float = 0.8  # log odds for two groups of 25 or more: an event goes on through its turns
    pace_bonus: float = 1.0  # for each e-fold of the usual gap over a day: a slow affair has few reports
    stay_bonus: float = 0.3  # log odds for two groups that were one story


class Workspace(NamedTuple):
    tuning: Tuning
    network: np.ndarray
    examples: np.ndarray  # EXAMPLE; empty except in training
    counts: np.ndarray  # of groups, and of examples
    groups: np.ndarray  # GROUP
    sums: np.ndarray  # float32 [groups, SKETCH + dimension]
    group_at: np.ndarray  # int32, by root; NONE between steps
    bonds: np.ndarray  # BOND, by root; zero between offers
    bonded: np.ndarray  # int32: the roots whose bonds are not zero
    features: np.ndarray
    bits: np.ndarray
    hidden: np.ndarray


def workspace(network: np.ndarray, tuning: Tuning, dimension: int, examples: np.ndarray) -> Workspace:
    features = np.zeros(len(FEATURES), np.float32)
    return Workspace(
        tuning,
        network,
        examples,
        np.zeros(2, np.int64),
        np.zeros(CAPACITY, GROUP),
        np.zeros((CAPACITY, SKETCH + dimension), np.float32),
        np.full(CAPACITY, NONE, np.int32),
        np.zeros(CAPACITY, BOND),
        np.zeros(CAPACITY + 1, np.int32),
        features,
        features.view(np.int32),
        np.zeros(HIDDEN, np.float32),
    )


_shared_part = register_jitable(no_cfunc_wrapper=True, _nrt=False, fastmath=True, error_model="numpy")


@kernel_part
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    dot = np.float32(0)
    for i in range(len(first)):
        dot += first[i] * second[i]
    return float(dot) / UNIT**2


@kernel_part
def _add_to(sums: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(vector)):
        sums[i] += vector[i]


@kernel_part
def _note_squares(group: Any, sums: np.ndarray) -> None:
    group.square, group.vector_square = _dot(sums[:SKETCH], sums[:SKETCH]), _dot(sums[SKETCH:], sums[SKETCH:])


@_shared_part
def _load(window: Window, work: Workspace, root: int) -> int:
    """Sum up the documents under a root, as a new group. Returns its index."""
    index = work.group_at[root] = work.counts[0]
    work.counts[0] += 1
    group, sums, row = work.groups[index], work.sums[index], root
    group.root, group.story, group.is_changed = root, window.documents[root].story, False
    group.size = group.size_then = group.words = group.volume = group.time = group.scatter = 0
    group.first_row = group.last_row = root
    sums[:] = 0
    while row != NONE:
        document = window.documents[row]
        group.size, group.words, group.volume = (
            group.size + 1,
            group.words + document.words,
            group.volume + document.degree,
        )
        offset = document.time - group.time
        group.time += offset / group.size
        group.scatter += offset * (document.time - group.time)
        _add_to(sums, window.sketches[row])
        _add_to(sums[SKETCH:], window.vectors[row])
        group.first_row, group.last_row = min(group.first_row, row), max(group.last_row, row)
        group.last, row = row, document.next
    _note_squares(group, sums)
    return int(index)


@kernel_part
def _bond(window: Window, work: Workspace, document: Any, other: Any, edge: Any, count: int) -> int:
    bond, gap = work.bonds[other.root], abs(document.time - other.time)
    if other.is_closed or gap > MAX_GAP:
        return count
    work.bonded[count] = other.root
    count += bond.weight == 0
    bond.weight += edge.weight
    bond.edges += 1
    bond.cosines += edge.cosine * edge.weight
    bond.greatest = max(bond.greatest, edge.cosine)
    bond.gaps += gap * edge.weight
    bond.nearness = max(bond.nearness, (MAX_GAP - gap) * (edge.cosine > 0))
    bond.prompt += edge.cosine / (1 + (2 * gap) ** 4)
    bond.names += edge.names * edge.weight
    bond.breadth += edge.breadth * edge.weight
    bond.own += document.source == other.source
    return count


@kernel_part
def _find_bonds(window: Window, work: Workspace, root: int) -> int:
    """Sum a group's edges by the group at their other end, itself included. Returns how many groups there are."""
    row, count = root, 0
    while row != NONE:
        document = window.documents[row]
        for place in range(row * NEIGHBOURS, (row + 1) * NEIGHBOURS):
            edge = window.edges[place]
            if edge.document != NONE:
                count = _bond(window, work, document, window.documents[edge.document], edge, count)
        place = document.last_edge
        while place != NONE:
            count = _bond(window, work, document, window.documents[place // NEIGHBOURS], window.edges[place], count)
            place = window.edges[place].previous
        row = document.next
    return count


@kernel_part
def _cohesion(square: float, size: int) -> float:
    """Return the mean cosine between two of `size` unit vectors, from the squared length of their sum."""
    return max((square - size) / (size * (size - 1.0)), 0.0) if size > 1 else 1.0


@kernel_part
def _measure(window: Window, work: Workspace, first: int, second: int, rival: float) -> None:
    """Fill in the link model's FEATURES. Sizes are capped at what it has seen, and times are in the usual gap."""
    ours, theirs, habits, out = work.groups[first], work.groups[second], window.habits[0], work.features
    bond, pairs, pace = work.bonds[theirs.root], float(ours.size) * theirs.size, exp(habits.log_gap)
    out[0], out[1] = min(ours.size, 1_000), min(theirs.size, 1_000)
    out[2], out[3] = 1 + ours.words / ours.size, 1 + theirs.words / theirs.size
    out[4], out[5] = 0.1 + ours.volume / ours.size, 0.1 + theirs.volume / theirs.size
    out[6], out[7] = 0.005 + bond.weight / ours.volume, 0.005 + bond.weight / theirs.volume
    out[8], out[9] = 1e-4 + bond.weight / pairs, 0.02 + bond.edges / ours.size
    out[10], out[11] = 0.05 + bond.greatest, 0.05 + bond.cosines / bond.weight
    out[12], out[13] = 0.1 + rival / bond.weight, 0.1 + work.bonds[ours.root].weight / ours.volume
    dot = max(_dot(work.sums[first, :SKETCH], work.sums[second, :SKETCH]), 0.0)
    out[14], out[15] = 0.1 + dot / sqrt(ours.square * theirs.square + 1e-9), 0.02 + dot / pairs
    out[16], out[17] = 0.02 + _cohesion(ours.square, ours.size), 0.02 + _cohesion(theirs.square, theirs.size)
    out[18], out[19] = 0.1 + abs(ours.time - theirs.time) / pace, 0.1 + bond.gaps / bond.weight / pace
    out[20] = 0.1 + sqrt(max(ours.scatter, 0.0) / ours.size) / pace
    out[21] = 0.1 + sqrt(max(theirs.scatter, 0.0) / theirs.size) / pace
    span = max(ours.last_row, theirs.last_row) - min(ours.first_row, theirs.first_row)
    out[22], out[23] = 1e-3 + (ours.size + theirs.size - 1) / (span + 30), 0.5 + bond.own / bond.edges
    out[24] = 30 + min(habits.documents - ours.first_row, 1_000)
    out[25], out[26] = 0.05 + habits.cosine, min(max(pace, 4 * SOON), 10.0)
    out[27], out[28] = 0.03 + bond.names / bond.weight, 1 + bond.breadth / bond.weight
    out[29], out[30] = 0.1 + (MAX_GAP - bond.nearness) / pace, 0.3 + MAX_GAP - bond.nearness
    out[31] = 0.3 + abs(ours.time - theirs.time)
    size, scatter = ours.size + theirs.size, max(ours.scatter + theirs.scatter, 0.0)
    out[32] = 0.005 + bond.prompt / ours.volume
    out[33] = 0.1 + sqrt((scatter + (ours.time - theirs.time) ** 2 * pairs / size) / size)
    out[34] = 0.02 + habits.farther
    out[35] = out[36] = out[37] = out[38] = 1
    if min(ours.vector_square, theirs.vector_square) > 0.5:
        dot = _dot(work.sums[first, SKETCH:], work.sums[second, SKETCH:])
        out[35], out[36] = 2, 0.5 + max(dot / sqrt(ours.vector_square * theirs.vector_square), 0.0)
        out[37], out[38] = 0.6 + max(dot / pairs, 0.0), 0.5 + _cohesion(theirs.vector_square, theirs.size)
    take_logarithms(out, work.bits)


@kernel_part
def _keep_example(window: Window, work: Workspace, first: int, second: int) -> None:
    example = work.examples[work.counts[1]]
    work.counts[1] += 1
    for i in range(len(work.features)):
        example.features[i] = work.features[i]
    for side in range(2):
        group = work.groups[second if side else first]
        row, place, example.sizes[side] = group.root, 0, group.size
        for i in range(SAMPLED):
            while place < (2 * i + 1) * group.size // (2 * SAMPLED):
                row, place = window.documents[row].next, place + 1
            example.numbers[side, i] = window.documents[row].number


@kernel_part
def _bonus(tuning: Tuning, habits: Any, ours: Any, theirs: Any) -> float:
    """Return the log odds that are added to the link model's, so that a story which goes on stays whole."""
    smaller, larger = min(ours.size, theirs.size), max(ours.size, theirs.size)
    bonus = tuning.stay_bonus * (ours.story == theirs.story != NONE)
    bonus += tuning.size_bonus * min(max(smaller - 5, 0) / 20, 1.0)
    return float(bonus + tuning.pace_bonus * min(max(habits.log_gap, 0.0), 2.0) * min(larger + 1, 6) / 6)


@kernel_part
def _make_offer(window: Window, work: Workspace, index: int) -> None:
    """Find the group that this one most likely shares a story with, among those that it has most edges to."""
    group, bonded = work.groups[index], work.bonded
    count = _find_bonds(window, work, group.root)
    others = 0
    for i in range(count):  # its own root goes last
        if bonded[i] != group.root:
            bonded[others], bonded[i] = bonded[i], bonded[others]
            others += 1
    for rank in range(min(CANDIDATES, others)):
        for i in range(rank + 1, others):
            if work.bonds[bonded[i]].weight > work.bonds[bonded[rank]].weight:
                bonded[rank], bonded[i] = bonded[i], bonded[rank]
    group.partner, group.odds, group.size_then = NONE, NO_ODDS, group.size
    heaviest, runner_up = work.bonds[bonded[0]].weight, work.bonds[bonded[1]].weight if others > 1 else 0.0
    for rank in range(min(CANDIDATES, others)):
        if work.bonds[bonded[rank]].weight < 0.2 * heaviest:
            break
        other = int64(work.group_at[bonded[rank]])
        other = _load(window, work, int64(bonded[rank])) if other == NONE else other
        _measure(window, work, index, other, heaviest if rank else runner_up)
        if work.counts[1] < len(work.examples):
            _keep_example(window, work, index, other)
        odds = log_odds(work.network, work.features, work.hidden)
        odds += _bonus(work.tuning, window.habits[0], group, work.groups[other])
        if odds > group.odds:
            group.partner, group.odds, group.partner_size_then = other, odds, work.groups[other].size
    for i in range(count):
        bond = work.bonds[bonded[i]]
        bond.weight = bond.edges = bond.cosines = bond.greatest = bond.gaps = 0
        bond.nearness = bond.names = bond.breadth = bond.own = bond.prompt = 0


@kernel_part
def _join(window: Window, work: Workspace, first: int, second: int) -> None:
    if work.groups[first].size > work.groups[second].size:
        first, second = second, first
    part, whole = work.groups[first], work.groups[second]
    row, size = part.root, part.size + whole.size
    while row != NONE:
        window.documents[row].root, row = whole.root, window.documents[row].next
    window.documents[whole.last].next, whole.last = part.root, part.last
    offset = part.time - whole.time
    whole.scatter += part.scatter + offset**2 * part.size * whole.size / size
    whole.time += offset * part.size / size
    whole.first_row, whole.last_row = min(whole.first_row, part.first_row), max(whole.last_row, part.last_row)
    whole.words, whole.volume = whole.words + part.words, whole.volume + part.volume
    whole.size, whole.is_changed, part.size = size, True, 0
    _add_to(work.sums[second], work.sums[first])
    _note_squares(whole, work.sums[second])


@kernel_part
def _take_apart(window: Window, root: int, freed: np.ndarray, count: int) -> int:
    """Make a group of each document of a story, and one of those that must stay. Adds their roots to `freed`."""
    row, staying, last = root, NONE, NONE
    while row != NONE:
        document = window.documents[row]
        following, document.next, document.gained = document.next, NONE, 0
        if document.is_fixed and staying != NONE:
            document.root, window.documents[last].next, last = staying, row, row
        else:
            document.root, freed[count], count = row, row, count + 1
            staying, last = (row, row) if document.is_fixed else (staying, last)
        row = following
    return count


@kernel
def free_grown(window: Window, start: int, growth: float) -> np.ndarray:
    """Take in the edges of the rows from `start`, and return the roots that are to look for a story."""
    documents, end = window.documents, window.habits[0].documents
    freed = np.empty(end, np.int64)
    for row in range(start, end):
        document = documents[row]
        document.story, document.root, document.next, document.degree, document.gained = NONE, row, NONE, 0, 0
        freed[row - start] = row
        for edge in window.edges[row * NEIGHBOURS : (row + 1) * NEIGHBOURS]:
            if edge.document != NONE:
                document.degree += edge.weight
                documents[edge.document].degree += edge.weight
                documents[documents[edge.document].root].gained += 2 * edge.weight
    count = end - start
    for edge in window.edges[start * NEIGHBOURS : end * NEIGHBOURS]:
        if NONE < edge.document < start:
            root = documents[edge.document].root
            is_due = documents[root].gained > min(growth * (documents[root].volume + 0.5), MOST_GAINED)
            if is_due and not documents[root].is_closed:
                count = _take_apart(window, root, freed, count)
    return freed[:count]


@kernel_part
def _needs_offer(work: Workspace, group: Any, bar: float) -> bool:
    """Return whether the group has made none, or it or a likely partner has changed much since."""
    if group.size > 1.25 * group.size_then:
        return True
    if group.partner == NONE or group.odds < bar - 3:
        return False
    size = work.groups[group.partner].size
    return bool(not size or size > 1.25 * group.partner_size_then)


@kernel
def regroup(window: Window, work: Workspace, roots: np.ndarray) -> np.ndarray:
    """Find stories for the groups with these roots, which `free_grown` has given.

    Returns the rows of each group that may have changed, one group after another. Their ids are still the former ones.
    """
    rows = np.empty(window.habits[0].documents, np.int64)
    work.counts[0], freed = 0, len(roots)
    for root in roots:
        work.groups[_load(window, work, root)].is_changed = True
    # Other stories are loaded as they are met. They can be joined, but make no offer.
    for margin in MARGINS:
        for index in range(freed):
            group, bar = work.groups[index], work.tuning.join_odds + margin
            if group.size and _needs_offer(work, group, bar):
                _make_offer(window, work, index)
            if group.size and group.odds > bar and work.groups[group.partner].size:
                _join(window, work, index, int64(group.partner))
                group.odds, group.size_then = NO_ODDS, 0
    count = 0
    for index in range(work.counts[0]):
        group = work.groups[index]
        work.group_at[group.root] = NONE
        if group.size and group.is_changed:
            row, root = group.root, window.documents[group.root]
            if index < freed:
                root.volume, root.rival_odds = group.volume, group.odds
            root.gained = group.volume - root.volume
            while row != NONE:
                rows[count], row, count = row, window.documents[row].next, count + 1
    return rows[:count]
