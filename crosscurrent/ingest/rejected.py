"""What a reject keeps of its record: all of it, within the size limit, but for the columns that are private."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from crosscurrent.ingest.keeping import is_private

_HIDDEN = "***"
_IDENTIFYING = ("id", "url", "link")  # as fields, these are stored with every document
_JSON_PAIR = re.compile(r'"(\w[^"\\]{0,80})"(\s*:\s*)(?:"[^"\\]*(?:\\.[^"\\]*)*"?|\d[\d.]*)')


def kept_record(record: Mapping | str | bytes, limit: int) -> str:
    """Return a decoded record as JSON, and any other as it was written. A byte that is no text becomes `\\xNN`."""
    if isinstance(record, Mapping):
        try:
            record = json.dumps(_without_private(record), ensure_ascii=False, default=str)
        except RecursionError:
            return ""
    else:
        record = record.decode(errors="surrogateescape") if isinstance(record, bytes) else record
        record = _JSON_PAIR.sub(_hidden_pair, record[:limit].rstrip("\r\n"))
    try:
        data = record[:limit].encode(errors="surrogateescape")
    except UnicodeError:
        data = record[:limit].encode(errors="backslashreplace")
    return data.decode(errors="backslashreplace").replace("\0", r"\x00")


def written_row(line: str, cells: Sequence[str], names: Sequence[str], delimiter: str) -> str:
    """Return a table's row as it was written. Any cells too many are taken to be pieces of its longest."""
    if not cells or not (private := [place for place, name in enumerate(names) if _is_hidden(name)]):
        return line
    longest, extra = max(range(len(cells)), key=lambda place: len(cells[place])), max(0, len(cells) - len(names))
    # The longest cell may itself be a key or an address.
    hidden = {place + extra for place in private if place + extra >= longest} | {p for p in private if p <= longest}
    hidden -= {longest} if extra and " " in cells[longest].strip() else set()
    return delimiter.join(_HIDDEN if place in hidden else cell for place, cell in enumerate(cells))


def _is_hidden(name: Any) -> bool:
    return str(name).lower() not in _IDENTIFYING and is_private(name)


def _hidden_pair(pair: re.Match[str]) -> str:
    return f'"{pair[1]}"{pair[2]}"{_HIDDEN}"' if _is_hidden(pair[1]) else pair[0]


def _without_private(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _HIDDEN if _is_hidden(key) else _without_private(each) for key, each in value.items()}
    return list(map(_without_private, value)) if isinstance(value, list) else value
