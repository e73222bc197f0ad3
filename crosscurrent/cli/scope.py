"""The options by which `drill` and `tree` choose documents."""

from collections.abc import Callable
from typing import Any

import click

_OPTIONS = (
    click.option("--theme", type=int, metavar="ID", help="The documents of this theme."),
    click.option("--topic", type=int, metavar="ID", help="The documents of this topic."),
    click.option("--source", "sources", multiple=True, metavar="NAME", help="Only this source's. May be repeated."),
    click.option("--since", metavar="TIME", help="Only those from this date or time on."),
    click.option("--until", metavar="TIME", help="Only those before this time, or to the end of this date."),
)


def scope_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
