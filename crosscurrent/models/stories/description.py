"""What is stored of a story: its first report, the headline of each turn, and the earlier stories related to it."""

from collections import defaultdict
from math import sqrt

import numpy as np

from crosscurrent.models.jit import kernel, kernel_part
from crosscurrent.models.stories.window import CAPACITY, NEIGHBOURS, NONE, Window

SURE = 0.6  # a document is surely about its story from this share of the usual centrality...
EARLY_SURE = 0.9  # ...or this, if it stands alone before the rest
OLD_NEWS = 0.7  # what likeness to the turn before counts against a headline
HEADLINE_WORDS = 7  # a document with fewer may be central only because it says so little
RELATED, RELATED_COSINE, RELATED_SUM = 3, 0.2, 0.6  # how many; the least cosine of an edge; and of their sum
_SUMS = 1 << 16
_PLACE_BITS = CAPACITY.bit_length()


def in_story_order(window: Window, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort rows by story and then by time. Also returns where each story starts, and where the last ends."""
    rows = np.sort(rows)
    rows = rows[np.argsort(window.documents["time"][rows], kind="stable")]
    keys = np.sort(window.documents["story"][rows] << _PLACE_BITS | np.arange(len(rows)))  # far faster than lexsort
    stories = np.concatenate([[NONE], keys >> _PLACE_BITS, [NONE]])
    return rows[keys & ((1 << _PLACE_BITS) - 1)], np.flatnonzero(stories[1:] != stories[:-1])


@kernel_part
def _add_terms(window: Window, rows: np.ndarray, factor: float, sums: np.ndarray) -> None:
    """Add the documents' terms to `sums`, times a factor. A factor of 0 clears them."""
    for row in rows:
        document = window.documents[row]
        for posting in window.postings[document.start : document.start + document.terms]:
            sums[posting.key % _SUMS] = sums[posting.key % _SUMS] + factor * posting.weight if factor else 0.0


@kernel_part
def _centralities(window: Window, rows: np.ndarray, before: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """Write each document's mean cosine with the others to `out`, less a share of that with the turn before.

    `sums` is zero before and after.
    """
    share = 1 / max(len(rows) - 1, 1)
    _add_terms(window, rows, share, sums)
    _add_terms(window, before, -OLD_NEWS / max(len(before), 1), sums)
    for i in range(len(rows)):
        document, out[i] = window.documents[rows[i]], 0
        for posting in window.postings[document.start : document.start + document.terms]:
            out[i] += posting.weight * (sums[posting.key % _SUMS] - share * posting.weight)
    _add_terms(window, rows, 0.0, sums)
    _add_terms(window, before, 0.0, sums)


@kernel_part
def _first_sure(window: Window, rows: np.ndarray, centralities: np.ndarray) -> int:
    """Return the place of the earliest document that is no stray."""
    usual, count = 0.0, len(rows)
    for i in range(count):
        usual += centralities[i] / count
    quarter, middle = window.documents[rows[count // 4]].time, window.documents[rows[count // 2]].time
    for i in range(count - 1):
        gap = window.documents[rows[i + 1]].time - window.documents[rows[i]].time
        is_alone = count > 3 and gap > max(2 * (middle - quarter), 0.25)
        if centralities[i] >= (EARLY_SURE if is_alone else SURE) * usual:
            return i
    return count - 1


@kernel
def landmarks(window: Window, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the rows of each turn's first report and headline, as [turns, 2]. The arguments are `in_story_order`."""
    found, count = np.empty((len(rows), 2), np.int64), 0
    sums, centralities = np.zeros(_SUMS, np.float32), np.empty(len(rows), np.float32)
    for story in range(len(starts) - 1):
        before = start = starts[story]
        for end in range(start + 1, starts[story + 1] + 1):
            if end < starts[story + 1] and not window.documents[rows[end]].turn_found:
                continue
            _centralities(window, rows[start:end], rows[before:start], sums, centralities)
            first = _first_sure(window, rows[start:end], centralities) if start == starts[story] else 0
            found[count, 0], best = rows[start + first], -1.0
            for i in range(end - start):
                document = window.documents[rows[start + i]]
                merit = centralities[i] * sqrt(min(document.words / HEADLINE_WORDS, 1.0))
                if merit > best + 1e-3:  # so a copy yields to its original
                    found[count, 1], best = rows[start + i], merit
            before, start, count = start, end, count + 1
    return found[:count]


def related_stories(window: Window, rows: np.ndarray) -> dict[int, tuple[int, ...]]:
    """Return, for the stories of these rows, the earlier ones that their edges lead to most, the closest first."""
    documents, places = window.held, (rows[:, None] * NEIGHBOURS + np.arange(NEIGHBOURS)).ravel()
    places = places[(window.edges["cosine"][places] >= RELATED_COSINE) & (window.edges["document"][places] != NONE)]
    ours, theirs = documents["root"][places // NEIGHBOURS], documents["root"][window.edges["document"][places]]
    sizes = np.bincount(documents["root"])
    times = np.bincount(documents["root"], documents["time"]) / sizes.clip(1)
    kept = (sizes[theirs] > 1) & (times[theirs] < times[ours])
    pairs, pair_of = np.unique(ours[kept].astype(np.int64) * len(sizes) + theirs[kept], return_inverse=True)
    sums = np.bincount(pair_of, window.edges["cosine"][places[kept]])
    order = np.argsort(-sums, kind="stable")[: np.count_nonzero(sums >= RELATED_SUM)]
    related = defaultdict(list)
    for story, earlier in documents["story"][np.column_stack(np.divmod(pairs[order], len(sizes)))].tolist():
        related[story].append(earlier)
    return {story: tuple(earlier[:RELATED]) for story, earlier in related.items()}
