"""The options by which `drill` and `tree` choose documents."""

from collections.abc import Callable
from typing import Any

import click

from crosscurrent.cli.options import filter_options

_OPTIONS = (
    click.option("--theme", type=int, metavar="ID", help="The documents of this theme."),
    click.option("--topic", type=int, metavar="ID", help="The documents of this topic."),
    click.option("--source", "sources", multiple=True, metavar="NAME", help="Only this source's. May be repeated."),
    filter_options,
)


def scope_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
