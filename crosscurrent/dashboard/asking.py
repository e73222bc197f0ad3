"""The run, as a request's address asks to see it."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from flask import abort, current_app, request

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, Latest
from crosscurrent.query.axis import read_zone
from crosscurrent.query.documents import Selection
from crosscurrent.query.parameters import read_arguments
from crosscurrent.query.question import Question, analyse
from crosscurrent.results.questions import QUESTIONS

# Addresses that are not a question's name, with the arguments that they stand for.
_SHORT_NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "split": ("split_by", {}),
    "split-timeline": ("split_by", {"per": "period"}),
    "edits": ("history", {}),
    "leanings": ("coverage", {}),
}


def text(name: str) -> str | None:
    return request.args.get(name, "").strip() or None


def latest() -> Latest:
    return current_app.extensions["run"]


def readers_zone() -> str | None:
    """Return the time zone that the address names, or else the browser's."""
    with suppress(UserError):  # a zone that the browser knows and we do not
        return text("zone") or text("timezone") or read_zone(unquote(request.cookies.get("zone", ""))).key
    return None


def analysis() -> Analysis:
    """Return the run for a program, which gets the job's time zone unless it names another."""
    return analyse(latest(), request.args)


def readers_analysis() -> Analysis:
    """Return the run for a person, in their browser's time zone."""
    return analyse(latest(), request.args.to_dict() | {"zone": readers_zone()})


def selection() -> Selection:
    return Selection(**read_arguments(Selection, request.args))


def question(name: str) -> tuple[Question, dict[str, Any]]:
    """Return the question at an address, and the request's arguments for it."""
    name, implied = _SHORT_NAMES.get(name, (name, {}))
    if name not in QUESTIONS:
        abort(404, "There is nothing at this address.")
    return QUESTIONS[name], request.args.to_dict() | implied
