"""The addresses that pages link to. The filter, the period and the zone go along from page to page."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from flask import request, url_for

from crosscurrent.dashboard import asking


def carried() -> dict[str, str]:
    """The zone is always spelled out, so that an address shows another reader the same days."""
    given = {name: asking.text(name) for name in ("where", "since", "until")} | {"zone": asking.readers_zone()}
    return _written(given)


def href(view: str, **arguments: Any) -> str:
    """None removes an argument that would be carried."""
    return url_for(view if "." in view else f"pages.{view}", **_written(carried() | arguments))


def amended(**changes: Any) -> str:
    """This page's address, with some arguments changed. None removes one."""
    query = urlencode(_written(carried() | request.args.to_dict() | {"page": None, "edit": None} | changes))
    return request.path + "?" * bool(query) + query


def _written(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.isoformat(timespec="minutes") if isinstance(value, datetime) else value
        for name, value in arguments.items()
        if value not in (None, "")
    }
