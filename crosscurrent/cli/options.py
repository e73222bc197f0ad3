"""Arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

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
