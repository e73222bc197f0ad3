import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.errors import UserError

_FORMATS = ("jsonl", "csv", "parquet")


@click.command()
@run_directory
@click.argument("table")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="By default the extension of --to, or else jsonl.",
)
@click.option("--to", "path", type=click.Path(dir_okay=False, path_type=Path), help="By default standard output.")
def export(directory: str, table: str, format_name: str | None, path: Path | None) -> None:
    """Write one of a run's tables.

    The tables include documents, topics, themes, topic_sources, noise_words, metrics and rejects.
    """
    from crosscurrent.store import export as tables
    from crosscurrent.store.commits import Store
    from crosscurrent.store.run import Snapshot

    snapshot = Snapshot(Store(directory))
    format_name = format_name or format_of(path)
    if format_name == "parquet" and not path and sys.stdout.isatty():
        raise UserError("Parquet is not for a terminal: add --to FILE")
    with destination(path, format_name) as output:
        tables.export(snapshot, table.lower(), format_name, output)


def format_of(path: Path | None) -> str:
    extension = path.suffix.lower().lstrip(".") if path else ""
    return extension if extension in _FORMATS else "jsonl"


@contextmanager
def destination(path: Path | None, format_name: str) -> Iterator[IO[bytes]]:
    """A file is replaced only once its successor is whole."""
    if path is None:
        yield sys.stdout.buffer
        return
    is_device = path.exists() and not path.is_file()
    partial = path if is_device else path.with_name(f".{path.name}.partial")
    try:
        output = partial.open("wb")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    try:
        with output:
            if format_name == "csv":
                output.write(codecs.BOM_UTF8)  # without it, Excel garbles Chinese
            yield output
        partial.replace(path)
    finally:
        if not is_device:
            partial.unlink(missing_ok=True)
