"""The JSON API: a route for each question, and the edits."""

from typing import Any

import orjson
from flask import Blueprint, Response, request

from crosscurrent import curation
from crosscurrent.dashboard import asking
from crosscurrent.dashboard.edits import make_edit, read_request
from crosscurrent.errors import UserError
from crosscurrent.query import saved_watches, topics

api = Blueprint("api", __name__, url_prefix="/api")

_DEFAULT_LIMIT = 20


def as_json(value: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, mimetype="application/json")


@api.get("/<name>")
@api.get("/stories/<int:story>", defaults={"name": "story"})
@api.get("/topics/<int:topic>", defaults={"name": "topic"})
@api.get("/topics/<int:topic>/questions", defaults={"name": "questions"})
def answer(name: str, **ids: int) -> Response:
    question, given = asking.question(name)
    limit = (
        {"limit": min(question.parameters["limit"].default, _DEFAULT_LIMIT)} if "limit" in question.parameters else {}
    )
    return as_json(question.answer(asking.analysis(), limit | given | ids))


@api.patch("/topics/<int:topic>")
def edit(topic: int) -> Response:
    changes = request.get_json(force=True, silent=True)
    kinds = {"name": str, "hidden": bool, "merge_into": int}
    if (
        not isinstance(changes, dict)
        or len(changes) != 1
        or any(type(v) is not kinds.get(k) for k, v in changes.items())
    ):
        raise UserError('send one change as JSON: {"name": "Late parcels"}, {"hidden": true} or {"merge_into": 4}')
    if "name" in changes:
        curation.rename(asking.analysis(), topic, changes["name"])
    elif "hidden" in changes:
        curation.hide(asking.analysis(), [topic], changes["hidden"])
    else:
        curation.merge(asking.analysis(), [topic], changes["merge_into"])
    return as_json(topics.describe_topic(asking.analysis(), topic))


@api.post("/edits")
def any_edit() -> Response:
    if not isinstance(fields := request.get_json(force=True, silent=True), dict):
        raise UserError('send an edit as JSON, such as {"action": "move", "documents": "refund", "new": "Refunds"}')
    return as_json(make_edit(asking.analysis(), read_request(fields)))


@api.post("/watches")
def save_watch() -> Response:
    watch = request.get_json(force=True, silent=True)
    if not isinstance(watch, dict) or {key: type(value) for key, value in watch.items()} != {"name": str, "where": str}:
        raise UserError('send a watch as JSON: {"name": "Refunds", "where": "refund"}')
    return as_json(saved_watches.save_watch(asking.analysis().snapshot, watch["name"], watch["where"]))


@api.delete("/watches")
def delete_watch() -> Response:
    saved_watches.delete_watch(asking.analysis().snapshot, asking.text("name") or "")
    return Response(status=204)
