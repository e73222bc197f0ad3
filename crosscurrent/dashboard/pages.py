"""The pages. Everything that a page shows follows from its address, so any view can be linked to."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlencode

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from crosscurrent.dashboard import asking, contents
from crosscurrent.dashboard.rendering import Frame
from crosscurrent.errors import UserError
from crosscurrent.store import curation
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.axis import UNITS, read_zone

pages = Blueprint("pages", __name__)

_CARRIED = ("zone", "unit", "end")  # from page to page


@pages.get("/")
def overview() -> str:
    return _page("overview.html", contents.overview)


@pages.get("/new")
def news() -> str:
    return _page("news.html", contents.news, _page_number())


@pages.get("/sources")
def sources() -> str:
    return _page("sources.html", contents.coverage, asking.whole("theme"), asking.text("reach"), _page_number())


@pages.get("/topics")
def topics() -> str:
    return _page("topics.html", contents.topic_list, _page_number(), **asking.topic_filters())


@pages.get("/themes/<int:theme>")
def theme(theme: int) -> str:
    return _page("theme.html", contents.theme, theme)


@pages.get("/topics/<int:topic>")
def topic(topic: int) -> str:
    return _page("topic.html", contents.topic, topic)


@pages.post("/topics/<int:topic>")
def edit(topic: int) -> ResponseReturnValue:
    analysis, action = _analysis(), request.form.get("action")
    if action == "rename":
        curation.rename(analysis, topic, request.form.get("name", ""))
    elif action == "merge":
        # The list of suggestions fills in "4: its name".
        into = request.form.get("into", "").partition(":")[0].strip().lstrip("#")
        if not into.isdecimal() or len(into) > 18:
            raise UserError("choose the topic to merge into from the list, or type its number")
        curation.merge(analysis, [topic], int(into))
    elif action in ("hide", "show"):
        curation.hide(analysis, [topic], action == "hide")
    return redirect(_href("topic", topic=_analysis().entry(topic).topic), 303)


@pages.get("/tree")
def tree() -> str:
    return _page("tree.html", contents.tree)


@pages.get("/documents")
def documents() -> str:
    return _page("documents.html", contents.document_list, asking.selection(), asking.flag("typical"), _page_number())


@pages.get("/health")
def health() -> str:
    return _page("health.html", contents.health)


@pages.get("/commit")
def commit() -> str:
    """Lets an open page learn that a live job has moved on."""
    return str(asking.latest().store.latest().progress.serial)


def _page(template: str, gather: Callable[..., contents.Contents], *arguments: Any, **options: Any) -> str:
    analysis = _analysis()
    about = {
        "view": str(request.endpoint).removeprefix("pages."),
        "asked": request.args,
        "amended": _amended,
        "carried": _carried(),
        "page": _page_number(),
        "units": UNITS,
    }
    return Frame(analysis, _href).render(template, gather(analysis, *arguments, **options) | about)


def _analysis() -> Analysis:
    browser_zone = None
    with suppress(UserError):  # a zone that the browser knows and we do not
        browser_zone = read_zone(unquote(request.cookies.get("zone", ""))).key
    return asking.analysis(browser_zone)


def _page_number() -> int:
    return asking.whole("page", least=1) or 1


def _carried() -> dict[str, str]:
    return {name: value for name in _CARRIED if (value := asking.text(name))}


def _href(view: str, **arguments: Any) -> str:
    return url_for(f"pages.{view}", **_written(_carried() | arguments))


def _amended(**changes: Any) -> str:
    """This page's address, with some arguments changed. None removes one."""
    query = urlencode(_written(request.args.to_dict() | {"page": None} | changes))
    return request.path + "?" * bool(query) + query


def _written(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.isoformat(timespec="minutes") if isinstance(value, datetime) else value
        for name, value in arguments.items()
        if value not in (None, "")
    }
