"""What the charts draw. static/charts.js hands it to uPlot."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from crosscurrent.store.queries.health import Metric
from crosscurrent.store.queries.timelines import Timeline
from crosscurrent.store.queries.trends import Rise

COLOURS = 8  # as many as the style sheet has
Chart = dict[str, Any]

# These are charted, in this order. The rest are only listed.
_METRIC_TITLES = {
    "throughput": "Documents a second",
    "lag": "Records waiting",
    "topics": "Live topics",
    "themes": "Live themes",
    "perplexity": "Held-out perplexity",
    "npmi": "Coherence (NPMI)",
    "keyword_overlap": "Overlap of key words",
    "topic_nmi": "Topics against labels: NMI",
    "theme_nmi": "Themes against labels: NMI",
}
_AGREEMENT_TITLES = {
    f"{level}_{measure}": f"{level.title()}s against labels: {title}"
    for measure, title in (("purity", "purity"), ("rand_index", "Rand index"), ("pairwise_f", "pairwise F"))
    for level in ("topic", "theme")
}


def metric_title(metric: str) -> str:
    return (_METRIC_TITLES | _AGREEMENT_TITLES).get(metric, metric)


def in_usual_order(metrics: Iterable[str]) -> list[str]:
    places = {metric: place for place, metric in enumerate(_METRIC_TITLES | _AGREEMENT_TITLES)}
    return sorted(metrics, key=lambda metric: places.get(metric, len(places)))


def colour_of(source: str | None, sources: Sequence[str]) -> str:
    """The name of a CSS variable."""
    return f"--source-{sources.index(source) % COLOURS}" if source in sources else "--ink"


def bars_path(values: Sequence[int], first: int, last: int) -> str:
    """Some of a sparkline's bars, in a box as wide as there are values and 100 high."""
    top = max(values, default=0)
    bars = ((n, max(6, round(100 * values[n] / top))) for n in range(first, last) if values[n])
    return "".join(f"M{n}.1 100v-{height}h.8v{height}z" for n, height in bars)


def timeline_chart(
    timeline: Timeline, sources: Sequence[str], shares: bool, rises: Sequence[Rise], links: Sequence[str | None]
) -> Chart:
    ranked = sorted(timeline.sources, key=lambda series: -sum(series.documents))
    rest = ranked[COLOURS - 1 :] if len(ranked) > COLOURS else []
    lines = [
        {
            "label": own.source,
            "colour": colour_of(own.source, sources),
            "values": own.shares if shares else own.documents,
        }
        for own in timeline.sources
        if own not in rest
    ]
    if shares and len(timeline.sources) > 1:
        lines.append({"label": "all together", "colour": "--ink", "values": timeline.total.shares})
    elif rest:
        others = [sum(column) for column in zip(*(series.documents for series in rest), strict=True)]
        lines.append({"label": f"{len(rest)} others", "colour": "--faint", "values": others})
    periods = timeline.periods
    return {
        "kind": "shares" if shares else "counts",
        "labels": [period.label for period in periods],
        "unfinished": periods[-1].unfinished,
        "bursts": [[periods.index(rise.start), periods.index(rise.last)] for rise in rises],
        "links": links,
        "series": lines,
    }


def metric_charts(metrics: Sequence[Metric], sources: Sequence[str]) -> dict[str, Chart]:
    """One for each metric that has a history, with a line for each source."""
    by_name = defaultdict(list)
    for metric in metrics:
        by_name[metric.metric].append(metric)
    charts = {}
    for name in _METRIC_TITLES:
        own = by_name[name]
        lines = [(each.source, dict(zip(each.times, each.values, strict=True))) for each in own[: COLOURS + 1]]
        if len(times := sorted({time for _, values in lines for time in values})) > 1:
            charts[name] = {
                "kind": "metric",
                "times": [time.timestamp() for time in times],
                "zone": str(times[0].tzinfo),
                "series": [
                    {
                        "label": source or "all",
                        "colour": colour_of(source, sources),
                        "values": [*map(values.get, times)],
                    }
                    for source, values in lines
                ],
            }
    return charts
