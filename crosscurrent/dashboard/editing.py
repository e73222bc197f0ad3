"""What the pages' forms do. A form is posted to the page that it stands on, so that a failed one can come back."""

import threading
from dataclasses import dataclass, field
from typing import Any

import orjson
from flask import current_app, request

from crosscurrent import curation
from crosscurrent.curation import Change
from crosscurrent.dashboard import asking, links
from crosscurrent.dashboard.edits import EditRequest, make_edit, read_request
from crosscurrent.errors import UserError
from crosscurrent.query import saved_watches
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Selection, names_of, names_with_copies


@dataclass
class _LastForm:
    """The last form that changed the run, by which a double click's second request is known."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    sent: object = None
    destination: str = ""


def submit(topic: int | None) -> str | Change:
    """Carry out the posted form, and return the address to go to. With `ask` in the form, return what would change."""
    last = current_app.extensions.setdefault("last_form", _LastForm())
    with last.lock:
        if _form_and_state() != last.sent:
            done = _change_watch() if request.endpoint == "pages.watch_list" else _edit(topic)
            if isinstance(done, Change):
                return done
            last.sent, last.destination = _form_and_state(), done
        return last.destination


def _form_and_state() -> object:
    analysis = asking.latest().analysis()
    state = len(analysis.catalogue.edits), saved_watches.list_watches(analysis.snapshot)
    return request.full_path, list(request.form.items(multi=True)), state


def _change_watch() -> str:
    snapshot, form = asking.latest().analysis().snapshot, request.form
    if form.get("action") == "delete":
        saved_watches.delete_watch(snapshot, form.get("name", ""))
    else:
        name, where = form.get("name", ""), form.get("where", "")
        saved_watches.save_watch(snapshot, name, where, form.get("was"), overwrite=form.get("action") == "replace")
    return links.href("watch_list", where=None)


def _edit(topic: int | None) -> str | Change:
    analysis, form = asking.readers_analysis(), request.form
    fields: dict[str, Any] = {name: form[name] for name in EditRequest.model_fields if name in form}
    fields = {name: value for name, value in fields.items() if value.strip() or name == "name"}
    topic = form.get("topic", type=int) if topic is None else topic
    if topic is not None and fields.get("action") != "undo":
        curation.require_unmerged(analysis, topic)
        fields["topic"] = topic
    if fields.get("action") in ("move", "exclude", "split_story"):
        fields["documents"] = (_all_listed if form.get("scope") == "all" else _ticked)(analysis, asking.selection())
    asked = read_request(fields | {"dry_run": "ask" in form})
    change = make_edit(analysis, asked)
    return change if asked.dry_run else _destination(asked, change, topic)


def _ticked(analysis: Analysis, selection: Selection) -> list[Any]:
    """Return the ticked documents, with the copies that their cards stand for."""
    try:
        ticked = [(str(source), str(id_)) for source, id_ in map(orjson.loads, request.form.getlist("document"))]
    except (ValueError, TypeError):
        raise UserError("a document is named by its source and id, as a JSON list") from None
    if not ticked:
        raise UserError("no document was ticked, so nothing was changed")
    is_folded = selection.fingerprint is None and "review" not in request.form
    return names_with_copies(analysis, selection, ticked) if is_folded else ticked


def _all_listed(analysis: Analysis, selection: Selection) -> curation.Documents:
    """Return the listed documents: as a filter where one can say it, since the history then shows what was chosen."""
    if analysis.focus.has_period or (own := selection.as_filter()) is None:
        return names_of(analysis, selection)
    return analysis.focus.narrowed(own) if own else analysis.focus.where or ""


def _destination(asked: EditRequest, change: Change, topic: int | None) -> str:
    """Return the address of the page that shows what an edit did."""
    analysis = asking.latest().analysis()
    if asked.action == "undo":
        return links.href("history")
    if "review" in request.form and topic is not None:
        return links.href("review", topic=topic, edit=change.edit)
    if change.topics:
        return links.href("topic", topic=analysis.entry(change.topics[0]).topic, edit=change.edit)
    if asked.action == "rename_theme":
        return links.href("theme", theme=curation.find_theme(analysis, asked.theme or 0), edit=change.edit)
    if asked.action == "cut_themes":
        return links.href("tree", edit=change.edit)
    story = next(edit.story for edit in analysis.catalogue.edits if edit.edit == change.edit)
    return links.href("story", story=analysis.story_id(story or 0), edit=change.edit)
