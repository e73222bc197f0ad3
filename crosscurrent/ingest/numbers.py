"""Numbers as people write them. The patterns serve both Python and DuckDB."""

import re
from collections.abc import Sequence
from typing import Any

from crosscurrent.ingest.settings import DecimalMark

MAX_DIGITS = 15  # a longer whole number does not survive a spreadsheet or a browser
MULTIPLES = {"k": 1e3, "K": 1e3, "千": 1e3, "천": 1e3, "w": 1e4, "万": 1e4, "萬": 1e4, "만": 1e4, "M": 1e6}
MULTIPLES |= {"亿": 1e8, "億": 1e8, "억": 1e8, "B": 1e9, "bn": 1e9}
WIDE, NARROW = "０１２３４５６７８９．，％＋－−＄￥\u00a0\u202f\u2009", "0123456789.,%+--$¥   "
_CURRENCY = "[$€£¥₹₩₽]"
# Its groups are the sign, the digits and the multiple. A comma before three digits separates thousands.
NUMBER = (
    rf"(-?)(?:{_CURRENCY} ?)?"
    rf"(-?(?:(?:[1-9]\d{{0,2}}(?:[, ']\d{{3}})+|0|[1-9]\d{{0,{MAX_DIGITS - 1}}})"
    r"(?:\.\d+|,\d\d?)?|\.\d+)(?:[eE](?:[-+]\d\d?|-\d{3}))?)"
    rf" ?({'|'.join(MULTIPLES)})?\+?(?: ?(?:{_CURRENCY}|[%元円원]))?"
)
# What stands among numbers for a missing one.
NO_NUMBER = r"(?i:n[/.]?a\.?|nan|null|none|unknown|-?inf(?:inity)?|[-–—.?]+|#[\w/]+[!?]?)"

_NUMBER = re.compile(NUMBER, re.ASCII)
_TO_NARROW = str.maketrans(WIDE, NARROW)
_SEPARATORS: dict[DecimalMark, str] = {".": ",", ",": "."}  # of thousands, by the decimal mark
_NOTATIONS = {
    mark: re.compile(
        rf"((?:-|{_CURRENCY} ?){{0,2}})"
        rf"(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}](\d+))?((?:[eE][-+]\d+)?(?: ?(?:{_CURRENCY}|{'|'.join(MULTIPLES)}|[%元円원+]))*)",
        re.ASCII,
    )
    for mark, group in _SEPARATORS.items()
}


def read_number(cell: Any) -> float | None:
    """Return the number that a cell stands for, such as 12000 for "1.2万", or None."""
    if isinstance(cell, int | float):
        return None if isinstance(cell, bool) else float(cell)
    if not isinstance(cell, str) or not (found := _NUMBER.fullmatch(cell.strip().translate(_TO_NARROW))):
        return None
    digits = re.sub(r"[, ']", "", re.sub(r",(\d\d?)$", r".\1", found[2]))
    return round(float(digits) * MULTIPLES.get(found[3], 1) * (-1 if found[1] else 1), MAX_DIGITS)


def in_plain_notation(cell: str, mark: DecimalMark) -> str | None:
    """Return a number with a decimal point and no separator of thousands, or None if `mark` makes no number of it."""
    if not (found := _NOTATIONS[mark].fullmatch(cell if cell.isascii() else cell.translate(_TO_NARROW))):
        return None
    before, whole, fraction, after = found.groups()
    whole = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    return f"{before}{whole}.{fraction}{after}" if fraction else f"{before}{whole}{after}"


def possible_marks(cells: Sequence[str]) -> set[DecimalMark]:
    """Return the decimal marks that fit all of a column's numbers. Empty if over a fifth of its cells are none."""
    fitting = [{mark for mark in _NOTATIONS if in_plain_notation(cell[:50], mark)} for cell in cells]
    return set() if 5 * fitting.count(set()) > len(cells) else set(_NOTATIONS).intersection(*filter(None, fitting))
