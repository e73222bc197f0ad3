"""The JSON API. docs/dashboard.md describes each route."""

from dataclasses import asdict
from typing import Any

import orjson
from flask import Blueprint, Response, request

from crosscurrent.dashboard import asking
from crosscurrent.errors import UserError
from crosscurrent.store import curation
from crosscurrent.store.queries import arrivals, documents, timelines, topics, trends, typical, wording
from crosscurrent.store.queries.health import health as job_health
from crosscurrent.store.queries.subtopics import latest_drill
from crosscurrent.store.queries.tree import trees

api = Blueprint("api", __name__, url_prefix="/api")

_DEFAULT_DOCUMENTS = 20


def as_json(value: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, mimetype="application/json")


@api.get("/summary")
def summary() -> Response:
    return as_json(topics.summarise(asking.analysis()))


@api.get("/themes")
def themes() -> Response:
    listed = topics.list_themes(asking.analysis())
    return as_json([vars(theme) | {"topics": [topic.topic for topic in theme.topics]} for theme in listed])


@api.get("/topics")
def topic_list() -> Response:
    analysis, search = asking.analysis(), asking.text("q")
    if search:
        return as_json(topics.search_topics(analysis, search, **asking.topic_filters()))
    return as_json(topics.list_topics(analysis, **asking.topic_filters()))


@api.get("/topics/<int:topic>")
def topic(topic: int) -> Response:
    analysis = asking.analysis()
    found = topics.describe_topic(analysis, topic)
    words = wording.topic_wordings(analysis, [found.topic])[found.topic]
    return as_json(
        asdict(found) | {"wording": words, "arrivals": arrivals.arrivals_of(analysis, [(found.topic, None)])[0]}
    )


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


@api.get("/sources")
def sources() -> Response:
    return as_json(topics.list_sources(asking.analysis()))


@api.get("/timeline")
def timeline() -> Response:
    return as_json(timelines.timeline_of(asking.analysis(), asking.whole("topic"), asking.whole("theme")))


@api.get("/bursts")
def bursts() -> Response:
    return as_json(trends.rises(asking.analysis(), asking.whole("topic")))


@api.get("/documents")
def document_list() -> Response:
    analysis, selection, limit = asking.analysis(), asking.selection(), asking.whole("limit", 1) or _DEFAULT_DOCUMENTS
    if asking.flag("typical"):
        return as_json(typical.typical_listing(analysis, selection, limit))
    return as_json(documents.latest_documents(analysis, selection, limit, asking.whole("offset") or 0))


@api.get("/tree")
def tree() -> Response:
    return as_json(trees(asking.analysis()))


@api.get("/subtopics")
def subtopics() -> Response:
    return as_json(latest_drill(asking.analysis(), asking.whole("topic"), asking.whole("theme")))


@api.get("/health")
def health() -> Response:
    return as_json(job_health(asking.analysis()))
