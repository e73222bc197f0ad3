"""Arguments and options that several commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from crosscurrent.query.analysis import Analysis

run_directory = click.argument("directory", metavar="DIR")
timezone = click.option(
    "--timezone", metavar="ZONE", help="Of the calendar, such as Asia/Shanghai. By default the job's."
)
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Any key of the job file. May be repeated."
)


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --where, --since and --until to a command."""
    where = click.option("--where", metavar="FILTER", help="""Only matching documents: stars:<3 AND "money back".""")
    since = click.option("--since", metavar="TIME", help="Only those from this date or time on.")
    until = click.option("--until", metavar="TIME", help="Only those before this time, or to the end of this date.")
    return where(since(until(command)))


def scope_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options by which `drill` and `tree` choose documents."""
    theme = click.option("--theme", type=int, metavar="ID", help="The documents of this theme.")
    topic = click.option("--topic", type=int, metavar="ID", help="The documents of this topic.")
    help_ = "Only this source's. May be repeated."
    source = click.option("--source", "sources", multiple=True, metavar="NAME", help=help_)
    return theme(topic(source(filter_options(command))))


def open_analysis(directory: str, **scope: Any) -> "Analysis":
    """Open a run through the filter, the period and the zone among a command's options, as every question does."""
    from crosscurrent.query.analysis import Latest
    from crosscurrent.query.question import analyse

    return analyse(Latest(directory), scope)
