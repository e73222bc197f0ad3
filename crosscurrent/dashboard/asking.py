"""From a request's query string to the query layer's arguments."""

from typing import Any

from flask import current_app, request

from crosscurrent.errors import UserError
from crosscurrent.store.queries.analysis import Analysis, Focus, Latest
from crosscurrent.store.queries.documents import Selection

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


def latest() -> Latest:
    return current_app.extensions["run"]


def analysis(default_zone: str | None = None) -> Analysis:
    return latest().analysis(
        text("zone") or default_zone, text("unit"), text("end"), Focus(text("where"), text("since"), text("until"))
    )


def selection() -> Selection:
    return Selection(whole("topic"), whole("theme"), text("source"), text("q"))


def topic_filters() -> dict[str, Any]:
    return {"theme": whole("theme"), "source": text("source"), "reach": text("reach"), "hidden": flag("hidden")}
