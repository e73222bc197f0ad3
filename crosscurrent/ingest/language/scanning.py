"""Numbers the distinct pieces of a large batch of texts, in a kernel. `indexing` says what a piece is."""

from collections.abc import Sequence

import numpy as np

from crosscurrent.ingest.language.indexing import BLANKED, JOINERS, Numbered
from crosscurrent.models.jit import kernel, kernel_part

_SEPARATOR, _JOINER, _LETTER = range(3)
_ONE, _ODD, _TOP_BIT = np.uint64(1), np.uint64(0x9E3779B97F4A7C15), np.uint64(1 << 63)
_KINDS = np.array([_SEPARATOR if byte == ord(" ") else _LETTER - (byte in JOINERS) for byte in BLANKED], np.uint8)


def scan(texts: Sequence[bytes]) -> Numbered[bytes]:
    """Return the texts, which are under 2 GB in all, as pieces. No piece ends with a joiner."""
    joined = b"".join(texts)
    offsets, numbers, spans = _number_pieces(np.frombuffer(joined, np.uint8), np.cumsum([0, *map(len, texts)]), _KINDS)
    return Numbered(offsets, numbers, [joined[start:end] for start, end in zip(*spans.T.tolist(), strict=True)])


@kernel_part
def _find_pieces(text: np.ndarray, first: int, stop: int, kinds: np.ndarray, spans: np.ndarray) -> int:
    """Note the start and end of each piece of one text, and return their number. No branch depends on the text."""
    count, start, end = np.uint64(0), np.uint64(first), np.uint64(0)
    for place in range(np.uint64(first), np.uint64(stop)):
        kind = kinds[text[place]]
        end = place + _ONE if kind == _LETTER else end  # no form ends with a joiner, so a piece ends at its last letter
        spans[count, 0], spans[count, 1] = start, end
        count += np.uint64((kind == _SEPARATOR) & (end > start))
        start = place + _ONE if kind == _SEPARATOR else start
    spans[count, 0], spans[count, 1] = start, end
    return int(np.int64(count) + (end > start))


@kernel_part
def _key(text: np.ndarray, start: int, end: int) -> np.uint64:
    """Return a piece's key: its own bytes up to seven, or else a hash of them with the top bit set."""
    key = np.uint64(0)
    for place in range(np.uint64(start), np.uint64(end)):
        key = (key << np.uint64(8) | np.uint64(text[place])) ^ (key >> np.uint64(56)) * _ODD
    return key if end - start < 8 else key | _TOP_BIT


@kernel_part
def _slot(key: np.uint64, slots: np.ndarray) -> np.uint64:
    return key * _ODD >> np.uint64(32) & np.uint64(len(slots) - 1)


@kernel
def _number_pieces(text: np.ndarray, bounds: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each text's offset among the pieces, each piece's number, and the start and end of each number.

    The hash table grows, so as to stay in the processor's cache. A slot holds a key and its number.
    """
    most = len(text) // 2 + len(bounds)
    offsets, numbers = np.zeros(len(bounds), np.int64), np.empty(most, np.int32)
    spans, known = np.empty((most, 2), np.int32), np.empty((most, 2), np.int32)
    slots, distinct, count = np.zeros((1024, 2), np.uint64), 0, 0
    for index in range(len(bounds) - 1):
        found = _find_pieces(text, bounds[index], bounds[index + 1], kinds, spans)
        while 2 * (distinct + found) > len(slots):
            full, slots = slots, np.zeros((4 * len(slots), 2), np.uint64)
            for old in range(len(full)):
                slot = _slot(full[old, 0], slots)
                while full[old, 0] and slots[slot, 0]:
                    slot = slot + _ONE & np.uint64(len(slots) - 1)
                if full[old, 0]:
                    slots[slot, 0], slots[slot, 1] = full[old, 0], full[old, 1]
        for piece in range(found):
            start, end = spans[piece, 0], spans[piece, 1]
            key = _key(text, start, end)
            slot = _slot(key, slots)
            while slots[slot, 0] and not (slots[slot, 0] == key and _is_same(text, start, end, known, slots[slot, 1])):
                slot = slot + _ONE & np.uint64(len(slots) - 1)
            if not slots[slot, 0]:
                slots[slot, 0], slots[slot, 1], known[distinct, 0], known[distinct, 1] = key, distinct, start, end
                distinct += 1
            numbers[count] = slots[slot, 1]
            count += 1
        offsets[index + 1] = count
    return offsets, numbers[:count], known[:distinct]


@kernel_part
def _is_same(text: np.ndarray, start: int, end: int, known: np.ndarray, number: int) -> bool:
    """Return whether two pieces that have the same key have the same bytes."""
    if end - start < 8:
        return True
    other, differences = np.uint64(known[number, 0]), np.uint8(0)
    if known[number, 1] - known[number, 0] != end - start:
        return False
    for place in range(np.uint64(end - start)):
        differences |= text[other + place] ^ text[np.uint64(start) + place]
    return bool(differences == 0)
