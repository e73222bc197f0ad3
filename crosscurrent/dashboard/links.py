"""The addresses that pages link to. The filter, the period and the zone go along from page to page."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from flask import current_app, request, url_for

from crosscurrent.dashboard import asking
from crosscurrent.query.analysis import Focus
from crosscurrent.query.documents import Selection
from crosscurrent.query.parameters import SYNONYMS, read_arguments


def carried() -> dict[str, str]:
    """Return the arguments that go along. The zone is spelled out, so that another reader sees the same days."""
    search, where = asking.text("q"), asking.text("where")
    where = Focus(where).narrowed(search) if search else where
    period = {name: asking.text(name) for name in ("since", "until")}
    return _written({"where": where, **period, "zone": asking.readers_zone()})


def page_filter() -> str | None:
    """Return the filter for this page's very documents, with the topic or source in its address. None if none can."""
    given = request.args.to_dict() | (request.view_args or {})
    if request.endpoint == "pages.source":
        given["source"] = given.get("name")
    where, own = carried().get("where", ""), Selection(**read_arguments(Selection, given)).as_filter()
    return Focus(where or None).narrowed(own) if own else None if own is None else where


def href(view: str, /, **arguments: Any) -> str:
    """Return a view's address. None removes an argument that would be carried."""
    endpoint = view if "." in view else f"pages.{view}"
    if endpoint not in current_app.view_functions:  # a question's own page
        endpoint, arguments = "pages.question", arguments | {"question": view}
    return url_for(endpoint, **_written(carried() | arguments))


def download(listing: str, extension: str, /, **arguments: Any) -> str:
    """Return the address of a question's rows, with the arguments that this page was given."""
    question, given = asking.question(listing)
    own = {name: value for name, value in given.items() if SYNONYMS.get(name, name) in question.parameters}
    arguments = own | carried() | {"q": None} | arguments
    return href("downloads.download", listing=listing, extension=extension, **arguments)


def amended(**changes: Any) -> str:
    """Return this page's address, with some arguments changed. None removes one."""
    query = urlencode(_written(request.args.to_dict() | carried() | {"q": None, "page": None, "edit": None} | changes))
    return request.path + "?" * bool(query) + query


def _written(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.isoformat(timespec="minutes") if isinstance(value, datetime) else value
        for name, value in arguments.items()
        if value not in (None, "")
    }
