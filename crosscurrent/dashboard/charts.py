"""What the charts draw. static/charts.js hands it to uPlot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crosscurrent.query.axis import Period, number_of
from crosscurrent.query.effects import Difference
from crosscurrent.query.health import Metric
from crosscurrent.query.scores import ScoreTimeline
from crosscurrent.query.splits import MISSING, OTHER, Split
from crosscurrent.query.timelines import OTHERS, Timeline
from crosscurrent.query.trends import Rise

COLOURS = 8  # as many as the style sheet has
_SENTIMENT_COLOURS = {"negative": "--source-5", "neutral": "--faint", "positive": "--source-0"}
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


def palette(sizes: Mapping[str, int]) -> dict[str, str]:
    """Return a CSS colour variable for each of the largest sources. No two share one, and all others are grey."""
    largest = sorted(source for source, _ in Counter(sizes).most_common(COLOURS))
    return {source: f"--source-{place}" for place, source in enumerate(largest)}


def chart_colours(names: Iterable[str | None], usual: Mapping[str, str]) -> dict[str | None, str]:
    """Return each series's colour: its usual one, or else one that this chart does not use."""
    names = list(names)
    colours: dict[str | None, str] = {None: "--ink", OTHERS: "--faint"} | {n: c for n, c in usual.items() if n in names}
    free = (f"--source-{place}" for place in range(COLOURS) if f"--source-{place}" not in colours.values())
    return colours | {name: next(free, "--faint") for name in names if name not in colours}


def value_colours(split: Split) -> dict[str, str]:
    """Return a colour for each value of a split. Numbers run from light to dark."""
    values = [value for value in split.values if value not in (OTHER, MISSING)]
    if all(value.lower() in _SENTIMENT_COLOURS for value in values):
        return {value: _SENTIMENT_COLOURS[value.lower()] for value in values} | {MISSING: "--line"}
    step = (COLOURS - 1) / max(len(values) - 1, 1)
    names = (f"--scale-{round(n * step)}" if split.numeric else f"--source-{n}" for n in range(len(values)))
    return dict(zip(values, names, strict=True)) | {OTHER: "--faint", MISSING: "--line"}


def bars_path(values: Sequence[int], first: int, last: int) -> str:
    """Return the SVG path of some of a sparkline's bars, in a box as wide as there are values and 100 high."""
    top = max(values, default=0)
    bars = ((n, max(6, round(100 * values[n] / top))) for n in range(first, last) if values[n])
    return "".join(f"M{n}.1 100v-{height}h.8v{height}z" for n, height in bars)


def timeline_chart(
    timeline: Timeline, usual: Mapping[str, str], shares: bool, rises: Sequence[Rise], links: Sequence[str | None]
) -> Chart:
    """Return the chart of a timeline of at most COLOURS series. Each rise is shaded, from `start` to `last`."""
    drawn = [*timeline.sources, timeline.total] if shares and len(timeline.sources) > 1 else timeline.sources
    colours, labels = chart_colours((own.source for own in drawn), usual), {None: "all together", OTHERS: "all others"}
    lines = [
        {
            "label": labels.get(own.source, own.source),
            "colour": colours[own.source],
            "values": own.shares if shares else own.documents,
        }
        for own in drawn
    ]
    return _period_chart("shares" if shares else "counts", timeline.periods, lines, rises, links)


def split_chart(split: Split, links: Sequence[str | None]) -> Chart:
    colours = value_colours(split)
    lines = [{"label": value, "colour": colours[value], "values": own} for value, own in split.timeline.items()]
    return _period_chart("counts", split.periods, lines, (), links)


def score_chart(timeline: ScoreTimeline, move: Difference | None) -> Chart:
    """Return the chart of a score, with the period in which it moved shaded."""
    line = {"label": timeline.by, "colour": "--accent", "values": timeline.means}
    chart = _period_chart("scores", timeline.periods, [line], (), [])
    if move and move.chosen.since is not None and move.chosen.until is not None:
        moved = Period("", move.chosen.since, move.chosen.until, False)
        if 0 < len(places := places_of(timeline.periods, moved, moved)) < len(timeline.periods):
            chart["bursts"] = [[places[0], places[-1]]]
    return chart


def watch_chart(kind: str, periods: Sequence[Period], values: Mapping[str, Sequence[float | None]]) -> Chart:
    """Return a chart of `shares` or `scores`, with a line for each of at most COLOURS watches."""
    colours = chart_colours(values, {})
    lines = [{"label": name, "colour": colours[name], "values": own} for name, own in values.items()]
    return _period_chart(kind, periods, lines, (), [])


def _period_chart(
    kind: str, periods: Sequence[Period], lines: Sequence[Chart], rises: Sequence[Rise], links: Sequence[str | None]
) -> Chart:
    shaded = [places_of(periods, rise.start, rise.last) for rise in rises]
    return {
        "kind": kind,
        "labels": [period.label for period in periods],
        "unfinished": periods[-1].unfinished,
        "bursts": [[places[0], places[-1]] for places in shaded if places],
        "links": links,
        "series": lines,
    }


def places_of(periods: Sequence[Period], first: Period, last: Period) -> list[int]:
    """Return the indices of the periods that overlap a stretch, which may have been counted in another unit."""
    start, end = number_of(first.start), number_of(last.end)
    return [n for n, period in enumerate(periods) if number_of(period.end) > start and number_of(period.start) < end]


def metric_charts(metrics: Sequence[Metric], sources: Sequence[str], usual: Mapping[str, str]) -> dict[str, Chart]:
    """Return a chart for each metric that has a history, with a line for each of these sources."""
    by_name = defaultdict(list)
    for metric in metrics:
        if metric.source is None or metric.source in sources:
            by_name[metric.metric].append(metric)
    charts, colours = {}, chart_colours(sources, usual)
    for name in _METRIC_TITLES:
        own = by_name[name]
        lines = [(each.source, dict(zip(each.times, each.values, strict=True))) for each in own]
        if len(times := sorted({time for _, values in lines for time in values})) > 1:
            charts[name] = {
                "kind": "metric",
                "times": [time.timestamp() for time in times],
                "zone": str(times[0].tzinfo),
                "series": [
                    {
                        "label": source or "all",
                        "colour": colours[source],
                        "values": [*map(values.get, times)],
                    }
                    for source, values in lines
                ],
            }
    return charts
