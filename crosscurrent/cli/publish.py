from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from crosscurrent.cli.progress import ProgressBar
    from crosscurrent.ingest.documents import Document, Record

_REJECTS_SHOWN = 5
_DOCUMENTS_BETWEEN_UPDATES = 1_000


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--servers", required=True, metavar="HOST:PORT", help="The brokers, with commas between.")
@click.option("--topic", metavar="NAME", help="One topic for everything. By default each source has its own.")
@click.option("--option", "options", multiple=True, metavar="KEY=VALUE", help="For kafka-python. May be repeated.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="How to read the files, as for fit.")
def publish(
    files: tuple[str, ...], servers: str, topic: str | None, options: tuple[str, ...], overrides: tuple[str, ...]
) -> None:
    """Send the documents in files to Kafka, as JSON."""
    from contextlib import closing

    from crosscurrent.cli.progress import ProgressBar
    from crosscurrent.config import overridden, validated
    from crosscurrent.ingest.kafka import sending
    from crosscurrent.ingest.kafka.settings import Connection
    from crosscurrent.ingest.settings import RecordSettings
    from crosscurrent.ingest.sources import read_files
    from crosscurrent.logs import counted, log

    if not all("=" in option for option in options):
        raise click.BadParameter("write it as KEY=VALUE", param_hint="--option")
    connection = validated(Connection, {"servers": servers, "options": overridden({}, options)})
    records = read_files(files, validated(RecordSettings, overridden({}, overrides)))
    with closing(ProgressBar()) as progress:
        count = sending.publish(_documents(records, progress), connection.servers, topic, connection.options)
    log.info("Sent %s to %s.", counted(count, "document"), topic or "the topics named as their sources")


def _documents(records: Iterable["Record"], progress: "ProgressBar") -> Iterator["Document"]:
    from crosscurrent.ingest.documents import Reject
    from crosscurrent.logs import log

    rejects = 0
    for number, record in enumerate(records, 1):
        if not isinstance(record, Reject):
            yield record
        elif (rejects := rejects + 1) <= _REJECTS_SHOWN:
            log.warning("%s is not sent (%s): %s", record.position, record.reason, record.detail)
        if number % _DOCUMENTS_BETWEEN_UPDATES == 0:
            progress.show(number - rejects)
    if rejects > _REJECTS_SHOWN:
        log.warning("In all, %d records are not sent.", rejects)
