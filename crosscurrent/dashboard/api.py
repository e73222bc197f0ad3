"""The JSON API. docs/dashboard.md describes each route."""

from typing import Any

import orjson
from flask import Blueprint, Response, request

from crosscurrent import curation
from crosscurrent.dashboard import asking
from crosscurrent.dashboard.edits import make_edit, read_request
from crosscurrent.errors import UserError
from crosscurrent.query import (
    arrivals,
    documents,
    rises,
    saved_watches,
    splits,
    spread,
    stories,
    timelines,
    topics,
    typical,
    wording,
)
from crosscurrent.query.attributes import attribute_types
from crosscurrent.query.changes import KINDS, compare_periods
from crosscurrent.query.health import health as job_health
from crosscurrent.query.health import job_status, list_rejects
from crosscurrent.query.leanings import leanings
from crosscurrent.query.subtopics import describe_drill, latest_drill, list_drills
from crosscurrent.query.tree import filtered_tree, filtered_trees, trees
from crosscurrent.query.watches import list_watches

api = Blueprint("api", __name__, url_prefix="/api")

_DEFAULT_LIMIT = 20


def as_json(value: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, mimetype="application/json")


@api.get("/summary")
def summary() -> Response:
    analysis = asking.analysis()
    about = {
        "stories": stories.count_stories(analysis),
        "leads_with": "stories" if stories.leads_with_stories(analysis) else "topics",
        "attributes": attribute_types(analysis.snapshot),
        "job": job_status(analysis),
    }
    return as_json(vars(topics.summarise(analysis)) | about)


@api.get("/stories")
def story_list() -> Response:
    analysis, order = asking.analysis(), asking.text("order") or "largest"
    listed = stories.list_stories(analysis, order, *_reach(), **asking.story_filters())
    firsts = spread.first_documents(analysis, listed)
    return as_json([vars(story) | {"first_report": first} for story, first in zip(listed, firsts, strict=True)])


@api.get("/stories/<int:story>")
def story(story: int) -> Response:
    analysis = asking.analysis()
    found = stories.describe_story(analysis, story)
    followed = spread.follow_stories(analysis, [found])[found.story]
    reports = [
        vars(arrival) | {"id": document.id, "url": document.url}
        for arrival, document in spread.first_reports(analysis, found, found.sources)
    ]
    return as_json(
        vars(found) | {"first_report": followed.first_report, "arrivals": reports, "absent": followed.absent}
    )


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
    question = found.topic, None
    about = {
        "wording": wording.topic_wordings(analysis, [found.topic])[found.topic],
        "arrivals": arrivals.arrivals_of(analysis, [question])[0],
        "first_document": arrivals.first_documents(analysis, [question])[0],
    }
    return as_json(vars(found) | about)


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


@api.get("/topics/<int:topic>/questions")
def questions(topic: int) -> Response:
    return as_json(curation.questions(asking.analysis(), topic, asking.whole("limit", 1) or 10))


@api.get("/edits")
def history() -> Response:
    return as_json(curation.history(asking.analysis()))


@api.post("/edits")
def any_edit() -> Response:
    if not isinstance(fields := request.get_json(force=True, silent=True), dict):
        raise UserError('send an edit as JSON, such as {"action": "move", "documents": "refund", "new": "Refunds"}')
    return as_json(make_edit(asking.analysis(), read_request(fields)))


@api.get("/sources")
def sources() -> Response:
    return as_json(topics.list_sources(asking.analysis()))


@api.get("/boilerplate")
def boilerplate() -> Response:
    return as_json(topics.list_boilerplate(asking.analysis(), asking.text("source")))


@api.get("/timeline")
def timeline() -> Response:
    analysis, story = asking.analysis(), asking.whole("story")
    if story is not None:
        analysis = stories.around_story(analysis, stories.describe_story(analysis, story))
    return as_json(timelines.timeline_of(analysis, asking.whole("topic"), asking.whole("theme")))


@api.get("/bursts")
def bursts() -> Response:
    analysis = asking.analysis()
    found = rises.rises_in(analysis, asking.whole("topic"))
    firsts = arrivals.first_documents(analysis, [rises.question_of(rise) for rise in found])
    return as_json([vars(rise) | {"first_document": first} for rise, first in zip(found, firsts, strict=True)])


@api.get("/changes")
def changes() -> Response:
    comparison = compare_periods(asking.analysis())
    ranked = sorted(comparison.topics.values(), key=lambda change: -change.documents)
    return as_json(vars(comparison) | {"topics": ranked} | {kind: getattr(comparison, kind) for kind in KINDS})


@api.get("/split")
def split() -> Response:
    return as_json(splits.split_by(asking.analysis(), asking.text("by") or "source", asking.selection()))


@api.get("/coverage")
def coverage() -> Response:
    return as_json(leanings(asking.analysis(), asking.text("source") or ""))


@api.get("/watches")
def watch_list() -> Response:
    return as_json(list_watches(asking.analysis()))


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


@api.get("/count")
def count() -> Response:
    return as_json({"documents": documents.count_documents(asking.analysis(), asking.selection())})


@api.get("/documents")
def document_list() -> Response:
    analysis, selection, (limit, offset) = asking.analysis(), asking.selection(), _reach()
    if asking.flag("typical"):
        return as_json(typical.typical_listing(analysis, selection, limit))
    return as_json(documents.latest_documents(analysis, selection, limit, offset, asking.flag("fold_copies")))


@api.get("/tree")
def tree() -> Response:
    analysis = asking.analysis()
    filtered = {words: filtered_tree(analysis, tree) for tree, words in filtered_trees(analysis).items()}
    return as_json(trees(analysis) | ({"filtered": filtered} if filtered else {}))


@api.get("/subtopics")
def subtopics() -> Response:
    if drill := asking.text("drill"):
        return as_json(describe_drill(asking.analysis(), drill))
    return as_json(latest_drill(asking.analysis(), asking.whole("topic"), asking.whole("theme")))


@api.get("/drills")
def drills() -> Response:
    return as_json(list_drills(asking.analysis(), asking.whole("topic"), asking.whole("theme")))


@api.get("/rejects")
def rejects() -> Response:
    return as_json(list_rejects(asking.analysis(), asking.text("source"), asking.text("reason"), *_reach()))


@api.get("/health")
def health() -> Response:
    return as_json(job_health(asking.analysis()))


def _reach() -> tuple[int, int]:
    return asking.whole("limit", 1) or _DEFAULT_LIMIT, asking.whole("offset") or 0
