"""The pages. Everything that a page shows follows from its address, so any view can be linked to."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from flask import Blueprint, Response, abort, redirect, request, session
from flask.typing import ResponseReturnValue

from crosscurrent import curation
from crosscurrent.dashboard import asking, editing, links, periods, tabs
from crosscurrent.dashboard.contents import breakdowns, corrections, documents, front, job, sources, stories, topics
from crosscurrent.dashboard.contents.paging import Contents, paged
from crosscurrent.dashboard.rendering import Frame, has_template
from crosscurrent.errors import UserError
from crosscurrent.query import saved_watches
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.axis import UNITS
from crosscurrent.query.parameters import read_arguments
from crosscurrent.query.question import analyse
from crosscurrent.query.splits import common_values
from crosscurrent.query.stories import has_stories

pages = Blueprint("pages", __name__)

Gather = Callable[..., Contents]

# The pages that set several answers together: each one's address, and the function that gathers what it shows.
# A page's template has its name, and its arguments are the function's.
_PAGES: dict[str, tuple[str, Gather]] = {
    "overview": ("/", front.overview),
    "news": ("/new", front.news),
    "stories": ("/stories", stories.story_list),
    "story": ("/stories/<int:story>", stories.story),
    "topics": ("/topics", topics.topic_list),
    "topic": ("/topics/<int:topic>", topics.topic),
    "theme": ("/themes/<int:theme>", topics.theme),
    "tree": ("/tree", topics.tree),
    "drill": ("/drills/<drill>", topics.drill),
    "changes": ("/changes", breakdowns.changes),
    "split": ("/split", breakdowns.split),
    "compare": ("/compare", breakdowns.compare),
    "sources": ("/sources", sources.coverage),
    "source_list": ("/sources/all", sources.source_list),
    "source": ("/source", sources.source),  # its name is not in the path, since it may be anything, such as `..`
    "watch_list": ("/watches", breakdowns.watch_list),
    "documents": ("/documents", documents.document_list),
    "health": ("/health", job.health),
    "rejects": ("/rejects", job.reject_list),
    "history": ("/edits", corrections.history),
    "review": ("/topics/<int:topic>/review", corrections.review),
}


@pages.route("/<question>", methods=["GET", "POST"])
def question(question: str) -> ResponseReturnValue:
    """Show one question, in its template under questions/ if it has one, and else as a table."""
    asked, given = asking.question(question)
    template = f"questions/{asked.name}.html"
    if not (asked.rows or has_template(template)):
        abort(404, "There is nothing at this address.")

    def gather(analysis: Analysis, page: int = 1) -> Contents:
        answer = asked.answer(analysis, given)
        rows = asked.rows(analysis, answer) if asked.rows else []
        return {"question": asked, "answer": answer} | paged("rows", rows, page)

    return show(template if has_template(template) else "question.html", gather)


@pages.get("/commit")
def commit() -> Response:
    """Give the latest commit's number, by which an open page learns that a live job has moved on."""
    return Response(str(asking.latest().store.latest().progress.serial))


def show(template: str, gather: Gather, **in_path: Any) -> ResponseReturnValue:
    """Render a page, or carry out a form that was posted to it. After a mistake, what was typed is still there."""
    refusal, status = None, 200
    if request.method == "POST":
        try:
            if isinstance(done := editing.submit(in_path.get("topic")), str):
                return redirect(done, 303)
            return _framed("confirm.html", asking.readers_analysis(), {"change": done})
        except UserError as error:
            refusal, status = error, _status(error)
    try:
        analysis = asking.readers_analysis()
        arguments = read_arguments(gather, request.args.to_dict() | in_path)
        if "asked" in gather.__annotations__:
            arguments["asked"] = request.args
        about = {"refusal": refusal, "is_name_taken": isinstance(refusal, saved_watches.NameTakenError)}
        return _framed(template, analysis, gather(analysis, **arguments) | about), status
    except UserError as error:
        return _mistake(error), _status(error)


for _name, (_path, _gather) in _PAGES.items():
    pages.add_url_rule(_path, _name, partial(show, f"{_name}.html", _gather), methods=["GET", "POST"])


def _status(error: UserError) -> int:
    return 404 if isinstance(error, NotFoundError) else 400


def _mistake(error: UserError) -> str:
    """Render a mistake under as much of the period and the zone as can be read."""
    period = asking.text("since"), asking.text("until")
    for given in ({"since": period[0], "until": period[1]}, {}):
        with suppress(UserError):
            analysis = analyse(asking.latest(), given | {"zone": asking.readers_zone()})
            return _framed("mistake.html", analysis, {"message": str(error)} | ({} if given else {"period": period}))
    return _framed("mistake.html", asking.latest().analysis(), {"message": str(error), "period": period})


def _framed(template: str, analysis: Analysis, shown: Contents) -> str:
    view = (request.view_args or {}).get("question") or str(request.endpoint).rpartition(".")[2]
    is_filtered, is_mistake = view not in tabs.UNFILTERED, template == "mistake.html"
    page_filter = None if is_mistake or not is_filtered else links.page_filter()
    listed = analysis.refocused(where=page_filter) if page_filter and view in ("documents", "split") else analysis
    about = {
        "view": view,
        "tabs": tabs.tabs(analysis, view),
        "is_filtered": is_filtered,
        "asked": request.args,
        "typed": request.form,
        "message": None,
        "refusal": None,
        "amended": links.amended,
        "carried": links.carried(),
        "download": links.download,
        "page_filter": page_filter,
        "offered": common_values(listed) if is_filtered else [],
        "page": request.args.get("page", 1, int),
        "units": UNITS,
        "period": periods.chosen_period(analysis),
        "period_choices": periods.period_choices(analysis),
        "edited": _edited(analysis),
        "has_stories": has_stories(analysis),
        "is_signed_in": session.get("admitted", False),
    }
    return Frame(analysis, links.href).render(template, about | shown)


def _edited(analysis: Analysis) -> curation.Change | None:
    """Return the edit that led to this page."""
    if (number := request.args.get("edit", type=int)) is None:
        return None
    return next((change for change in curation.history(analysis) if change.edit == number and not change.undone), None)
