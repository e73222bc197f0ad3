from typing import Any

import click

from crosscurrent.cli.options import overrides, run_directory, scope_options
from crosscurrent.errors import UserError
from crosscurrent.logs import log, one_line

_LEAVES = click.Choice(["documents", "topics"], case_sensitive=False)
_DISTANCES = click.Choice(["cosine", "euclidean", "jensen-shannon"], case_sensitive=False)
_PRINTED_MERGES = 15


@click.command()
@run_directory
@click.option("--over", type=_LEAVES, default="documents", show_default=True, help="What the tree groups.")
@click.option("--clusters", type=int, metavar="K", help="Leaves that k-means makes of documents. By default, LDA's K.")
@click.option("--distance", type=_DISTANCES, default="euclidean", show_default=True)
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Show only the last N merges.")
@click.option("--plot", metavar="FILE", help="Draw the dendrogram, as .png, .svg or .pdf.")
@scope_options
@overrides
def tree(
    directory: str,
    over: str,
    clusters: int | None,
    distance: str,
    last: int | None,
    plot: str | None,
    overrides: tuple[str, ...],
    **scope: Any,
) -> None:
    """Build a tree of documents or topics by the union vector method, and store it.

    Without --last, the last 15 merges are printed, and a plot has them all. A tree of only some documents is stored
    beside the tree of the whole run.
    """
    from crosscurrent.config import Job, overridden, validated
    from crosscurrent.drill.dendrogram import outline, store_tree
    from crosscurrent.drill.scope import Scope
    from crosscurrent.models.uvm.settings import UvmSettings
    from crosscurrent.query.analysis import Latest

    if over == "topics" and clusters is not None:
        raise UserError("--clusters is for a tree over documents: over topics, each topic is a leaf")
    settings = validated(UvmSettings, {"clusters": clusters, "distance": distance})
    if plot:
        from crosscurrent.drill.plots import check_plot_path, plot_dendrogram

        check_plot_path(plot)
    analysis = Latest(directory).analysis()
    stored = Job.from_stored(analysis.snapshot.manifest.settings).model_dump()
    job = Job.from_stored(overridden(stored, overrides))
    chosen = Scope(**scope)
    nodes = store_tree(analysis, chosen, job, settings, over == "topics")
    if str(chosen):
        click.echo(one_line(f"Tree of the documents: {chosen}"))
    for line in outline(nodes, last or _PRINTED_MERGES):
        click.echo(one_line(line))
    if plot:
        plot_dendrogram(nodes, distance, last).savefig(plot)
        log.info("The dendrogram is in %s.", plot)
