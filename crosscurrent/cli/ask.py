"""A command for each question."""

from pathlib import Path
from typing import Any

import click

from crosscurrent.cli.export import chosen_format, destination
from crosscurrent.cli.options import open_analysis

_FORMATS = ("jsonl", "csv", "xlsx")


def question_command(name: str, directory: str | None = None) -> click.Command:
    """Build a question's command. Unless the run's directory is given here, it is the command's first argument."""
    from crosscurrent.query.parameters import REQUIRED
    from crosscurrent.results.questions import QUESTIONS

    question = QUESTIONS[name]
    options: list[click.Parameter] = [] if directory else [click.Argument(["directory"], metavar="DIR")]
    for each in question.parameters.values():
        flag: dict[str, Any] = {"is_flag": each.kinds == (bool,), "flag_value": "1"} if bool in each.kinds else {}
        spelled = f"--{each.name.replace('_', '-')}"
        options.append(click.Option([spelled], help=each.meaning, required=each.default is REQUIRED, **flag))
    if question.rows:
        formats, files = click.Choice(_FORMATS, case_sensitive=False), click.Path(dir_okay=False, path_type=Path)
        options += [
            click.Option(
                ["--format", "format_name"], type=formats, help="By default the extension of --to, or a table."
            ),
            click.Option(["--to", "path"], type=files, help="A file for all the rows. By default standard output."),
        ]

    def answer(path: Path | None = None, format_name: str | None = None, **given: Any) -> None:
        import orjson

        from crosscurrent.logs import printable
        from crosscurrent.query.sheets import text_table

        analysis = open_analysis(given.pop("directory", directory), **given)
        if not question.rows:
            click.echo(printable(orjson.dumps(question.answer(analysis, given), option=orjson.OPT_INDENT_2).decode()))
        elif not (path or format_name):
            click.echo(text_table(question.table(analysis, given)))
        else:
            format_name = chosen_format(format_name, path, _FORMATS)
            with destination(path, format_name) as output:
                question.write(analysis, given, format_name, output)

    return click.Command(name, callback=answer, params=options, help=question.description)


class _Questions(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from crosscurrent.results.questions import QUESTIONS

        return sorted(QUESTIONS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        return question_command(name, ctx.params.get("directory", "DIR")) if name in self.list_commands(ctx) else None


@click.group(cls=_Questions, subcommand_metavar="QUESTION [OPTIONS]")
@click.argument("directory", metavar="DIR")
def ask(directory: str) -> None:
    """Answer one of the dashboard's questions, as a table or a file.

    `crosscurrent ask DIR QUESTION --help` lists a question's options.
    """
