import sys
from pathlib import Path
from typing import Any

import click

from crosscurrent.cli.export import chosen_format, destination
from crosscurrent.cli.options import filter_options, run_directory, timezone
from crosscurrent.logs import log


@click.command()
@run_directory
@click.option(
    "--to",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="By default standard output, if that is redirected.",
)
@filter_options
@timezone
@click.option("--unit", metavar="UNIT", help="minute, hour, day, week, month or year. By default one that fits.")
def report(directory: str, path: Path | None, timezone: str | None, unit: str | None, **focus: str | None) -> None:
    """Write a run's overview as one HTML file, to send to someone. For one or two pages, see `brief`.

    On a terminal, the file is report.html unless --to names another.
    """
    if path is None and sys.stdout.isatty():
        path = Path("report.html")
    chosen_format(None, path, ["html"])
    write_report(directory, path, timezone, unit, **focus)
    if path:
        log.info("Wrote %s.", path)


def write_report(
    directory: str, path: Path | None, timezone: str | None = None, unit: str | None = None, **focus: Any
) -> None:
    from crosscurrent.dashboard.report import render_report
    from crosscurrent.query.analysis import Focus, Latest

    page = render_report(Latest(directory).analysis(timezone, unit, focus=Focus(**focus)))
    with destination(path, "html") as output:
        output.write(page.encode())
