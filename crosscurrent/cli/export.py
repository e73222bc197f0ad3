import codecs
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.errors import UserError

_FORMATS = ("jsonl", "csv", "parquet")


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    formats, files = click.Choice(_FORMATS, case_sensitive=False), click.Path(dir_okay=False, path_type=Path)
    to = click.option("--to", "path", type=files, help="By default standard output.")
    form = click.option("--format", "format_name", type=formats, help="By default the extension of --to, or jsonl.")
    return form(to(command))


@click.command()
@run_directory
@click.argument("table")
@output_options
def export(directory: str, table: str, format_name: str | None, path: Path | None) -> None:
    """Write one of a run's tables.

    The tables include documents, topics, themes, topic_sources, noise_words, metrics and rejects.
    """
    from crosscurrent.store import export as tables
    from crosscurrent.store.commits import Store
    from crosscurrent.store.snapshot import Snapshot

    snapshot = Snapshot(Store(directory))
    format_name = chosen_format(format_name, path)
    with destination(path, format_name) as output:
        tables.export(snapshot, table.lower(), format_name, output)


def chosen_format(asked: str | None, path: Path | None) -> str:
    if asked == "parquet" and not path and sys.stdout.isatty():
        raise UserError("Parquet is not for a terminal: add --to FILE")
    extension = path.suffix.lower().lstrip(".") if path else ""
    return asked or (extension if extension in _FORMATS else "jsonl")


@contextmanager
def destination(path: Path | None, format_name: str) -> Iterator[IO[bytes]]:
    """A file is replaced only once its successor is whole."""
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
