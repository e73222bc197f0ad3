"""Long lists, a page at a time."""

from collections.abc import Mapping
from typing import Any

Contents = dict[str, Any]
Asked = Mapping[str, Any]  # a page's arguments, which it hands on to a question

PAGE_ROWS = 36


def page_of(rows: Any, page: int, size: int = PAGE_ROWS) -> Any:
    return rows[(page - 1) * size : page * size]


def paged(name: str, rows: Any, page: int, size: int = PAGE_ROWS) -> Contents:
    """Return one page of a list or a data frame under a name, with what the pager needs."""
    return {name: page_of(rows, page, size), "count": len(rows), "has_more": len(rows) > page * size}
