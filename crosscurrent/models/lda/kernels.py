"""One sweep of collapsed Gibbs sampling, for LDA and BLDA.

With the factor c[k] = (n[d,k] + α) / (n[k] + Vβ), a token's weight for topic k is (n[w,k] + β) c[k].

Most words are rare, and are stored sparsely: as the topics of their few tokens, so that Σ n[w,k] c[k] is a sum over
those. The remainder, β Σ c[k], is kept up to date and seldom searched. A common word is in so many topics that a full
row of counts, multiplied `LANES` at a time, is quicker than any list. Both ways draw from the exact conditional.
A token's own topic is weighed apart and tried first, since most tokens stay, and then nothing has to be written.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
_LOOK_AHEAD = 3  # tokens
# For kernels that allocate nothing: counting references to their arrays would cost more than their work.
_UNCOUNTED: dict[str, Any] = {"_nrt": False}
# Its annotations ask callers for the typing context, which numba passes itself.
_intrinsic: Any = intrinsic


class Counts(NamedTuple):
    """A chain's state. Words are numbered commonest first. The topic K, one past the last, is the background."""

    topics: np.ndarray  # uint16; a rare word's tokens lie together, at `topics[starts[w]:starts[w + 1]]`
    places: np.ndarray  # uint32, where each token of the corpus is in `topics`
    starts: np.ndarray  # uint32
    table: np.ndarray  # n[w,k] of the common words, then a row of zeros; padded to a multiple of LANES above K
    totals: np.ndarray  # float64 [K + 1], n[k] + Vβ; infinite for the background, so that its factor is 0


def _vector(kind: ir.Type) -> ir.VectorType:
    return ir.VectorType(kind, LANES)


def _lanes(numbers: Any) -> ir.Constant:
    return _vector(ir.IntType(32))(list(numbers))


def _repeated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    first = builder.insert_element(_vector(value.type)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _lanes([0] * LANES))


@_intrinsic
def _weigh_row(typing: Any, row: Any, factors: Any, sums: Any, beta: Any, skipped: Any) -> Any:
    """The sum of (row + beta) * factors but for one topic, in vector registers: numba's own loop stays scalar.

    Topic k is in lane k % LANES. `sums` gets the running sum down each lane, then that across the lanes' totals.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        row, factors, sums = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3))
        zeros = _vector(ir.FloatType())(None)

        def block(array: Any, index: ir.Value) -> ir.Value:
            return builder.gep(builder.bitcast(array.data, _vector(array.data.type.pointee).as_pointer()), [index])

        blocks = builder.udiv(row.nitems, row.nitems.type(LANES))
        total, topics = (cgutils.alloca_once_value(builder, start) for start in (zeros, _lanes(range(LANES))))
        with cgutils.for_range(builder, blocks) as loop:
            counts = builder.uitofp(builder.load(block(row, loop.index), align=2), zeros.type)
            smoothed = builder.fadd(counts, _repeated(builder, values[3]))
            weights = builder.fmul(smoothed, builder.load(block(factors, loop.index), align=4))
            is_skipped = builder.icmp_unsigned("==", builder.load(topics), _repeated(builder, values[4]))
            builder.store(builder.fadd(builder.load(total), builder.select(is_skipped, zeros, weights)), total)
            builder.store(builder.load(total), block(sums, loop.index), align=4)
            builder.store(builder.add(builder.load(topics), _lanes([LANES] * LANES)), topics)
        across = builder.load(total)
        for shift in (1, 2, 4, 8):
            shifted = builder.shuffle_vector(zeros, across, _lanes(range(LANES - shift, 2 * LANES - shift)))
            across = builder.fadd(across, shifted)
        builder.store(across, block(sums, blocks), align=4)
        return builder.extract_element(across, ir.IntType(32)(LANES - 1))

    return types.float32(row, factors, sums, types.float32, types.uint32), generate


@_intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching `array.flat[index]` into the cache."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, into_every_cache, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, for_reading, into_every_cache, as_data])

    return types.void(array, types.int64), generate


@njit(cache=True, nogil=True, forceinline=True, **_UNCOUNTED)
def _search_row(sums: np.ndarray, draw: np.float32) -> np.uint64:
    """Counts rather than stops, since a mispredicted branch costs more than the whole loop."""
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


@njit(cache=True, nogil=True, forceinline=True, **_UNCOUNTED)
def _weigh_tokens(topics: np.ndarray, start: int, end: int, factors: np.ndarray, own: int) -> tuple[np.float32, int]:
    """Σ n[w,k] c[k] over the other topics, and n[w,k] of the token's own."""
    total, own_count = np.float32(0), 0
    for place in range(start, end):
        total += factors[topics[place]] * np.float32(topics[place] != own)
        own_count += topics[place] == own
    return total, own_count


@njit(cache=True, nogil=True, forceinline=True, **_UNCOUNTED)
def _search_tokens(topics: np.ndarray, start: int, end: int, factors: np.ndarray, own: int, draw: float) -> int:
    total = np.float32(0)
    for place in range(start, end):
        total += factors[topics[place]] * np.float32(topics[place] != own)
        if draw < total:
            return topics[place]
    return own


@njit(cache=True, nogil=True, forceinline=True, error_model="numpy", **_UNCOUNTED)
def _count(topic: int, step: int, local: np.ndarray, totals: np.ndarray, factors: np.ndarray) -> float:
    """Add a token to a topic, or take one away. Returns by how much the topic's factor rose."""
    before = np.float64(factors[topic])
    local[topic] += step
    totals[topic] += step
    factors[topic] = local[topic] / totals[topic]
    return factors[topic] - before


@njit(cache=True, nogil=True, error_model="numpy", **_UNCOUNTED)
def _sweep_document(
    words: np.ndarray,
    places: np.ndarray,
    draws: np.ndarray,
    counts: Counts,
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
                _prefetch(table, coming * table.shape[1] + column)
        else:
            _prefetch(topics, starts[coming])
        row, listed = table[min(word, common)], 0.0
        if word < common:
            others, own_count = _weigh_row(row, factors, sums, beta, old), row[old]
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
                _weigh_row(row, factors, sums, beta, old)
            new = min(_search_row(sums, np.float32(draw - listed)), size - np.uint64(1))
        topics[places[token]] = new
        row[old] -= word < common
        row[new] += word < common
        factor_sum += _count(old, -1, local, totals, factors) + _count(new, 1, local, totals, factors)


@njit(cache=True, nogil=True)
def _aligned_zeros(length: int) -> np.ndarray:
    """No vector of these straddles two cache lines."""
    room = np.zeros(length + LANES, np.float32)
    start = LANES - np.int64(room.ctypes.data) // room.itemsize % LANES
    return room[start : start + length]


@njit(cache=True, nogil=True)
def sweep(
    offsets: np.ndarray,
    words: np.ndarray,
    counts: Counts,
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
