"""The quick way to the forms of a large batch.

A compiled scan cuts the texts at the ASCII characters that no form can hold, and numbers the distinct pieces. The
usual rules then run once for each distinct piece, so the two ways have one definition of a form.
"""

from collections.abc import Callable, Sequence

import numpy as np

from crosscurrent.ingest.language.indexing import IndexedForms
from crosscurrent.models.jit import kernel

_SEPARATOR, _JOINER, _LETTER = range(3)
_KINDS = np.array(
    [_LETTER if byte > 127 or chr(byte).isalnum() else _JOINER * (chr(byte) in "'.-&") for byte in range(256)], np.uint8
)


def scan(texts: Sequence[str], split: Callable[[str], list[str]]) -> IndexedForms:
    """The same as `IndexedForms.of(map(split, texts))`, for texts with no underscore, and under 2 GB in all."""
    encoded = [text.encode() for text in texts]
    joined = b"".join(encoded)
    text = np.frombuffer(joined, np.uint8)
    offsets, found = _find_pieces(text, np.cumsum([0, *map(len, encoded)]), _KINDS)
    written, distinct = _number_pieces(text, found)
    pieces = [joined[start:end].decode() for start, end in zip(*distinct[:, :2].T.tolist(), strict=True)]
    inner = IndexedForms.of([piece] if piece.isascii() and piece.isalnum() else split(piece) for piece in pieces)
    offsets, written = _expand(offsets, written, inner.offsets, inner.written)
    return IndexedForms(offsets, written, inner.forms)


@kernel
def _find_pieces(text: np.ndarray, bounds: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each text's offset among the pieces, and each piece's start, end and hash."""
    offsets, pieces = np.zeros(len(bounds), np.int64), np.empty((len(text) // 2 + len(bounds), 3), np.int32)
    count = 0
    for index in range(len(bounds) - 1):
        start, end, running, hashed = bounds[index], 0, 0, 0
        for place in range(bounds[index], bounds[index + 1] + 1):
            kind = kinds[text[place]] if place < bounds[index + 1] else _SEPARATOR
            if kind != _SEPARATOR:
                running = (running ^ int(np.int64(text[place]))) * 0x01000193 & 0x7FFFFFFF
                if kind == _LETTER:  # no form ends with a joiner, so a piece ends at its last letter
                    end, hashed = place + 1, running
                continue
            if end > start:
                pieces[count, 0], pieces[count, 1], pieces[count, 2] = start, end, hashed ^ hashed >> 15
                count += 1
            start, running = place + 1, 0
        offsets[index + 1] = count
    return offsets, pieces[:count]


@kernel
def _number_pieces(text: np.ndarray, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's number, and the start, end and hash of each number. The table grows, so as to stay in the cache."""
    numbers, known = np.empty(len(pieces), np.int32), np.empty_like(pieces)
    slots, distinct = np.full(1024, -1, np.int32), 0
    for index in range(len(pieces)):
        start, length, hashed = pieces[index, 0], pieces[index, 1] - pieces[index, 0], pieces[index, 2]
        slot = hashed & len(slots) - 1
        while slots[slot] >= 0:
            other, same = slots[slot], 0
            if known[other, 2] == hashed and known[other, 1] - known[other, 0] == length:
                while same < length and text[known[other, 0] + same] == text[start + same]:
                    same += 1
            if same == length:
                break
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            known[distinct, 0], known[distinct, 1], known[distinct, 2] = start, start + length, hashed
            slots[slot], distinct = distinct, distinct + 1
        numbers[index] = slots[slot]
        if 2 * distinct > len(slots):
            slots = np.full(4 * len(slots), -1, np.int32)
            for other in range(distinct):
                slot = known[other, 2] & len(slots) - 1
                while slots[slot] >= 0:
                    slot = slot + 1 & len(slots) - 1
                slots[slot] = other
    return numbers, known[:distinct]


@kernel
def _expand(
    offsets: np.ndarray, pieces: np.ndarray, form_offsets: np.ndarray, forms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From texts as pieces and pieces as forms, to texts as forms."""
    count = 0
    for piece in pieces:
        count += form_offsets[piece + 1] - form_offsets[piece]
    ends, written, count = np.zeros_like(offsets), np.empty(count, np.int32), 0
    for index in range(1, len(offsets)):
        for piece in pieces[offsets[index - 1] : offsets[index]]:
            for place in range(form_offsets[piece], form_offsets[piece + 1]):
                written[count] = forms[place]
                count += 1
        ends[index] = count
    return ends, written
