"""The overview as one HTML file, which loads nothing from anywhere."""

import base64
import hashlib
from typing import Any

from crosscurrent.dashboard import contents
from crosscurrent.dashboard.rendering import STATIC, Frame
from crosscurrent.store.queries import topics
from crosscurrent.store.queries.analysis import Analysis

_DETAILED_TOPICS = 24
_STYLES = ("uplot/uPlot.min.css", "base.css", "parts.css")
_SCRIPTS = ("uplot/uPlot.iife.min.js", "charts.js")


def render_report(analysis: Analysis) -> str:
    overview = contents.overview(analysis)
    headlines = [topics.describe_topic(analysis, story.topic) for story in overview["rises"]]
    detailed = {topic.topic: topic for topic in headlines + topics.list_topics(analysis)[:_DETAILED_TOPICS]}

    def href(view: str, **arguments: Any) -> str | None:
        return f"#topic-{arguments['topic']}" if view == "topic" and arguments["topic"] in detailed else None

    script = f"/*\n{_read('uplot/LICENSE')}*/\n" + "\n".join(map(_read, _SCRIPTS))
    own = {
        "detailed": list(detailed.values()),
        "style": "\n".join(map(_read, _STYLES)),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    compared = contents.comparisons(analysis, list(detailed.values()), each=1)
    return Frame(analysis, href).render("report.html", overview | contents.coverage(analysis) | compared | own)


def _read(name: str) -> str:
    return (STATIC / name).read_text("utf-8")
