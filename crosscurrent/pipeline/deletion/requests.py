"""Asks for deletions."""

import re
import time

import pandas as pd

from crosscurrent.pipeline.deletion.purge import finish_deletion
from crosscurrent.pipeline.deletion.vocabulary import digest, words_of
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Deletion, Manifest, Progress
from crosscurrent.store.parquet import encode_table

_EXPIRIES_A_PERIOD = 20  # each reads all the text that stays
_READING_PRECISION = 20  # a round's time is known to within this fraction of its age
_FILTER_SYNTAX = re.compile(r"[\w.]+[:<>=]+|\b(?:AND|OR|NOT|NEAR/\d+)\b")


def erase_documents(store: Store, documents: pd.DataFrame, where: str = "") -> None:
    """Erase documents, given by `source` and `sequence`, and the rejects that name what the filter `where` does."""
    rows = encode_table("erasures", {name: documents[name].to_numpy() for name in ("source", "sequence")})
    files = {"erasures": [store.write("erasures", rows)] if rows.rows else []}
    # A short number, such as a row's id or a year, would be found in anyone's record.
    named = [digest(word) for word in words_of(_FILTER_SYNTAX.sub(" ", where)) if len(word) > 2 + 3 * word.isdigit()]

    def ask(manifest: Manifest) -> Manifest:
        pending = manifest.deletion or Deletion()
        return _asking(manifest.appending(files), pending.replace(erases=True, named=[*pending.named, *named]))

    store.commit(ask)
    finish_deletion(store)


def apply_retention(store: Store, manifest: Manifest, retention_days: float | None) -> bool:
    """Delete the documents that were stored too long ago, if that is due. Returns whether it was."""
    if retention_days is None:
        return False
    now, period = time.time(), retention_days * 86_400
    before = now - period
    rounds = max((rounds for rounds, stored in manifest.progress.readings if stored < before), default=0)
    has_old_file = any(file.last_stored < before for file in manifest.tables.get("documents", []))
    last_rounds, last_time = manifest.last_expiry
    if not (rounds > last_rounds or has_old_file) or now - last_time < period / _EXPIRIES_A_PERIOD:
        return False

    def ask(latest: Manifest) -> Manifest:
        deletion = (latest.deletion or Deletion()).replace(rounds=rounds, stored_before=before)
        return _asking(latest.replace(last_expiry=(rounds, now)), deletion)

    store.commit(ask)
    finish_deletion(store)
    return True


def with_reading(progress: Progress, last: Progress) -> Progress:
    """Return the progress with a note of when its rounds were stored. Older notes are kept ever more sparsely."""
    readings = list(last.readings or [(last.rounds, last.last_read or last.time)] * bool(last.rounds))
    if progress.rounds > last.rounds:
        readings.append((progress.rounds, round(progress.time, 3)))
    for index in range(len(readings) - 2, 0, -1):
        earlier, later = readings[index - 1][1], readings[index + 1][1]
        if later - earlier < (progress.time - later) / _READING_PRECISION:
            del readings[index]
    return progress.replace(readings=readings)


def _asking(manifest: Manifest, deletion: Deletion) -> Manifest:
    return manifest.replace(deletion=deletion, deletions=manifest.deletions + 1)
