"""Figures of a run's topics. They need no display, and do not touch pyplot's state."""

import io
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, dates, font_manager, ticker
from matplotlib.figure import Figure
from matplotlib.text import Text

from crosscurrent.errors import UserError
from crosscurrent.notebook import layout
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.corrections import tree_joins
from crosscurrent.query.question import records
from crosscurrent.query.timelines import activity
from crosscurrent.query.topics import Topic, describe_topic, list_topics
from crosscurrent.query.wording import word_weights

Chosen = Sequence[int] | int

_PALETTE = [colormaps["tab20"](index) for index in [*range(0, 20, 2), *range(1, 20, 2)]]
_FALLBACK_FONTS = ("Noto Sans CJK", "Noto Sans Thai", "Noto Sans Devanagari", "PingFang SC", "Microsoft YaHei")
_NAME_CHARACTERS = 34
_FEWEST_DOCUMENTS = 30  # a smaller source's shares are noise, and would wash out the rest


class _Figure(Figure):
    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), dpi=100, layout="constrained")

    def _repr_png_(self) -> bytes:
        """Draw the figure for Jupyter, which shows a plain figure only once pyplot has been imported."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def words(analysis: Analysis, chosen: Chosen, count: int) -> Figure:
    topics = _topics(analysis, chosen)
    columns = min(4, len(topics))
    rows = math.ceil(len(topics) / columns)
    figure = _Figure(3 * columns, (0.7 + 0.22 * count) * rows)
    weights = word_weights(analysis, topics["topic"].tolist()).query("source.isna()")
    for place, topic in enumerate(topics.itertuples(), 1):
        axes, own = figure.add_subplot(rows, columns, place), weights[weights["topic"] == topic.topic].head(count)
        axes.barh(range(len(own)), own["weight"], color=topic.colour)
        axes.set_yticks(range(len(own)), own["word"])
        axes.set_title(f"{topic.label} ({topic.documents:,})", fontsize=9, loc="right")
        axes.set(xticks=[], ylim=(count - 0.5, -0.5))
        axes.spines["bottom"].set_visible(False)
    return _finished(figure)


def timeline(analysis: Analysis, chosen: Chosen) -> Figure:
    topics, figure = _topics(analysis, chosen), _Figure(10, 4)
    axes = figure.subplots()
    axis, lines = analysis.axis, []
    starts: Any = [
        each.start.replace(tzinfo=None) if isinstance(each.start, datetime) else each.start for each in axis.periods
    ]
    for place, topic in enumerate(topics["topic"]):
        lines += axes.plot(starts, activity(analysis, [topic]), color=_PALETTE[place % len(_PALETTE)], marker=".")
    axes.set(xlabel=axis.unit.capitalize(), ylabel=f"Documents in each {axis.unit}")
    if axis.is_calendar:
        axes.set(xlabel=f"Time ({analysis.zone.key})")
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    figure.legend(lines, topics["label"], loc="outside right upper", frameon=False, fontsize=9)
    return _finished(figure)


def sources(analysis: Analysis, chosen: Chosen, count: int) -> Figure:
    topics = _topics(analysis, chosen)
    volume = pd.Series(dict(analysis.volume.most_common(count)))
    volume = volume[volume >= min(_FEWEST_DOCUMENTS, volume.max())]
    table = pd.DataFrame(topics["sources"].tolist(), columns=volume.index)
    figure = _Figure(5 + 0.5 * len(volume), 2 + 0.25 * len(topics))
    axes = figure.subplots()
    image = axes.imshow(table.fillna(0).to_numpy(float) / volume.to_numpy(), cmap="Blues", aspect="auto", vmin=0)
    labels = [f"{_short(source)} ({documents:,})" for source, documents in volume.items()]
    axes.set_xticks(range(len(volume)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(topics)), topics["label"])
    figure.colorbar(image, label="Share of the source's documents", format=ticker.PercentFormatter(1))
    return _finished(figure)


def tree(analysis: Analysis, chosen: Chosen) -> Figure:
    topics = _topics(analysis, chosen).set_index("topic")
    order, segments = layout.dendrogram(topics["theme"].to_dict(), [join[:2] for join in tree_joins(analysis.snapshot)])
    figure = _Figure(9, 0.8 + 0.22 * len(topics))
    axes = figure.subplots()
    for heights, places, topic in segments:
        axes.plot(heights, places, color="0.7" if topic is None else topics["colour"][topic], linewidth=1.5)
    axes.scatter([0] * len(order), range(len(order)), color=topics["colour"][order].tolist(), s=14, zorder=3)
    axes.set_yticks(range(len(order)), topics["label"][order])
    axes.set(xticks=[], xlabel="Joined later →", ylim=(len(order) - 0.5, -0.5))
    axes.spines[["left", "bottom"]].set_visible(False)
    return _finished(figure)


def topic_map(analysis: Analysis, chosen: Chosen) -> Figure:
    topics = _topics(analysis, chosen)
    weights = word_weights(analysis, topics["topic"].tolist())
    table = weights.assign(weight=weights["rank"] ** -0.5).pivot_table("weight", "topic", "hash", aggfunc="sum")
    points = layout.plane(table.reindex(topics["topic"]).fillna(0).to_numpy(), topics["theme"].to_numpy())
    figure = _Figure(10, 7.5)
    axes = figure.subplots()
    areas = 30 + 1200 * topics["documents"] / max(1, topics["documents"].max())
    axes.scatter(points[:, 0], points[:, 1], s=areas, color=topics["colour"].tolist(), alpha=0.6, linewidths=0)
    labels = [
        axes.text(x, y, name, ha="center", va="center", fontsize=8)
        for name, (x, y) in zip(topics["label"], points, strict=True)
    ]
    axes.margins(0.12)
    axes.set_axis_off()
    _shorten_overlapping(_finished(figure), labels)
    return figure


def _topics(analysis: Analysis, chosen: Chosen) -> pd.DataFrame:
    if isinstance(chosen, int | np.integer):
        topics = records(Topic, list_topics(analysis)[:chosen])
    else:
        ids = dict.fromkeys(analysis.entry(int(topic)).topic for topic in chosen)
        topics = records(Topic, (describe_topic(analysis, topic) for topic in ids))
    if topics.empty:
        raise UserError("there are no topics to plot")
    colours = [_PALETTE[code % len(_PALETTE)] for code in pd.factorize(topics["theme"])[0]]
    labels = [f"{topic} {_short(name)}" for topic, name in zip(topics["topic"], topics["name"], strict=True)]
    return topics.assign(colour=colours, label=labels)


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 1]}…"


def _finished(figure: Figure) -> Figure:
    fonts = [
        "DejaVu Sans",
        *(name for name in sorted(font_manager.get_font_names()) if name.startswith(_FALLBACK_FONTS)),
    ]
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    for text in figure.findobj(Text):
        text.set(fontfamily=fonts, parse_math=False)  # a dollar sign in a name is text
    return figure


def _shorten_overlapping(figure: Figure, labels: Sequence[Text]) -> None:
    """Cut the later of any two labels that collide down to its id."""
    figure.draw_without_rendering()
    kept: list[Any] = []
    for label in labels:
        if label.get_window_extent().count_overlaps(kept):
            label.set_text(label.get_text().partition(" ")[0])
        kept.append(label.get_window_extent())
