"""The overview as one HTML file, which loads nothing from anywhere."""

import base64
import hashlib
from itertools import islice
from typing import Any

from crosscurrent.dashboard.contents import front, sources
from crosscurrent.dashboard.contents.paging import Contents
from crosscurrent.dashboard.contents.topics import comparisons
from crosscurrent.dashboard.rendering import STATIC, Frame
from crosscurrent.query import topics
from crosscurrent.query.analysis import Analysis

_THEMES, _TOPICS_OF_A_THEME = 10, 3
_MAPPED_TOPICS = 20
_DETAILED_TOPICS, _DETAILED_UNDER_STORIES = 6, 3
_STYLES = ("uplot/uPlot.min.css", "base.css", "parts.css", "feedback.css", "report.css")
_SCRIPTS = ("uplot/uPlot.iife.min.js", "charts.js")


def render_report(analysis: Analysis) -> str:
    """Return the report's HTML. Every list is cut to print in a few pages, and says how much it leaves out."""
    overview, coverage = _shortened(front.overview(analysis)), sources.coverage(analysis)
    listed = topics.list_topics(analysis, one_offs=False)
    headlines = [topics.describe_topic(analysis, rise.topic) for rise in overview["rises"]]
    candidates = {topic.topic: topic for topic in headlines + listed}
    detailed = dict(islice(candidates.items(), _DETAILED_UNDER_STORIES if overview["is_news"] else _DETAILED_TOPICS))

    def href(view: str, **arguments: Any) -> str | None:
        return f"#topic-{arguments['topic']}" if view == "topic" and arguments["topic"] in detailed else None

    script = f"/*\n{_read('uplot/LICENSE')}*/\n" + "\n".join(map(_read, _SCRIPTS))
    own = {
        "detailed": list(detailed.values()),
        "topic_count": len(listed),
        "heat_map": coverage["heat_map"]._replace(rows=coverage["heat_map"].rows[:_MAPPED_TOPICS]),
        "style": "\n".join(map(_read, _STYLES)),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    compared = comparisons(analysis, list(detailed.values()), each=1)
    return Frame(analysis, href).render("report.html", overview | coverage | compared | own)


def _shortened(overview: Contents) -> Contents:
    themes = overview["themes"]
    each = max(_TOPICS_OF_A_THEME, _THEMES * _TOPICS_OF_A_THEME // max(len(themes), 1))
    return overview | {
        "themes": [(theme, shown[:each]) for theme, shown in themes[:_THEMES]],
        "other_themes": [theme for theme, _ in themes[_THEMES:]] + overview["other_themes"],
    }


def _read(name: str) -> str:
    return (STATIC / name).read_text("utf-8")
