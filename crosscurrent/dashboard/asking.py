"""From a request's query string to the query layer's arguments."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from flask import current_app, request

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, Focus, Latest
from crosscurrent.query.axis import read_zone
from crosscurrent.query.documents import Selection
from crosscurrent.query.saved_watches import list_watches

_LARGEST_NUMBER = 2**53


def text(name: str) -> str | None:
    return request.args.get(name, "").strip() or None


def whole(name: str, least: int = 0) -> int | None:
    if (given := text(name)) is None:
        return None
    if not (given.isdecimal() and len(given) < 20 and least <= int(given) < _LARGEST_NUMBER):
        raise UserError(f"{name} is a whole number from {least}, not {given[:40]!r}")
    return int(given)


def flag(name: str) -> bool:
    return (text(name) or "0").lower() not in ("0", "false", "no")


def page() -> int:
    return whole("page", least=1) or 1


def latest() -> Latest:
    return current_app.extensions["run"]


def readers_zone() -> str | None:
    """The address's, or else the browser's."""
    with suppress(UserError):  # a zone that the browser knows and we do not
        return text("zone") or read_zone(unquote(request.cookies.get("zone", ""))).key
    return None


def analysis(default_zone: str | None = None) -> Analysis:
    where, strict = text("where"), True
    if where:  # a watch's own filter may name a source that has yet to appear
        strict = all(watch.where != where for watch in list_watches(latest().analysis().snapshot))
    focus = Focus(where, text("since"), text("until"), strict=strict)
    return latest().analysis(text("zone") or default_zone, text("unit"), text("end"), focus)


def selection() -> Selection:
    if (fingerprint := text("fingerprint")) and not re.fullmatch(r"-?[0-9]{1,19}", fingerprint):
        raise UserError(f"a fingerprint is a whole number, not {fingerprint[:40]!r}")
    drill, subtopic = text("drill"), whole("subtopic")
    return Selection(
        topic=whole("topic"),
        theme=whole("theme"),
        source=text("source"),
        search=text("q"),
        story=whole("story"),
        id=request.args.get("id") or None,
        fingerprint=int(fingerprint) if fingerprint else None,
        subtopic=(drill, subtopic) if drill and subtopic is not None else None,
    )


def topic_filters() -> dict[str, Any]:
    return {"theme": whole("theme"), "source": text("source"), "reach": text("reach"), "hidden": flag("hidden")}


def story_filters() -> dict[str, Any]:
    return {"topic": whole("topic"), "theme": whole("theme"), "source": text("source"), "search": text("q")}
