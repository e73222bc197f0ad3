"""The pages. Everything that a page shows follows from its address, so any view can be linked to."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, redirect, request, session
from flask.typing import ResponseReturnValue

from crosscurrent import curation
from crosscurrent.dashboard import asking, contents, links, periods
from crosscurrent.dashboard.rendering import Frame
from crosscurrent.errors import UserError
from crosscurrent.query import saved_watches
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.axis import UNITS
from crosscurrent.query.stories import has_stories

pages = Blueprint("pages", __name__)

_HEAT_MAP_SOURCES = 12


@pages.get("/")
def overview() -> ResponseReturnValue:
    return show("overview.html", contents.overview)


@pages.get("/new")
def news() -> ResponseReturnValue:
    return show("news.html", contents.news, asking.page(), asking.text("kind"))


@pages.get("/stories")
def stories() -> ResponseReturnValue:
    order = asking.text("order") or "largest"
    return show("stories.html", contents.story_list, asking.page(), order, **asking.story_filters())


@pages.get("/stories/<int:story>")
def story(story: int) -> ResponseReturnValue:
    return show("story.html", contents.story, story, asking.page())


@pages.get("/topics")
def topics() -> ResponseReturnValue:
    return show("topics.html", contents.topic_list, asking.page(), asking.flag("one_offs"), **asking.topic_filters())


@pages.get("/themes/<int:theme>")
def theme(theme: int) -> ResponseReturnValue:
    return show("theme.html", contents.theme, theme)


@pages.get("/topics/<int:topic>")
def topic(topic: int) -> ResponseReturnValue:
    return show("topic.html", contents.topic, topic)


@pages.get("/changes")
def changes() -> ResponseReturnValue:
    return show("changes.html", contents.changes, asking.page())


@pages.get("/split")
def split() -> ResponseReturnValue:
    return show(
        "split.html", contents.split, asking.text("by"), asking.selection(), asking.text("order"), asking.page()
    )


@pages.get("/sources")
def sources() -> ResponseReturnValue:
    theme, reach = asking.whole("theme"), asking.text("reach")
    return show("sources.html", contents.coverage, theme, reach, asking.page(), _HEAT_MAP_SOURCES)


@pages.get("/sources/all")
def source_list() -> ResponseReturnValue:
    return show("source_list.html", contents.source_list, asking.text("name"), asking.page())


@pages.get("/source")
def source() -> ResponseReturnValue:
    """Its name is not in the path, since it may be anything, such as `..`."""
    return show("source.html", contents.source, asking.text("name") or "")


@pages.get("/watches")
def watch_list() -> ResponseReturnValue:
    return show("watches.html", contents.watch_list, asking.page())


@pages.post("/watches")
def edit_watch() -> ResponseReturnValue:
    snapshot, form = asking.latest().analysis().snapshot, request.form
    if form.get("action") == "delete":
        saved_watches.delete_watch(snapshot, form.get("name", ""))
    else:
        saved_watches.save_watch(snapshot, form.get("name", ""), form.get("where", ""))
    return redirect(links.href("watch_list", where=None), 303)


@pages.get("/tree")
def tree() -> ResponseReturnValue:
    return show("tree.html", contents.tree, asking.text("kind"))


@pages.get("/drills/<drill>")
def drill(drill: str) -> ResponseReturnValue:
    return show("drill.html", contents.drill, drill)


@pages.get("/documents")
def documents() -> ResponseReturnValue:
    return show("documents.html", contents.document_list, asking.selection(), asking.flag("typical"), asking.page())


@pages.get("/health")
def health() -> ResponseReturnValue:
    return show("health.html", contents.health)


@pages.get("/rejects")
def rejects() -> ResponseReturnValue:
    return show("rejects.html", contents.reject_list, asking.text("source"), asking.text("reason"), asking.page())


@pages.get("/commit")
def commit() -> Response:
    """Lets an open page learn that a live job has moved on."""
    return Response(str(asking.latest().store.latest().progress.serial))


def show(
    template: str, gather: Callable[..., contents.Contents], *arguments: Any, **options: Any
) -> ResponseReturnValue:
    """A mistake in the filter or the period is shown under the bar that it was typed in, where it can be mended."""
    try:
        analysis = readers_analysis()
        return _framed(template, analysis, gather(analysis, *arguments, **options))
    except UserError as error:
        if isinstance(error, NotFoundError) or not any(map(asking.text, ("where", "since", "until"))):
            raise
        return _framed("mistake.html", asking.latest().analysis(asking.readers_zone()), {"message": str(error)}), 400


def readers_analysis() -> Analysis:
    return asking.analysis(asking.readers_zone())


def _framed(template: str, analysis: Analysis, shown: contents.Contents) -> str:
    about = {
        "view": str(request.endpoint).rpartition(".")[2],
        "asked": request.args,
        "amended": links.amended,
        "carried": links.carried(),
        "page": asking.page(),
        "units": UNITS,
        "period": periods.chosen_period(analysis),
        "period_choices": periods.period_choices(analysis),
        "edited": _edited(analysis),
        "has_stories": has_stories(analysis),
        "is_signed_in": session.get("admitted", False),
    }
    return Frame(analysis, links.href).render(template, about | shown)


def _edited(analysis: Analysis) -> curation.Change | None:
    """The edit that led to this page."""
    if (number := asking.whole("edit")) is None:
        return None
    return next((change for change in curation.history(analysis) if change.edit == number and not change.undone), None)
