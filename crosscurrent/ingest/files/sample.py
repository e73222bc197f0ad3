"""A file's first records, which show what its columns hold and whether it can be read at all."""

from collections.abc import Iterator
from itertools import islice

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import MAX_BATCH_BYTES
from crosscurrent.ingest.files.rows import Row
from crosscurrent.ingest.records import MALFORMED, SAMPLED_RECORDS, UNDECODABLE, Fault, RecordParser

_STRAY_UNDECODABLE = 5  # any more among a file's first records (or over a quarter), and it is in another encoding


def take_sample(rows: Iterator[Row]) -> list[Row]:
    sample, room = [], MAX_BATCH_BYTES
    for row in islice(rows, SAMPLED_RECORDS):
        sample.append(row)
        if (room := room - len(str(row.content))) <= 0:
            break
    return sample


def check_sample(rows: list[Row], parser: RecordParser) -> None:
    """Tells a file that is wrong as a whole from one with some bad records."""
    faults = [(row.number, row.content) for row in rows if isinstance(row.content, Fault)]
    undecodable = [fault for _, fault in faults if fault.reason == UNDECODABLE]
    strays = min(_STRAY_UNDECODABLE, max(1, len(rows) // 4), len(rows) - 1)
    if undecodable and len(undecodable) > strays:
        raise UserError(undecodable[0].detail)
    if problem := parser.problem():
        raise UserError(problem)
    if len(faults) == len(rows) > 2 and all(fault.reason == MALFORMED for _, fault in faults):
        raise UserError(f"none of its first {len(rows)} records can be read. Row {faults[0][0]}: {faults[0][1].detail}")
