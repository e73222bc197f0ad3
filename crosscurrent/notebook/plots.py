"""Figures of a run's topics. They need no display, and do not touch pyplot's state."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, dates, font_manager, ticker
from matplotlib.figure import Figure
from matplotlib.text import Text

from crosscurrent.errors import UserError
from crosscurrent.notebook import layout
from crosscurrent.store.snapshot import Snapshot

Chosen = Sequence[int] | int

_PALETTE = [colormaps["tab20"](index) for index in [*range(0, 20, 2), *range(1, 20, 2)]]
_FALLBACK_FONTS = ("Noto Sans CJK", "Noto Sans Thai", "Noto Sans Devanagari", "PingFang SC", "Microsoft YaHei")
_NAME_CHARACTERS = 34
_FEWEST_DOCUMENTS = 30  # a smaller source's shares are noise, and would wash out the rest
_BINS = 60
_STEPS = [pd.Timedelta(step) for step in ("1min", "10min", "1h", "6h", "1D", "7D", "28D", "364D")]


class _Figure(Figure):
    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), dpi=100, layout="constrained")

    def _repr_png_(self) -> bytes:
        """Jupyter shows a plain figure only once pyplot has been imported."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def words(snapshot: Snapshot, chosen: Chosen, count: int) -> Figure:
    topics = _topics(snapshot, chosen)
    columns = min(4, len(topics))
    rows = math.ceil(len(topics) / columns)
    figure = _Figure(3 * columns, (0.7 + 0.22 * count) * rows)
    query = "SELECT word, weight FROM topic_words WHERE topic = ? AND source IS NULL ORDER BY rank LIMIT ?"
    for place, topic in enumerate(topics.itertuples(), 1):
        axes, own = figure.add_subplot(rows, columns, place), snapshot.execute(query, [topic.topic, count]).df()
        axes.barh(range(len(own)), own["weight"], color=topic.colour)
        axes.set_yticks(range(len(own)), own["word"])
        axes.set_title(f"{topic.label} ({topic.documents:,})", fontsize=9, loc="right")
        axes.set(xticks=[], ylim=(count - 0.5, -0.5))
        axes.spines["bottom"].set_visible(False)
    return _finished(figure)


def timeline(snapshot: Snapshot, chosen: Chosen) -> Figure:
    topics, figure = _topics(snapshot, chosen), _Figure(10, 4)
    axes = figure.subplots()
    query = "SELECT topic, time, round FROM documents WHERE topic IN (SELECT unnest(?))"
    documents = snapshot.execute(query, [topics["topic"].tolist()]).df()
    if documents["time"].notna().any():
        documents = documents[layout.is_plausible(documents["time"])]
        zone = snapshot.manifest.settings.get("timezone", "UTC")
        times = documents["time"].dt.tz_convert(zone).dt.tz_localize(None)
        step = next((step for step in _STEPS if times.max() - times.min() <= 2 * _BINS * step), _STEPS[-1])
        periods = times.dt.floor(step)
        index: Any = pd.date_range(periods.min(), periods.max(), freq=step)
        axes.set(xlabel=f"Time ({zone})", ylabel=f"Documents in each {_spoken(step)}")
    else:
        periods, index = documents["round"], range(snapshot.manifest.progress.rounds)
        axes.set(xlabel="Round", ylabel="Documents in each round")
    lines = []
    for place, topic in enumerate(topics.itertuples()):
        counts = periods[documents["topic"] == topic.topic].value_counts().reindex(index, fill_value=0)
        lines += axes.plot(counts.index, counts, color=_PALETTE[place % len(_PALETTE)], marker=".")
    if isinstance(index, pd.DatetimeIndex):
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    figure.legend(lines, topics["label"], loc="outside right upper", frameon=False, fontsize=9)
    return _finished(figure)


