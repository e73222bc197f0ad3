"""What the reader of every format yields."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from crosscurrent.ingest.records import Fault


class Ending(IntEnum):
    """How sure it is that a record's writer had finished it. Only the end of a file leaves any doubt."""

    WHOLE = 0
    UNSURE = 1  # it looks whole, but more could follow
    CUT_SHORT = 2


class Row(NamedTuple):
    number: int  # for people: its line, or its row or place in the file
    content: Mapping | Fault
    ending: Ending = Ending.WHOLE
    # Where the next record begins, in formats that can be entered there: a byte offset, and the lines before it.
    resume: tuple[int, int] = (0, 0)
    remaining: int | None = None  # the rows after it, in formats that state their number
