"""Tables as Parquet bytes. The one module that calls fastparquet."""

import io
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import fastparquet
import numpy as np
import pandas as pd

from crosscurrent.store.schema import SCHEMAS

Columns = Mapping[str, Any]  # lists or arrays, all of one length

_DTYPES = {
    "VARCHAR": object,
    "BLOB": object,
    "BIGINT": "Int64",
    "UBIGINT": "uint64",
    "DOUBLE": "float64",
    "BOOLEAN": "boolean",
}
_ROW_GROUP_ROWS, _SORTED_GROUP_ROWS = 50_000, 4_000
_FILTERING = threading.Lock()  # warning filters belong to the whole process


class Encoded(NamedTuple):
    data: bytes
    rows: int


def encode_table(table: str, columns: Columns) -> Encoded:
    """Encode columns as Parquet. Times are epoch seconds. None, NaN and a column that is not given are null."""
    schema, nulls = SCHEMAS[table], [None] * len(next(iter(columns.values()), ()))
    frame = pd.DataFrame({name: _series(columns.get(name, nulls), kind) for name, kind in schema.items()})
    return encode_frame(frame, _blobs(table))


def encode_rows(table: str, rows: Iterable[Sequence[Any]]) -> Encoded:
    """Encode rows that each hold the first columns of the schema, in its order."""
    return encode_table(table, dict(zip(SCHEMAS[table], zip(*rows, strict=True), strict=False)))


def encode_frame(frame: pd.DataFrame, blobs: Sequence[str] = (), sorted_by: str | None = None) -> Encoded:
    """Encode a frame as Parquet. Columns must be flat, and times in microseconds: fastparquet garbles the rest.

    A reader can find a value of the column `sorted_by` without reading the whole file.
    """
    texts = {name: object for name in frame if isinstance(frame[name].dtype, pd.StringDtype)}
    buffer = io.BytesIO()
    with _FILTERING, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # fastparquet's use of pandas, for zoned times
        fastparquet.write(
            buffer,
            frame.astype(texts),
            row_group_offsets=_SORTED_GROUP_ROWS if sorted_by else _ROW_GROUP_ROWS,
            stats=[sorted_by] if sorted_by else "auto",
            compression={"_default": {"type": "ZSTD", "args": {"level": 1}}},
            write_index=False,
            object_encoding={name: "bytes" if name in blobs else "utf8" for name in frame},
        )
    return Encoded(buffer.getvalue(), len(frame))


def decode_frame(data: bytes) -> pd.DataFrame:
    with _FILTERING, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return fastparquet.ParquetFile(io.BytesIO(data)).to_pandas()


def decode_table(table: str, data: bytes) -> dict[str, np.ndarray]:
    """Decode what `encode_table` wrote. Whole numbers come as floats, so that NaN can stand for null."""
    frame = _conformed(table, decode_frame(data))
    return {name: _array(frame[name], kind) for name, kind in SCHEMAS[table].items()}


def concatenate(table: str, files: Iterable[bytes]) -> Encoded:
    frames = [_conformed(table, decode_frame(data)) for data in files]
    return encode_frame(pd.concat(frames, ignore_index=True), _blobs(table))


def _blobs(table: str) -> list[str]:
    return [name for name, kind in SCHEMAS.get(table, {}).items() if kind == "BLOB"]


def _conformed(table: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Give a frame today's columns. An older format lacks some, and a closed window has more than `documents`."""
    if table not in SCHEMAS:
        return frame
    nulls = [None] * len(frame)
    return pd.DataFrame(
        {name: frame[name] if name in frame else _series(nulls, kind) for name, kind in SCHEMAS[table].items()}
    )


def _series(values: Any, kind: str) -> pd.Series:
    if kind == "TIMESTAMPTZ":
        microseconds = np.round(np.array(values, np.float64) * 1e6)
        return pd.Series(microseconds.astype("datetime64[us]")).dt.tz_localize("UTC")
    return pd.Series(values, dtype=_DTYPES[kind])


def _array(series: pd.Series, kind: str) -> np.ndarray:
    if kind == "TIMESTAMPTZ":
        times = series.to_numpy("datetime64[us]")
        return np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1e6)
    if kind in ("BIGINT", "DOUBLE"):
        return series.to_numpy(np.float64, na_value=np.nan)
    if kind == "UBIGINT":
        return series.to_numpy(np.uint64)
    return series.to_numpy(object, na_value=None)
