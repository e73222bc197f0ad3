from typing import Any

import click

from crosscurrent.cli.options import overrides, run_directory, scope_options
from crosscurrent.errors import UserError
from crosscurrent.logs import log, one_line

_MODELS = click.Choice(["blda", "lda", "rhdp"], case_sensitive=False)


@click.command()
@run_directory
@scope_options
@click.option("--model", type=_MODELS, help="By default, the job's `drill.model`: blda.")
@click.option("--topics", type=int, metavar="K", help="How many subtopics. By default, chosen by perplexity.")
@click.option("--show", metavar="DRILL", help="Print a stored drill-down again.")
@click.option("--examples", type=click.IntRange(0, 100), default=3, show_default=True, help="For each subtopic.")
@click.option("--plot", metavar="FILE", help="Draw the perplexity curve, as .png, .svg or .pdf.")
@overrides
def drill(
    directory: str,
    model: str | None,
    topics: int | None,
    show: str | None,
    examples: int,
    plot: str | None,
    overrides: tuple[str, ...],
    **scope: Any,
) -> None:
    """Find the subtopics of a theme, a topic or what a filter picks, and store them. The job may be live.

    With none of those, list the stored drill-downs, or with --plot draw the curve of an lda or blda run.
    """
    from crosscurrent.drill import listing
    from crosscurrent.query.analysis import Latest
    from crosscurrent.query.subtopics import perplexity_curve

    is_new = scope["theme"] is not None or scope["topic"] is not None or bool((scope["where"] or "").strip())
    if is_new and show:
        raise UserError("--show prints a stored drill-down, so it takes no --theme, --topic or --where")
    if not is_new and (model or topics or overrides or any(scope.values())):
        raise UserError(
            "say what to drill into, with --theme ID, --topic ID or --where. `crosscurrent topics` has the ids."
        )
    if plot:
        from crosscurrent.drill.plots import check_plot_path, plot_perplexity

        check_plot_path(plot)
    if is_new:
        show = _drill(directory, scope, model, topics, overrides)
    analysis = Latest(directory).analysis()
    if show or not plot:
        for line in listing.describe_drill(analysis, show, examples) if show else listing.list_drills(analysis):
            click.echo(one_line(line))
    if plot:
        plot_perplexity(perplexity_curve(analysis.snapshot, show)).savefig(plot)
        log.info("The perplexity curve is in %s.", plot)


def _drill(
    directory: str, scope: dict[str, Any], model: str | None, topics: int | None, overrides: tuple[str, ...]
) -> str:
    from crosscurrent.drill.scope import Scope
    from crosscurrent.drill.subtopics import drill_job, find_subtopics, store_drills
    from crosscurrent.query.analysis import Latest

    run = Latest(directory)
    analysis = run.analysis()
    job = drill_job(analysis, {"topics": topics, **({"model": model} if model else {})}, overrides)
    tables = find_subtopics(analysis, Scope(**scope), job)
    store_drills(run.store, [tables])
    return tables["drills"]["drill"][0]
