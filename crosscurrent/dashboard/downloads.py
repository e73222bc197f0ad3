"""Downloads: any list as a file for a spreadsheet, and the brief."""

import codecs
import io
import tempfile

from flask import Blueprint, Response, abort, send_file

from crosscurrent.dashboard import asking, links
from crosscurrent.dashboard.brief import render_brief
from crosscurrent.query.analysis import Analysis

downloads = Blueprint("downloads", __name__)

# The brief carries its style sheet within it, and has no script.
_BRIEF_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
_MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@downloads.get("/brief")
def brief() -> Response:
    files = {"Download": "html", "As Markdown": "md"}
    bar = {"← Dashboard": links.href("overview")} | {
        label: links.href("downloads.brief_file", extension=extension, by=asking.text("by"), where=links.page_filter())
        for label, extension in files.items()
    }
    page = render_brief(_briefed(), by=asking.text("by"), links=bar)
    return Response(page, headers={"Content-Security-Policy": _BRIEF_POLICY})


@downloads.get("/download/brief.<any(html, md):extension>")
def brief_file(extension: str) -> Response:
    content = render_brief(_briefed(), extension, asking.text("by")).encode()
    media_type = "text/html" if extension == "html" else "text/markdown"
    return send_file(io.BytesIO(content), media_type, as_attachment=True, download_name=f"brief.{extension}")


@downloads.get("/download/<listing>.<extension>")
def download(listing: str, extension: str) -> Response:
    """Send every row of a question's answer."""
    question, given = asking.question(listing)
    if not question.rows or extension not in _MEDIA_TYPES:
        abort(404, f"There is no such file. A list comes as .{', .'.join(_MEDIA_TYPES)}.")
    output = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    try:
        output.write(codecs.BOM_UTF8 if extension == "csv" else b"")  # or Excel takes UTF-8 for a local code page
        question.write(asking.readers_analysis(), given, extension, output)
    except BaseException:
        output.close()
        raise
    output.seek(0)
    return send_file(output, _MEDIA_TYPES[extension], as_attachment=True, download_name=f"{listing}.{extension}")


def _briefed() -> Analysis:
    return asking.readers_analysis().refocused(where=links.page_filter() or None)
