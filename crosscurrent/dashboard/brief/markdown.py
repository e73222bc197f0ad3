"""A brief as GitHub-flavoured Markdown."""

import math
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from crosscurrent.dashboard.brief.blocks import Brief, Cell, Line, Mix, Phrase, Section
from crosscurrent.dashboard.brief.chart import BarChart, LineChart
from crosscurrent.dashboard.formatting import percent, score

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$#&]")
_BARS = "▁▂▃▄▅▆▇█"


def to_markdown(brief: Brief) -> str:
    blocks = [f"# {_escaped(brief.title)}", _line(brief.scope), _list(brief.summary)]
    if brief.chart:
        blocks += _chart(brief.chart)
    for section in brief.sections:
        blocks += _section(section, brief.legend)
    return "\n\n".join(filter(None, [*blocks, _quiet(brief.method)])) + "\n"


def _section(section: Section, legend: Iterable[str]) -> Iterator[str]:
    yield f"## {_escaped(section.title)}"
    yield _list(section.items)
    if section.rows:
        titles = (f"{c.title}: {' / '.join(legend)}" if c.kind == "mix" else c.title for c in section.columns)
        rules = ("--:" if column.kind == "count" else "---" for column in section.columns)
        rows = [map(_escaped, titles), rules, *(map(_cell, row) for row in section.rows)]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield _quiet(section.note)


def _chart(chart: BarChart | LineChart) -> list[str]:
    if isinstance(chart, BarChart):
        tallest = max(totals := chart.totals)
        heights = [total / tallest if total else None for total in totals]
        peak = f"The tallest bar is {chart.labels[totals.index(tallest)]}, with {tallest:,}."
    else:
        (bottom, *_, top), ranked = chart.grid, sorted(chart.points, key=lambda point: point[1])
        heights = [None if value is None else (value - bottom) / (top - bottom) for value in chart.values]
        low, high = (f"{score(value)} ({chart.labels[place]})" for place, value in (ranked[0], ranked[-1]))
        peak = f"It runs from {low} to {high}."
    bars = "".join("·" if height is None else _BARS[max(math.ceil(len(_BARS) * height) - 1, 0)] for height in heights)
    bars = "│".join(filter(None, [bars[: chart.earlier], bars[chart.earlier :]]))
    return [
        f"## {_escaped(chart.title)}",
        f"{chart.labels[0]} `{bars}` {chart.labels[-1]}",
        _quiet(f"{peak} {chart.note}"),
    ]


def _cell(cell: Cell) -> str:
    if isinstance(cell, Mix):
        return " / ".join(map(percent, cell.shares)) + f" ({_escaped(cell.caption)})" * cell.caption.startswith("mean")
    return " · ".join(map(_line, cell))


def _list(lines: Iterable[Line]) -> str:
    return "\n".join(f"- {_line(line)}" for line in lines)


def _line(line: Line) -> str:
    return "".join(_escaped(piece) if isinstance(piece, str) else _phrase(piece) for piece in line)


def _phrase(phrase: Phrase) -> str:
    text = _escaped(phrase.text)
    if phrase.url:
        text = f"[{text}]({quote(phrase.url, safe=':/?#@!$&+,;=%')})"
    return f"**{text}**" if phrase.style == "strong" and text else text


def _quiet(text: str) -> str:
    return f"*{_escaped(text.strip())}*" if text.strip() else ""


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
