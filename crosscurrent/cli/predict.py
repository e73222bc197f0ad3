from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crosscurrent.cli.export import chosen_format, destination, output_options
from crosscurrent.cli.options import run_directory
from crosscurrent.errors import UserError

if TYPE_CHECKING:
    from crosscurrent.ingest.documents import Record
    from crosscurrent.pipeline.predict import Predictor

_CHUNK_RECORDS = 5_000
_NUMBERS = {"topic": "BIGINT", "theme": "BIGINT", "confidence": "DOUBLE"}


@click.command()
@run_directory
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--source", metavar="NAME", help="Whose documents they are. By default their column's, or their file's.")
@output_options
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="How to read the files, such as encoding.")
def predict(
    directory: str,
    files: tuple[str, ...],
    source: str | None,
    format_name: str | None,
    path: Path | None,
    overrides: tuple[str, ...],
) -> None:
    """Assign new documents to a run's topics, without changing it.

    There is one row for each record, in order. A FILE may also be a folder, a pattern, or - for standard input.
    """
    from crosscurrent import config
    from crosscurrent.ingest.settings import RecordSettings
    from crosscurrent.ingest.sources import read_files
    from crosscurrent.pipeline.predict import COLUMNS, Predictor
    from crosscurrent.query.export import export_rows
    from crosscurrent.store.commits import Store
    from crosscurrent.store.snapshot import Snapshot

    format_name = chosen_format(format_name, path)
    if fixed := config.overridden({}, overrides).keys() - RecordSettings.model_fields.keys():
        raise UserError(f"predict cannot set {min(fixed)}. It takes: {', '.join(RecordSettings.model_fields)}")
    predictor = Predictor(Snapshot(Store(directory)))
    stored = predictor.job.model_dump(include=set(RecordSettings.model_fields))
    records = read_files(files, config.validated(RecordSettings, config.overridden(stored, overrides)))
    if source:
        records = (record._replace(source=source) for record in records)
    with destination(path, format_name) as output:
        types = {column: _NUMBERS.get(column, "VARCHAR") for column in COLUMNS}
        export_rows(predictor.snapshot, types, _in_chunks(predictor, records), format_name, output)


def _in_chunks(predictor: "Predictor", records: Iterable["Record"]) -> Iterator[dict[str, Any]]:
    remaining = iter(records)
    while chunk := list(islice(remaining, _CHUNK_RECORDS)):
        yield from predictor.predict(chunk)
