from collections.abc import Sequence
from typing import Any, TypeVar

Contents = dict[str, Any]
Row = TypeVar("Row")

PAGE_ROWS = 36


def page_of(rows: Sequence[Row], page: int, size: int = PAGE_ROWS) -> Sequence[Row]:
    return rows[(page - 1) * size : page * size]
