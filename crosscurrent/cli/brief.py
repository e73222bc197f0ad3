import sys
from pathlib import Path

import click

from crosscurrent.cli.export import chosen_format, destination
from crosscurrent.cli.options import filter_options, run_directory, timezone
from crosscurrent.logs import log

_FORMATS = ("html", "md")


@click.command()
@run_directory
@filter_options
@click.option("--by", metavar="ATTRIBUTE", help="Split by this. By default one with a few values, such as sentiment.")
@click.option(
    "--to",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .html or .md file. By default standard output, if that is redirected.",
)
@click.option("--format", "format_name", type=click.Choice(_FORMATS, case_sensitive=False), help="By default html.")
@timezone
def brief(
    directory: str,
    where: str | None,
    since: str | None,
    until: str | None,
    by: str | None,
    path: Path | None,
    format_name: str | None,
    timezone: str | None,
) -> None:
    """Write one or two printed pages: the main subjects, what changed, stories, sources and watches.

    The period is set against the one before it. On a terminal, the file is brief.html unless --to names another.
    """
    from crosscurrent.dashboard.brief import render_brief
    from crosscurrent.query.analysis import Focus, Latest

    format_name = chosen_format(format_name, path, _FORMATS)
    if path is None and format_name == "html" and sys.stdout.isatty():
        path = Path("brief.html")
    focus = Focus(where or None, since or None, until or None)
    page = render_brief(Latest(directory).analysis(timezone, focus=focus), format_name, by)
    with destination(path, format_name) as output:
        output.write(page.encode())
    if path:
        log.info("Wrote %s.", path)
