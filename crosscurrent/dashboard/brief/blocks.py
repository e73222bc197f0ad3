"""What a brief is made of. Both formats are drawn from these, so they cannot say different things."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from crosscurrent.dashboard.brief.chart import BarChart, LineChart

# Control characters, and those that would turn the direction of the text around them.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_WORD = 20


@dataclass(frozen=True)
class Phrase:
    """A piece of a line that is set apart or linked. Users' text always stands in one."""

    text: str
    style: Literal["plain", "strong", "quiet", "marked"] = "plain"
    url: str | None = None


Line = Sequence[str | Phrase]


@dataclass(frozen=True)
class Mix:
    """The parts of a whole, in the order of the brief's legend, and a word on them."""

    shares: Sequence[float]
    caption: str


@dataclass(frozen=True)
class Column:
    title: str
    kind: Literal["text", "name", "list", "count", "mix"] = "text"


Cell = Sequence[Line] | Mix


@dataclass(frozen=True)
class Section:
    """A list or a table, with a note under it."""

    title: str
    items: Sequence[Line] = ()
    columns: Sequence[Column] = ()
    rows: Sequence[Sequence[Cell]] = ()
    note: str = ""


@dataclass(frozen=True)
class Brief:
    title: str
    scope: Line
    summary: Sequence[Line]
    chart: BarChart | LineChart | None = None
    sections: Sequence[Section] = ()
    legend: dict[str, str] = field(default_factory=dict)  # the colour of each part of a Mix
    method: str = ""


def clipped(text: str, width: int) -> str:
    """Put text on one line, cut at a word with … if it is too wide. A Chinese character counts as two."""
    text = " ".join(_UNPRINTABLE.sub(" ", html.unescape(text[: 20 * width])).split())
    widths = accumulate(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
    if (fitting := sum(total <= width for total in widths)) == len(text):
        return text
    space = text.rfind(" ", max(fitting - _LONGEST_WORD, fitting // 2), fitting)
    return text[: space if space > 0 else fitting - 1].rstrip(" ,;:") + "…"


def named(text: str, width: int = 48) -> Phrase:
    return Phrase(clipped(text, width), "strong")


def series(lines: Sequence[Line], last: str = " and ") -> list[str | Phrase]:
    """Join items as in "a; b and c". Semicolons are used because names have commas of their own."""
    joins = ["", *["; "] * (len(lines) - 2), last][: len(lines)]
    return [piece for join, line in zip(joins, lines, strict=True) for piece in (join, *line)]
