"""The commands that write a page to send to someone."""

import sys
from pathlib import Path

import click

from crosscurrent.cli.export import chosen_format, destination
from crosscurrent.cli.options import filter_options, open_analysis, run_directory, timezone
from crosscurrent.logs import log

_BRIEF_FORMATS = ("html", "md")
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@run_directory
@click.option("--to", "path", type=_FILE, help="By default standard output, if that is redirected.")
@filter_options
@timezone
@click.option("--unit", metavar="UNIT", help="minute, hour, day, week, month or year. By default one that fits.")
def report(directory: str, path: Path | None, **scope: str | None) -> None:
    """Write a run's overview as one HTML file, to send to someone. For one or two pages, see `brief`.

    On a terminal, the file is report.html unless --to names another.
    """
    from crosscurrent.dashboard.report import render_report

    chosen_format(None, path, ["html"])
    _write(render_report(open_analysis(directory, **scope)), path, "report", "html")


@click.command()
@run_directory
@filter_options
@click.option("--by", metavar="ATTRIBUTE", help="Split by this. By default one with a few values, such as sentiment.")
@click.option("--to", "path", type=_FILE, help="A .html or .md file. By default standard output, if redirected.")
@click.option("--format", "asked", type=click.Choice(_BRIEF_FORMATS, case_sensitive=False), help="By default html.")
@timezone
def brief(directory: str, by: str | None, path: Path | None, asked: str | None, **scope: str | None) -> None:
    """Write one or two printed pages: the main subjects, what changed, stories, sources and watches.

    The period is set against the one before it. On a terminal, the file is brief.html unless --to names another.
    """
    from crosscurrent.dashboard.brief import render_brief

    format_name = chosen_format(asked, path, _BRIEF_FORMATS)
    _write(render_brief(open_analysis(directory, **scope), format_name, by), path, "brief", format_name)


def _write(page: str, path: Path | None, usual_name: str, format_name: str) -> None:
    if path is None and format_name == "html" and sys.stdout.isatty():
        path = Path(f"{usual_name}.html")
    with destination(path, format_name) as output:
        output.write(page.encode())
    if path:
        log.info("Wrote %s.", path)
