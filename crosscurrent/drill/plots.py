"""The perplexity curve and the dendrogram, as matplotlib figures. No display is needed."""

import os
import sys
from pathlib import Path

import pandas as pd
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter
from scipy.cluster.hierarchy import dendrogram

from crosscurrent.drill.dendrogram import labels
from crosscurrent.errors import UserError

_FORMATS = (".png", ".svg", ".pdf")
_COLOUR = "#1f5f8b"
_CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei")
_INCHES_PER_LEAF = 0.2
_MOST_LABELLED_LEAVES = 500


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that a plot cannot be written to, before any work is done."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise UserError(f"a plot's file name must end in one of {', '.join(_FORMATS)}, and {path} does not")
    if not Path(path).parent.is_dir():
        raise UserError(f"cannot write {path}: there is no folder {Path(path).parent}")


def plot_perplexity(curve: pd.DataFrame) -> Figure:
    figure = Figure((6.4, 4), dpi=130, layout="constrained")
    axes, chosen = figure.subplots(), curve[curve["chosen"].astype(bool)].iloc[0]
    axes.plot(curve["topics"], curve["perplexity"], "o-", color=_COLOUR, markersize=4)
    axes.axvline(chosen["topics"], color="grey", linestyle=":", label=f"chosen: K = {chosen['topics']}")
    axes.set_xscale("log", base=2)
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    axes.set(xlabel="Topics (K)", ylabel="Held-out perplexity")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def plot_dendrogram(nodes: pd.DataFrame, distance: str, last: int | None = None) -> Figure:
    """Plot the whole tree, or its `last` merges."""
    linkage = nodes.dropna(subset="left")[["left", "right", "height", "leaves"]].to_numpy(float)
    shown = min(len(linkage), last or len(linkage)) + 1
    # SciPy lays a tree out by recursion, and a union tree can be as deep as it has leaves.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * shown + 1_000))
    layout = dendrogram(linkage, shown, "lastp", no_plot=True)
    figure = Figure((11, 1.2 + _INCHES_PER_LEAF * min(shown, _MOST_LABELLED_LEAVES)), dpi=110, layout="constrained")
    axes = figure.subplots()
    for heights, places in zip(layout["dcoord"], layout["icoord"], strict=True):
        axes.plot(heights, places, color=_COLOUR, linewidth=1)
    texts = labels(nodes.iloc[layout["leaves"]]) if shown <= _MOST_LABELLED_LEAVES else []
    fonts = ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in font_manager.get_font_names())]
    # SciPy puts leaves at 5, 15, 25 and so on. A dollar sign in a name is text, not mathematics.
    axes.set_yticks(range(5, 10 * len(texts), 10), texts, fontfamily=fonts, fontsize=8, parse_math=False)
    axes.set(xlabel=f"{distance.title()} distance", xlim=(0, None), ylim=(0, 10 * shown))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure
