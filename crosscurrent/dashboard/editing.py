"""The pages by which people correct the model: the forms' target, the confirmation, the history and the review."""

from typing import Any

import orjson
from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from crosscurrent import curation
from crosscurrent.curation import Change
from crosscurrent.dashboard import asking, contents, links
from crosscurrent.dashboard.edits import EditRequest, make_edit, read_request
from crosscurrent.dashboard.pages import show
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Selection, names_of

editing = Blueprint("editing", __name__)


@editing.get("/edits")
def history() -> ResponseReturnValue:
    return show("history.html", contents.history)


@editing.get("/topics/<int:topic>/review")
def review(topic: int) -> ResponseReturnValue:
    return show("review.html", contents.review, topic=topic)


@editing.post("/edits")
@editing.post("/topics/<int:topic>", endpoint="edit_topic")
def edit(topic: int | None = None) -> ResponseReturnValue:
    """With `ask` in the form, it only says what would change, on a page that posts the same form again."""
    analysis, form = asking.readers_analysis(), request.form
    fields: dict[str, Any] = {name: form[name] for name in EditRequest.model_fields if name in form}
    fields = {name: value for name, value in fields.items() if value.strip() or name == "name"}
    topic = form.get("topic", type=int) if topic is None else topic
    if topic is not None:
        curation.require_unmerged(analysis, topic)
        fields["topic"] = topic
    if fields.get("action") in ("move", "exclude", "split_story"):
        fields["documents"] = _all_listed(analysis, asking.selection()) if form.get("scope") == "all" else _ticked()
    asked = read_request(fields | {"dry_run": "ask" in form})
    change = make_edit(analysis, asked)
    if asked.dry_run:
        return show(
            "confirm.html", lambda analysis: {"change": change, "form": form, "back": _subject_page(asked, topic)}
        )
    return redirect(_destination(asked, change, topic), 303)


def _ticked() -> list[Any]:
    try:
        ticked = [orjson.loads(name) for name in request.form.getlist("document")]
    except orjson.JSONDecodeError:
        raise UserError("a document is named by its source and id, as a JSON list") from None
    if not ticked:
        raise UserError("no document was ticked, so nothing was changed")
    return ticked


def _all_listed(analysis: Analysis, selection: Selection) -> curation.Documents:
    """As a filter where one can say it, since the history then shows what was chosen."""
    if analysis.focus.has_period or (own := selection.as_filter()) is None:
        return names_of(analysis, selection)
    return analysis.focus.narrowed(own) if own else analysis.focus.where or ""


def _subject_page(asked: EditRequest, topic: int | None) -> str:
    """Where the form was."""
    if asked.documents is not None:
        return "/documents?" + request.query_string.decode()
    if asked.story is not None:
        return links.href("story", story=asked.story)
    if topic is not None:
        return links.href("topic", topic=topic)
    return links.href("tree" if asked.action == "cut_themes" else "editing.history")


def _destination(asked: EditRequest, change: Change, topic: int | None) -> str:
    """The page that shows what the edit did."""
    analysis = asking.readers_analysis()
    if asked.action == "undo":
        return links.href("editing.history")
    if "review" in request.form and topic is not None:
        return links.href("editing.review", topic=topic, edit=change.edit)
    if change.topics:
        return links.href("topic", topic=analysis.entry(change.topics[0]).topic, edit=change.edit)
    if asked.action == "rename_theme":
        return links.href("theme", theme=curation.find_theme(analysis, asked.theme or 0), edit=change.edit)
    if asked.action == "cut_themes":
        return links.href("tree", edit=change.edit)
    story = next(edit.story for edit in analysis.catalogue.edits if edit.edit == change.edit)
    return links.href("story", story=analysis.story_id(story or 0), edit=change.edit)
