"""One sweep of collapsed Gibbs sampling, for LDA and BLDA.

With the factor c[k] = (n[d,k] + α) / (n[k] + Vβ), a token's weight for topic k is (n[w,k] + β) c[k].

Most words are rare, and are stored sparsely: as the topics of their few tokens, so that Σ n[w,k] c[k] is a sum over
those. The remainder, β Σ c[k], is kept up to date and seldom searched. A common word is in so many topics that a full
row of counts, multiplied `LANES` at a time, is quicker than any list. Both ways draw from the exact conditional.
A token's own topic is weighed apart and tried first, since most tokens stay, and then nothing has to be written.
"""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled
from crosscurrent.models.simd import LANES, prefetch, weigh_row

_LOOK_AHEAD = 3  # tokens
# Kernels that allocate nothing have `_nrt=False`: counting references to their arrays would cost more than their work.


class LdaCounts(NamedTuple):
    """A chain's state. Words are numbered commonest first. The topic K, one past the last, is the background."""

    topics: np.ndarray  # uint16; a rare word's tokens lie together, at `topics[starts[w]:starts[w + 1]]`
    places: np.ndarray  # uint32, where each token of the corpus is in `topics`
    starts: np.ndarray  # uint32
    table: np.ndarray  # n[w,k] of the common words, then a row of zeros; padded to a multiple of LANES above K
    totals: np.ndarray  # float64 [K + 1], n[k] + Vβ; infinite for the background, so that its factor is 0


@compiled(forceinline=True, _nrt=False)
def _search_row(sums: np.ndarray, draw: np.float32) -> np.uint64:
    """Find the topic of a draw. It counts rather than stops, as a mispredicted branch costs more than the loop."""
    width = np.uint64(len(sums) - LANES)
    topic = np.uint64(0)
    for lane in range(LANES - 1):
        topic += np.uint64(sums[width + np.uint64(lane)] <= draw)
    draw -= sums[width + topic - np.uint64(1)] * np.float32(topic > 0)
    blocks = len(sums) // LANES - 1
    while blocks > 1:
        half = blocks // 2
        topic += np.uint64(half * LANES * (sums[topic + np.uint64((half - 1) * LANES)] <= draw))
        blocks -= half
    return topic


@compiled(forceinline=True, _nrt=False)
def _weigh_tokens(topics: np.ndarray, start: int, end: int, factors: np.ndarray, own: int) -> tuple[np.float32, int]:
    """Return Σ n[w,k] c[k] over the other topics, and n[w,k] of the token's own."""
    total, own_count = np.float32(0), 0
    for place in range(start, end):
        total += factors[topics[place]] * np.float32(topics[place] != own)
        own_count += topics[place] == own
    return total, own_count


@compiled(forceinline=True, _nrt=False)
def _search_tokens(topics: np.ndarray, start: int, end: int, factors: np.ndarray, own: int, draw: float) -> int:
    total = np.float32(0)
    for place in range(start, end):
        total += factors[topics[place]] * np.float32(topics[place] != own)
        if draw < total:
            return topics[place]
    return own


@compiled(forceinline=True, error_model="numpy", _nrt=False)
def _count(topic: int, step: int, local: np.ndarray, totals: np.ndarray, factors: np.ndarray) -> float:
    """Add a token to a topic, or take one away. Returns by how much the topic's factor rose."""
    before = np.float64(factors[topic])
    local[topic] += step
    totals[topic] += step
    factors[topic] = local[topic] / totals[topic]
    return factors[topic] - before


@compiled(error_model="numpy", _nrt=False)
def _sweep_document(
    words: np.ndarray,
    places: np.ndarray,
    draws: np.ndarray,
    counts: LdaCounts,
    alpha: float,
    beta: float,
    background: np.ndarray,
    threshold: float,
    local: np.ndarray,
    factors: np.ndarray,
    sums: np.ndarray,
) -> None:
    topics, _, starts, table, totals = counts
    size, common = np.uint64(len(totals) - 1), np.uint64(len(table) - 1)
    local[:] = alpha
    for place in places:
        local[topics[place]] += 1
    for topic in range(size):
        factors[topic] = local[topic] / totals[topic]
    factor_sum = 0.0
    for topic in range(size):
        factor_sum += factors[topic]
    for token in range(len(words)):
        word, old = words[token], np.uint64(topics[places[token]])
        coming = words[min(token + _LOOK_AHEAD, len(words) - 1)]
        if coming < common:
            for column in range(0, table.shape[1], 2 * LANES):
                prefetch(table, coming * table.shape[1] + column)
        else:
            prefetch(topics, starts[coming])
        row, listed = table[min(word, common)], 0.0
        if word < common:
            others, own_count = weigh_row(row, factors, sums, beta, old), row[old]
        else:
            listed, own_count = _weigh_tokens(topics, starts[word], starts[word + 1], factors, old)
            others = listed + beta * (factor_sum - factors[old])
        own = (own_count - 1 + beta) * (local[old] - 1) / (totals[old] - 1)
        # The topics' weights leave out the document's normaliser, so the background's is multiplied by it.
        unowned = background[word] * (len(words) - (old != size) + (size + 1) * alpha - local[size])
        mass = own + others + unowned
        draw = draws[token] * mass - own
        if draw >= others or unowned > threshold * mass:
            new = size
        elif draw < 0:
            continue
        elif draw < listed:
            new = np.uint64(_search_tokens(topics, starts[word], starts[word + 1], factors, old, draw))
        else:
            if word >= common:
                weigh_row(row, factors, sums, beta, old)
            new = min(_search_row(sums, np.float32(draw - listed)), size - np.uint64(1))
        topics[places[token]] = new
        row[old] -= word < common
        row[new] += word < common
        factor_sum += _count(old, -1, local, totals, factors) + _count(new, 1, local, totals, factors)


@compiled()
def _aligned_zeros(length: int) -> np.ndarray:
    """Return zeros aligned so that no vector of them straddles two cache lines."""
    room = np.zeros(length + LANES, np.float32)
    start = LANES - np.int64(room.ctypes.data) // room.itemsize % LANES
    return room[start : start + length]


@compiled()
def sweep(
    offsets: np.ndarray,
    words: np.ndarray,
    counts: LdaCounts,
    alpha: float,
    beta: float,
    background: np.ndarray,
    threshold: float,
    draws: np.ndarray,
) -> None:
    """Resample every token in place, with one uniform draw each."""
    width = counts.table.shape[1]
    scratch = np.empty(len(counts.totals)), _aligned_zeros(width), _aligned_zeros(width + LANES)
    for document in range(len(offsets) - 1):
        own = slice(offsets[document], offsets[document + 1])
        _sweep_document(
            words[own], counts.places[own], draws[own], counts, alpha, beta, background, threshold, *scratch
        )
