"""Finds texts' forms in a compiled scan, by way of a table that remembers every piece it has met.

A piece is what lies between the ASCII characters that no form can hold. The rules of its language cut it into forms
once, when it is new to the table.
"""

import secrets
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from crosscurrent.models.jit import bare_kernel, kernel_part
from crosscurrent.models.simd import prefetch

_JOINERS = b"'.-&"  # that a form may have inside it
_SEPARATOR, _JOINER, _LETTER = range(3)
_KINDS = np.array([_LETTER if b > 127 or chr(b).isalnum() else _JOINER * (b in _JOINERS) for b in range(256)], np.uint8)
_ONE, _EIGHT, _ODD = np.uint64(1), np.uint64(8), np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_SLOTS = 1 << 16  # at first


class PieceTable:
    """Numbers pieces by a 64-bit hash, as words are known. Its seed is secret, so no text can aim at a collision."""

    def __init__(self) -> None:
        self._seed = np.uint64(secrets.randbits(64))
        self._slots = np.zeros((_SLOTS, 2), np.uint64)  # a hash and its piece's number
        self._starts = np.zeros(1, np.int32)  # piece `p` has `rows[starts[p]:starts[p + 1]]`
        self._rows = np.empty(0, np.int32)

    @property
    def bytes(self) -> int:
        return self._slots.nbytes + self._starts.nbytes + self._rows.nbytes

    def scan(
        self, texts: Sequence[str], learn: Callable[[list[str]], tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each text's offset among the forms, each form's number by first appearance, and each number's row.

        `learn` gives each new piece's offset among their forms, and those forms' rows.
        """
        offsets, pieces, new = self._number(texts)
        ends, rows = learn(new)
        starts = self._starts = np.concatenate([self._starts, self._starts[-1] + ends[1:]], dtype=np.int32)
        rows = self._rows = np.concatenate([self._rows, rows], dtype=np.int32)
        numbers, distinct = np.full(rows.max(initial=0) + 1, -1, np.int32), np.empty(len(rows), np.int32)
        written = np.empty(_count_forms(pieces, starts), np.intp)
        count = _list_forms(offsets, pieces, starts, rows, numbers, written, distinct)
        return offsets, written, distinct[:count]

    def _number(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Return each text's offset among the pieces, each piece's number, and the pieces that are new."""
        encoded = [text.encode() for text in texts]
        joined = b" ".join([*encoded, bytes(8)])
        text, eights = np.frombuffer(joined, np.uint8), np.ndarray(len(joined) - 7, "<u8", joined, strides=1)
        bounds = np.fromiter(accumulate((len(each) + 1 for each in encoded), initial=0), np.int64)
        offsets, pieces = np.zeros(len(bounds), np.int64), np.empty(len(text) // 2, np.int32)
        spans, new = np.empty((np.diff(bounds).max(initial=0) // 2 + 1, 3), np.uint64), np.empty(len(text), np.uint8)
        done, known, size = 0, len(self._starts) - 1, 0
        while True:
            done, known, size = _number_pieces(
                text, eights, bounds, self._seed, self._slots, spans, offsets, pieces, new, done, known, size
            )
            if done == len(texts):
                return offsets, pieces[: offsets[-1]], str(new[:size].data, "utf-8").split(" ")[:-1]
            full, self._slots = self._slots, np.zeros((2 * len(self._slots), 2), np.uint64)
            _move_slots(full, self._slots)


@kernel_part
def _find_pieces(text: np.ndarray, first: int, stop: int, spans: np.ndarray) -> np.uint64:
    """Note the start and end of each piece of one text, and return their number. No branch depends on the text."""
    count, start, end = np.uint64(0), np.uint64(first), np.uint64(0)
    for place in range(np.uint64(first), np.uint64(stop)):
        kind = _KINDS[text[place]]
        end = place + _ONE if kind == _LETTER else end  # no form ends with a joiner, so a piece ends at its last letter
        spans[count, 0], spans[count, 1] = start, end
        count += np.uint64((kind == _SEPARATOR) & (end > start))
        start = place + _ONE if kind == _SEPARATOR else start
    return count


@kernel_part
def _hash(eights: np.ndarray, start: np.uint64, end: np.uint64, seed: np.uint64) -> np.uint64:
    """Return a piece's hash, which is never 0. `eights` holds the eight bytes from each place."""
    key = seed
    while start < end:
        key = (key ^ eights[start] & _MASKS[min(end - start, _EIGHT)]) * _ODD
        key = (key ^ key >> np.uint64(32)) * (seed | _ONE)
        key, start = key ^ key >> np.uint64(29), start + _EIGHT
    return max(key, _ONE)


@kernel_part
def _slot(slots: np.ndarray, key: np.uint64) -> np.uint64:
    """Return the slot that holds a hash, or else the empty one where it belongs."""
    slot = key & np.uint64(len(slots) - 1)
    while slots[slot, 0] != key and slots[slot, 0]:
        slot = slot + _ONE & np.uint64(len(slots) - 1)
    return slot


@bare_kernel
def _number_pieces(
    text: np.ndarray,
    eights: np.ndarray,
    bounds: np.ndarray,
    seed: np.uint64,
    slots: np.ndarray,
    spans: np.ndarray,
    offsets: np.ndarray,
    pieces: np.ndarray,
    new: np.ndarray,
    done: int,
    known: int,
    size: int,
) -> tuple[int, int, int]:
    """Fill in `offsets` and `pieces`, and write each new piece and a space to `new`, while the slots have room.

    The last three arguments, which are returned, count the texts done, the pieces known and the bytes written.
    """
    while done < len(bounds) - 1:
        found = np.int64(_find_pieces(text, bounds[done], bounds[done + 1], spans))
        if 2 * (known + found) > len(slots):
            break
        for piece in range(found):
            spans[piece, 2] = _hash(eights, spans[piece, 0], spans[piece, 1], seed)
            prefetch(slots, 2 * np.int64(spans[piece, 2] & np.uint64(len(slots) - 1)))
        for piece in range(found):
            slot = _slot(slots, spans[piece, 2])
            if not slots[slot, 0]:
                slots[slot, 0], slots[slot, 1] = spans[piece, 2], known
                for place in range(spans[piece, 0], spans[piece, 1]):
                    new[size], size = text[place], size + 1
                new[size], size, known = ord(" "), size + 1, known + 1
            pieces[offsets[done] + piece] = slots[slot, 1]
        offsets[done + 1], done = offsets[done] + found, done + 1
    return done, known, size


@bare_kernel
def _move_slots(full: np.ndarray, slots: np.ndarray) -> None:
    for old in range(len(full)):
        if full[old, 0]:
            slot = _slot(slots, full[old, 0])
            slots[slot, 0], slots[slot, 1] = full[old, 0], full[old, 1]


@bare_kernel
def _count_forms(pieces: np.ndarray, starts: np.ndarray) -> int:
    count = 0
    for piece in pieces:
        count += starts[np.uint32(piece) + _ONE] - starts[np.uint32(piece)]
    return count


@bare_kernel
def _list_forms(
    offsets: np.ndarray,
    pieces: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    written: np.ndarray,
    distinct: np.ndarray,
) -> int:
    """Fill in `written` and `distinct`, and turn the offsets into those of forms. Return how many are distinct."""
    first, size, count = np.uint64(0), np.uint64(0), 0
    for text in range(1, len(offsets)):
        for place in range(first, np.uint64(offsets[text])):
            piece = np.uint32(pieces[place])
            for entry in range(np.uint64(starts[piece]), np.uint64(starts[piece + _ONE])):
                row = np.uint32(rows[entry])
                if numbers[row] < 0:
                    numbers[row], distinct[count], count = count, row, count + 1
                written[size], size = numbers[row], size + _ONE
        first, offsets[text] = np.uint64(offsets[text]), size
    return count
