"""Any list as a file for a spreadsheet, and the brief."""

import codecs
import io
import tempfile
from collections.abc import Callable
from typing import IO

import pandas as pd
from flask import Blueprint, Response, abort, send_file

from crosscurrent import curation
from crosscurrent.dashboard import asking, links
from crosscurrent.dashboard.brief import render_brief
from crosscurrent.dashboard.pages import readers_analysis
from crosscurrent.query import frames, health, splits, stories, timelines, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import selected
from crosscurrent.query.export import export
from crosscurrent.query.filters.conditions import Condition
from crosscurrent.query.sheets import write_frame

downloads = Blueprint("downloads", __name__)

# The brief carries its style sheet within it, and has no script.
_BRIEF_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
_MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


def _stories(analysis: Analysis) -> pd.DataFrame:
    order = asking.text("order") or "largest"
    return frames.story_frame(
        analysis, stories.list_stories(analysis, order, stories.MOST_STORIES, **asking.story_filters())
    )


def _timeline(analysis: Analysis) -> pd.DataFrame:
    return frames.timeline_frame(timelines.timeline_of(analysis, asking.whole("topic"), asking.whole("theme")))


def _split(analysis: Analysis) -> splits.Split:
    return splits.split_by(analysis, asking.text("by") or "source", asking.selection())


def _rejects(analysis: Analysis) -> pd.DataFrame:
    rejects = health.list_rejects(analysis, asking.text("source"), asking.text("reason"))
    return frames.records(health.RejectedRecord, rejects)


_LISTS: dict[str, Callable[[Analysis], pd.DataFrame]] = {
    "stories": _stories,
    "arrivals": lambda analysis: frames.story_arrival_frame(analysis, asking.whole("story") or 0),
    "topics": lambda analysis: frames.topic_frame(analysis, topics.list_topics(analysis, **asking.topic_filters())),
    "coverage": lambda analysis: frames.coverage_frame(
        analysis, topics.list_topics(analysis, **asking.topic_filters())
    ),
    "sources": frames.source_frame,
    "boilerplate": lambda analysis: frames.records(topics.Boilerplate, topics.list_boilerplate(analysis)),
    "leanings": lambda analysis: frames.leaning_frame(analysis, asking.text("source") or ""),
    "bursts": frames.burst_frame,
    "changes": frames.change_frame,
    "timeline": _timeline,
    "split": lambda analysis: frames.split_frame(_split(analysis)),
    "split-timeline": lambda analysis: frames.split_timeline_frame(_split(analysis)),
    "watches": frames.watch_frame,
    "rejects": _rejects,
    "edits": lambda analysis: frames.records(curation.Change, curation.history(analysis)),
}


@downloads.get("/brief")
def brief() -> Response:
    files = {"Download": "html", "As Markdown": "md"}
    bar = {"← Dashboard": links.href("overview")} | {
        label: links.href("downloads.brief_file", extension=extension, by=asking.text("by"))
        for label, extension in files.items()
    }
    page = render_brief(readers_analysis(), by=asking.text("by"), links=bar)
    return Response(page, headers={"Content-Security-Policy": _BRIEF_POLICY})


@downloads.get("/download/brief.<any(html, md):extension>")
def brief_file(extension: str) -> Response:
    content = render_brief(readers_analysis(), extension, asking.text("by")).encode()
    media_type = "text/html" if extension == "html" else "text/markdown"
    return send_file(io.BytesIO(content), media_type, as_attachment=True, download_name=f"brief.{extension}")


@downloads.get("/download/<listing>.<extension>")
def download(listing: str, extension: str) -> Response:
    """It takes the arguments of the list's page, and holds every row, not one page of them."""
    if listing not in ("documents", *_LISTS) or extension not in _MEDIA_TYPES:
        abort(404, f"There is no such file. These lists come as .csv and .xlsx: documents, {', '.join(_LISTS)}.")
    output = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    try:
        output.write(codecs.BOM_UTF8 if extension == "csv" else b"")  # or Excel takes UTF-8 for a local code page
        _write(readers_analysis(), listing, extension, output)
    except BaseException:
        output.close()
        raise
    output.seek(0)
    return send_file(output, _MEDIA_TYPES[extension], as_attachment=True, download_name=f"{listing}.{extension}")


def _write(analysis: Analysis, listing: str, extension: str, output: IO[bytes]) -> None:
    if listing == "documents":
        chosen = f"(source, sequence) IN (SELECT (source, sequence) FROM {selected(analysis, asking.selection())})"
        export(analysis.snapshot, "documents", extension, output, Condition(chosen))
    else:
        write_frame(_LISTS[listing](analysis), extension, output)
