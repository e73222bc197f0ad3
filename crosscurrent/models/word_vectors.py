"""Static word vectors. A text's vector is the sum of its pieces' rows in one table.

The English rows are the `wordllama` package's (MIT). Its two files are read directly, since its own loader may
download. Other languages' words get fixed random rows, so there only shared words and characters make texts alike.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

DIMENSION = 256
_ENGLISH_ROWS, _RANDOM_ROWS = 32_000, 16_384
PIECES = _ENGLISH_ROWS + _RANDOM_ROWS
_RANDOM_ELEMENT = 0.7  # gives a row the length of an English noun's
_LONGEST_WORD = 64


def english_pieces(word: str) -> list[int]:
    """Return a word's rows. A name that has a row of its own only with a capital gets that one."""
    forms = (word[:_LONGEST_WORD], word[:_LONGEST_WORD].capitalize())
    return min((list(_tokenizer().encode(form, add_special_tokens=False).ids) for form in forms), key=len)


def foreign_pieces(form: str, stem: int, concept: str = "") -> list[int]:
    """Return rows for a word's stem, for its Han characters, and for the English word that it is listed under."""
    keys = [stem >> 1, *(ord(character) for character in form if "\u3400" <= character <= "\u9fff")]
    return [_ENGLISH_ROWS + key % _RANDOM_ROWS for key in keys] + (english_pieces(concept) if concept.isalpha() else [])


def summed(pieces: sparse.csr_array) -> np.ndarray:
    """Return float32 [texts, DIMENSION] for the weights of pieces in texts, [texts, PIECES]."""
    used, columns = np.unique(pieces.indices, return_inverse=True)
    rows = _english_table()[used[used < _ENGLISH_ROWS]].astype(np.float32)
    if len(rows) < len(used):
        signs = np.unpackbits(_random_bits()[used[len(rows) :] - _ENGLISH_ROWS], axis=1).astype(np.float32) * 2 - 1
        rows = np.concatenate([rows, _RANDOM_ELEMENT * signs])
    weights = pieces.data.astype(np.float32)
    return sparse.csr_array((weights, columns, pieces.indptr), shape=(pieces.shape[0], len(used))) @ rows


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return the rows scaled to length 1. Rows of zeros stay."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _package_file(name: str) -> str:
    spec = find_spec("wordllama")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'wordllama'", name="wordllama")
    return str(Path(spec.origin).parent / name)


@cache
def _tokenizer() -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(_package_file("tokenizers/l2_supercat_tokenizer_config.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # needed from version 1.0


@cache
def _english_table() -> np.ndarray:
    from safetensors.numpy import load_file

    return load_file(_package_file("weights/l2_supercat_256.safetensors"))["embedding.weight"]


@cache
def _random_bits() -> np.ndarray:
    """Return fixed random bits. Stored models depend on them, and numpy never changes a raw stream."""
    raw = np.random.PCG64(0).random_raw(_RANDOM_ROWS * DIMENSION // 64)
    return np.asarray(raw, "<u8").view(np.uint8).reshape(_RANDOM_ROWS, -1)
