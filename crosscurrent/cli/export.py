import codecs
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from typing import IO

import click

from crosscurrent.cli.options import filter_options, run_directory
from crosscurrent.errors import UserError

_FORMATS = ("jsonl", "csv", "xlsx", "parquet")
_OTHER_EXTENSIONS = {"ndjson": "jsonl", "pq": "parquet", "htm": "html", "markdown": "md"}
# Another program opens a file by these, and fails on anything else, whatever --format said.
_BINDING_EXTENSIONS = ("xlsx", "xls", "ods", "parquet", "pdf", "docx", "doc", "pptx", "zip", "gz")


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    formats, files = click.Choice(_FORMATS, case_sensitive=False), click.Path(dir_okay=False, path_type=Path)
    to = click.option("--to", "path", type=files, help="By default standard output.")
    form = click.option("--format", "format_name", type=formats, help="By default the extension of --to, or jsonl.")
    return form(to(command))


@click.command()
@run_directory
@click.argument("table")
@filter_options
@click.option(
    "--timezone", metavar="ZONE", help="Of the period and the times. By default the job's, with times in UTC."
)
@output_options
def export(directory: str, table: str, format_name: str | None, path: Path | None, **scope: str | None) -> None:
    """Write one of a run's tables.

    The tables include documents, stories, turns, topics, themes, topic_sources, noise_words, metrics and rejects. With
    a filter or a period, a table holds and counts only the documents that match.
    """
    from crosscurrent.query import export as tables
    from crosscurrent.query.analysis import Latest
    from crosscurrent.query.question import analyse

    format_name = chosen_format(format_name, path)
    analysis = analyse(Latest(directory, checksums=True), scope)
    with destination(path, format_name) as output:
        tables.export(analysis, table.lower(), format_name, output, zone=analysis.zone if scope["timezone"] else UTC)


def chosen_format(asked: str | None, path: Path | None, formats: Sequence[str] = _FORMATS) -> str:
    """Return the format asked for, or the file's, or else the first. None is written under another's name."""
    if asked in ("parquet", "xlsx") and not path and sys.stdout.isatty():
        raise UserError(f"{asked} is not for a terminal: add --to FILE")
    extension = path.suffix.lower().lstrip(".") if path else ""
    extension = _OTHER_EXTENSIONS.get(extension, extension)
    if asked and extension != asked and extension in _BINDING_EXTENSIONS:
        raise UserError(f"{path} would hold {asked}, which its name does not say. End the name in .{asked}.")
    if not asked and extension and extension not in formats:
        hint = " For a PDF, print the HTML from a browser." if extension == "pdf" and "html" in formats else ""
        names = ", ".join(f".{name}" for name in formats)
        raise UserError(f"cannot write a .{extension} file: this command writes {names}.{hint}")
    return asked or extension or formats[0]


@contextmanager
def destination(path: Path | None, format_name: str) -> Iterator[IO[bytes]]:
    """Open standard output or a file to write to. A file is replaced only once its successor is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    in_place = path.is_symlink() or (path.exists() and not path.is_file())
    partial = path if in_place else path.with_name(f".{path.name}.partial")
    try:
        output = partial.open("wb")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    try:
        with output:
            if format_name == "csv":
                output.write(codecs.BOM_UTF8)  # without it, Excel garbles Chinese
            yield output
        if not in_place:
            partial.replace(path)
    finally:
        if not in_place:
            partial.unlink(missing_ok=True)
