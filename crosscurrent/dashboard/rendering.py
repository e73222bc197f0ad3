"""The templates, which the server and the report share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from crosscurrent.dashboard import charts, formatting, periods
from crosscurrent.logs import counted
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.feedback import illustration
from crosscurrent.query.sheets import cell_text

STATIC = Path(__file__).parent / "static"

# The address of a view, given its name and arguments; None where there is no such place to go to.
Href = Callable[..., str | None]

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= {
    "cell": cell_text,
    "counted": counted,
    "date_field": periods.field_type,
    "day": formatting.day,
    "direction": formatting.direction,
    "duration": formatting.duration,
    "highlighted": formatting.highlighted,
    "illustration": illustration,
    "in_usual_order": charts.in_usual_order,
    "language": formatting.language_tag,
    "language_name": formatting.language_name,
    "metric_title": charts.metric_title,
    "moment": formatting.moment,
    "number": formatting.number,
    "percent": formatting.percent,
    "score": formatting.score,
    "signed": formatting.signed,
    "tone": formatting.tone,
    "web_link": formatting.web_link,
}
_templates.globals |= {
    "bars_path": charts.bars_path,
    "metric_charts": charts.metric_charts,
    "places_of": charts.places_of,
    "score_chart": charts.score_chart,
    "split_chart": charts.split_chart,
    "stretch": formatting.stretch,
    "timeline_chart": charts.timeline_chart,
    "value_colours": charts.value_colours,
    "watch_chart": charts.watch_chart,
}


@dataclass(frozen=True)
class Frame:
    """What every view of a run has."""

    analysis: Analysis
    href: Href

    def render(self, template: str, contents: Mapping[str, Any]) -> str:
        analysis = self.analysis
        run_name = str(analysis.snapshot.store.folder).rpartition("/")[2]
        palette = charts.palette(analysis.snapshot.manifest.progress.documents)
        return render(template, analysis=analysis, href=self.href, run_name=run_name, palette=palette, **contents)


def has_template(template: str) -> bool:
    return template in _templates.list_templates()


def render(template: str, /, **contents: Any) -> str:
    return _templates.get_template(template).render(contents)
