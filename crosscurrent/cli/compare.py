"""`crosscurrent compare`, which is `crosscurrent ask DIR compare` under a shorter name."""

from typing import Any

import click

from crosscurrent.cli.ask import question_command


class _Compare(click.Command):
    """Builds the question's command only when it is used, so that listing the commands loads no pandas."""

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        return question_command("compare").make_context(*arguments, **options)


compare = _Compare("compare", help="Split the difference in a rating between two filters or periods among the topics.")
