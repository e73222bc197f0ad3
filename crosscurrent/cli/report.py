import sys
from pathlib import Path

import click

from crosscurrent.cli.export import destination
from crosscurrent.cli.options import run_directory
from crosscurrent.logs import log


@click.command()
@run_directory
@click.option(
    "--to",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="By default standard output, if that is redirected.",
)
@click.option("--timezone", metavar="ZONE", help="Of the calendar, such as Asia/Shanghai. By default the job's.")
@click.option("--unit", metavar="UNIT", help="minute, hour, day, week, month or year. By default one that fits.")
def report(directory: str, path: Path | None, timezone: str | None, unit: str | None) -> None:
    """Write a run's overview as one HTML file, to send to someone.

    On a terminal, the file is report.html unless --to names another.
    """
    if path is None and sys.stdout.isatty():
        path = Path("report.html")
    write_report(directory, path, timezone, unit)
    if path:
        log.info("Wrote %s.", path)


def write_report(directory: str, path: Path | None, timezone: str | None = None, unit: str | None = None) -> None:
    from crosscurrent.dashboard.report import render_report
    from crosscurrent.store.queries.analysis import Latest

    page = render_report(Latest(directory).analysis(timezone, unit))
    with destination(path, "html") as output:
        output.write(page.encode())
