"""The templates, which the server and the report share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from crosscurrent.dashboard import charts, formatting
from crosscurrent.logs import counted
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.wording import language_of

STATIC = Path(__file__).parent / "static"

# The address of a view, given its name and arguments; None where there is no such place to go to.
Href = Callable[..., str | None]

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= {
    "counted": counted,
    "duration": formatting.duration,
    "highlighted": formatting.highlighted,
    "in_usual_order": charts.in_usual_order,
    "language": language_of,
    "metric_title": charts.metric_title,
    "moment": formatting.moment,
    "number": formatting.number,
    "percent": formatting.percent,
    "web_link": formatting.web_link,
    "whole_days": formatting.whole_days,
}
_templates.globals |= {
    "bars_path": charts.bars_path,
    "metric_charts": charts.metric_charts,
    "timeline_chart": charts.timeline_chart,
}


@dataclass(frozen=True)
class Frame:
    """What every view of a run has."""

    analysis: Analysis
    href: Href

    def render(self, template: str, contents: Mapping[str, Any]) -> str:
        analysis = self.analysis
        run_name = str(analysis.snapshot.store.folder).rpartition("/")[2]
        colour = partial(charts.colour_of, sources=analysis.sources)
        return render(template, analysis=analysis, href=self.href, run_name=run_name, colour=colour, **contents)


def render(template: str, /, **contents: Any) -> str:
    return _templates.get_template(template).render(contents)
