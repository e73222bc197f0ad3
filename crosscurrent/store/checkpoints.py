"""The model's state in files: saved whole now and then, and in between as patches against the commit before."""

import json
import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Checkpoint
from crosscurrent.store.parquet import Encoded, decode_frame, encode_frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

States = dict[str, dict[str, np.ndarray]]  # named arrays, by the part of the job that owns them

_SMALLEST_PREFIX = 8  # that Zstandard takes
_WINDOW_LOGS = zstd.CompressionParameter.window_log.bounds()


class ArrayRow(NamedTuple):
    """A row of a checkpoint's file. In a patch, `data` is compressed against the array's last bytes, or is None."""

    part: str
    name: str
    dtype: str
    shape: str
    data: bytes | None


Saved = Encoded | list[ArrayRow]  # a whole state's file, or rows for a patch


class StateSaver:
    """Remembers the state that an actor saved last, so that only what has changed need leave the actor."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str], bytes | None] = {}

    def save(self, states: States, whole: bool) -> Saved:
        rows, last = _rows(states), self._last
        self._last = {row[:2]: row.data for row in rows}
        if whole:
            return encode_arrays(rows)
        return [row._replace(data=_difference(last.get(row[:2]), row.data or b"")) for row in rows]


def encode_states(states: States) -> Encoded:
    return encode_arrays(_rows(states))


def encode_arrays(rows: Iterable[ArrayRow]) -> Encoded:
    return encode_frame(pd.DataFrame(list(rows), columns=list(ArrayRow._fields), dtype=object), ["data"])


def read_states(store: Store, checkpoint: Checkpoint) -> States:
    """Return a checkpoint's arrays, with its patches applied. Raise DamagedFileError unless every file is whole."""
    rows = {row[:2]: row for file in checkpoint.files for row in _decoded(store.read(file))}
    for file in checkpoint.patches:
        last = {key: row.data for key, row in rows.items()}
        rows = {
            row[:2]: row._replace(data=_patched(last.get(row[:2]) or b"", row.data))
            for row in _decoded(store.read(file))
        }
    states: States = {}
    for part, name, dtype, shape, data in rows.values():
        states.setdefault(part, {})[name] = np.frombuffer(data or b"", dtype).reshape(json.loads(shape))
    return states


def _rows(states: States) -> list[ArrayRow]:
    return [
        ArrayRow(part, name, array.dtype.str, json.dumps(array.shape), array.tobytes())
        for part, state in states.items()
        for name, array in state.items()
    ]


def _decoded(data: bytes) -> list[ArrayRow]:
    return [ArrayRow(*row) for row in decode_frame(data).to_numpy(object, na_value=None)]


def _difference(old: bytes | None, new: bytes) -> bytes | None:
    if new == old:
        return None
    old, parameter = old or b"", zstd.CompressionParameter
    window_log = int(np.clip((len(old) + len(new)).bit_length(), *_WINDOW_LOGS))
    options: dict[int, int] = {
        parameter.compression_level: 1,
        parameter.enable_long_distance_matching: 1,
        parameter.window_log: window_log,
    }
    return zstd.compress(new, options=options, zstd_dict=_prefix(old))


def _patched(old: bytes, difference: bytes | None) -> bytes:
    if difference is None:
        return old
    return zstd.decompress(difference, _prefix(old), {zstd.DecompressionParameter.window_log_max: _WINDOW_LOGS[1]})


def _prefix(old: bytes) -> tuple[zstd.ZstdDict, int] | None:
    return zstd.ZstdDict(old, is_raw=True).as_prefix if len(old) >= _SMALLEST_PREFIX else None
