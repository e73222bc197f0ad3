"""The documents that match, listed or counted."""

from typing import IO, Any

import pandas as pd

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import MOST_DOCUMENTS, Document, Selection, latest_documents, selected
from crosscurrent.query.export import export
from crosscurrent.query.question import question, records
from crosscurrent.query.sheets import write_frame
from crosscurrent.query.typical import typical_listing


def _document_rows(analysis: Analysis, listed: list[Document]) -> pd.DataFrame:
    return records(Document, listed).astype({"topic": "Int64", "story": "Int64"})


def _write_documents(analysis: Analysis, format_name: str, output: IO[bytes], selection: Selection, **how: Any) -> None:
    if any(how.values()):
        write_frame(_document_rows(analysis, list_documents(analysis, selection, **how)), format_name, output)
    else:
        export(analysis, "documents", format_name, output, analysis.zone, selection)


@question("documents", _document_rows, _write_documents)
def list_documents(
    analysis: Analysis,
    selection: Selection,
    *,
    typical: bool = False,
    fold_copies: bool = False,
    limit: int | None = 20,
    offset: int = 0,
) -> list[Document]:
    """List the latest documents that match, up to the 10,000th. `copies` counts those with the same text.

    Args:
        typical: Give a topic's most typical instead, from each of its sources in turn, and each text once.
        fold_copies: List each text once among the latest too.
    """
    if typical:
        return typical_listing(analysis, selection, limit or 20)
    return latest_documents(analysis, selection, limit or MOST_DOCUMENTS - offset, offset, fold_copies)


@question("count", lambda _, answer: pd.DataFrame([answer]))
def count_documents(analysis: Analysis, selection: Selection) -> dict[str, int]:
    """Count the documents that match."""
    [(count,)] = analysis.snapshot.execute(f"SELECT count(*) FROM {selected(analysis, selection)}").fetchall()
    return {"documents": count}