def sources(snapshot: Snapshot, chosen: Chosen, count: int) -> Figure:
    topics = _topics(snapshot, chosen)
    cells = snapshot.execute("SELECT source, topic, count(*) AS documents FROM documents GROUP BY ALL ORDER BY 1").df()
    volume = cells.groupby("source")["documents"].sum().nlargest(count)
    volume = volume[volume >= min(_FEWEST_DOCUMENTS, volume.max())]
    shown = cells[cells["source"].isin(volume.index) & cells["topic"].isin(topics["topic"])]
    table = shown.pivot_table("documents", "topic", "source").reindex(topics["topic"], columns=volume.index)
    figure = _Figure(5 + 0.5 * len(volume), 2 + 0.25 * len(topics))
    axes = figure.subplots()
    image = axes.imshow(table.fillna(0).to_numpy(float) / volume.to_numpy(), cmap="Blues", aspect="auto", vmin=0)
    labels = [f"{_short(source)} ({documents:,})" for source, documents in volume.items()]
    axes.set_xticks(range(len(volume)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(topics)), topics["label"])
    figure.colorbar(image, label="Share of the source's documents", format=ticker.PercentFormatter(1))
    return _finished(figure)


def tree(snapshot: Snapshot, chosen: Chosen) -> Figure:
    topics = _topics(snapshot, chosen).set_index("topic")
    joins = []
    if "tree" in snapshot.manifest.tables:
        joins = snapshot.execute('SELECT "left", "right" FROM tree ORDER BY step').fetchall()
    order, segments = layout.dendrogram(topics["theme"].to_dict(), joins)
    figure = _Figure(9, 0.8 + 0.22 * len(topics))
    axes = figure.subplots()
    for heights, places, topic in segments:
        axes.plot(heights, places, color="0.7" if topic is None else topics["colour"][topic], linewidth=1.5)
    axes.scatter([0] * len(order), range(len(order)), color=topics["colour"][order].tolist(), s=14, zorder=3)
    axes.set_yticks(range(len(order)), topics["label"][order])
    axes.set(xticks=[], xlabel="Joined later →", ylim=(len(order) - 0.5, -0.5))
    axes.spines[["left", "bottom"]].set_visible(False)
    return _finished(figure)


def topic_map(snapshot: Snapshot, chosen: Chosen) -> Figure:
    topics = _topics(snapshot, chosen)
    query = "SELECT topic, hash, sum(1 / sqrt(rank)) AS weight FROM stored.topic_words GROUP BY ALL ORDER BY ALL"
    weights = snapshot.execute(query).df()
    table = weights[weights["topic"].isin(topics["topic"])].pivot_table("weight", "topic", "hash")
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


def _topics(snapshot: Snapshot, chosen: Chosen) -> pd.DataFrame:
    topics = snapshot.execute("FROM topics ORDER BY documents DESC, topic").df()
    if isinstance(chosen, int | np.integer):
        topics = topics[~topics["hidden"].astype(bool) & (topics["documents"] > 0)].head(chosen)
    else:
        entries = {topic: snapshot.catalogue.entry(int(topic)) for topic in chosen}
        if unknown := [topic for topic, entry in entries.items() if not entry]:
            raise UserError(f"there is no topic {unknown[0]}")
        ids = dict.fromkeys(entry.topic for entry in entries.values() if entry)
        topics = topics.set_index("topic").loc[list(ids)].reset_index()
    if topics.empty:
        raise UserError("there are no topics to plot")
    colours = [_PALETTE[code % len(_PALETTE)] for code in pd.factorize(topics["theme"])[0]]
    labels = [f"{topic} {_short(name)}" for topic, name in zip(topics["topic"], topics["name"], strict=True)]
    return topics.assign(colour=colours, label=labels)


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 1]}…"


def _spoken(step: pd.Timedelta) -> str:
    count, unit = next((n, unit) for n, unit in zip(step.components, ("day", "hour", "minute"), strict=False) if n)
    return unit if count == 1 else f"{count} {unit}s"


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
    """Of two that collide, the later is cut down to its id."""
    figure.draw_without_rendering()
    kept: list[Any] = []
    for label in labels:
        if label.get_window_extent().count_overlaps(kept):
            label.set_text(label.get_text().partition(" ")[0])
        kept.append(label.get_window_extent())
