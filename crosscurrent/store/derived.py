"""Stores tables that were worked out from documents' text, unless some documents have been deleted meanwhile."""

from collections.abc import Iterable, Mapping

from crosscurrent.errors import CrosscurrentError
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest, StoredFile
from crosscurrent.store.parquet import Encoded
from crosscurrent.store.snapshot import Snapshot


class StaleError(CrosscurrentError):
    """Raised when the work in hand may hold the text of documents that have since been deleted."""

    def __init__(self, message: str = "documents were deleted from the run meanwhile. Try again.") -> None:
        super().__init__(message)


def require_no_deletion(store: Store, latest: Manifest, deletions: int, written: Iterable[StoredFile]) -> None:
    """Raise StaleError and delete the files, if a deletion is pending or there have been more than `deletions`."""
    if latest.deletions != deletions or latest.deletion:
        for file in written:
            store.folder.delete(file.path)
        raise StaleError


def replace_derived(snapshot: Snapshot, tables: Mapping[str, Encoded]) -> None:
    """Replace tables with what was made from this snapshot."""
    store = snapshot.store
    files = {name: store.write(name, content) for name, content in tables.items()}

    def replaced(latest: Manifest) -> Manifest:
        require_no_deletion(store, latest, snapshot.manifest.deletions, files.values())
        return latest.replacing({name: [file] for name, file in files.items()})

    store.commit(replaced)
