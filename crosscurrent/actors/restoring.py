"""Reads what a job needs to go on from its last commit."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from crosscurrent.actors.coordination import Rollback
from crosscurrent.actors.ledger import recent_ids
from crosscurrent.actors.parcels import Rows, take_rows
from crosscurrent.actors.sampling import ASSIGNED_COLUMNS
from crosscurrent.actors.saved import SavedState
from crosscurrent.config import Job
from crosscurrent.models.contract import Event
from crosscurrent.models.group import SamplerKey
from crosscurrent.store.catalogue import Entry
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Checkpoint, DamagedFileError, Manifest, StoredFile
from crosscurrent.store.parquet import decode_states, decode_table
from crosscurrent.store.run import Snapshot
from crosscurrent.store.views import LIVE_ENTRIES

log = logging.getLogger(__name__)


@dataclass
class Restored:
    saved: SavedState = field(default_factory=SavedState)
    checkpoint: Checkpoint | None = None  # that it came from
    windows: dict[SamplerKey, Rows] = field(default_factory=dict)
    closed_windows: list[StoredFile] = field(default_factory=list)  # whose documents are now final
    rollback: Rollback | None = None


def restore(store: Store, manifest: Manifest, job: Job, shards: Mapping[str, int]) -> Restored:
    """`shards` is how many each input has now."""
    if not manifest.checkpoints:
        return Restored()
    checkpoint, saved = load_checkpoint(store, manifest)
    restored = Restored(saved, checkpoint)
    if checkpoint != manifest.checkpoints[0]:
        snapshot = Snapshot(store)
        restored.rollback = _rollback(snapshot, checkpoint)
        saved.ledger = _ledger(snapshot, job.duplicate_horizon)
    window_files = manifest.tables.get("window", [])
    same_lanes = manifest.progress.shards.items() <= shards.items()
    if restored.rollback or not same_lanes:
        # The coordinator has counted these documents; they only lose their chance of being resampled.
        saved.samplers = {}
        restored.closed_windows = window_files
    else:
        for file in window_files:
            restored.windows |= _split_windows(decode_table("window", store.read(file)))
    return restored


def load_checkpoint(store: Store, manifest: Manifest) -> tuple[Checkpoint, SavedState]:
    """The newest that is whole."""
    problems: list[str] = []
    for checkpoint in manifest.checkpoints:
        try:
            parts = {
                name: state for file in checkpoint.files for name, state in decode_states(store.read(file)).items()
            }
        except DamagedFileError as error:
            problems.append(str(error))
            continue
        if problems:
            log.warning(
                "%s. Using the previous checkpoint: the model goes back %d rounds, and all results are kept.",
                problems[0],
                manifest.progress.rounds - checkpoint.rounds,
            )
        return checkpoint, SavedState.from_parts(parts)
    raise DamagedFileError(f"no checkpoint is whole, though the results can still be read: {'; '.join(problems)}")


def _split_windows(rows: Rows) -> dict[SamplerKey, Rows]:
    rows = {name: column for name, column in rows.items() if name not in ASSIGNED_COLUMNS}
    sources, shards = rows["source"], rows["shard"]
    starts = np.flatnonzero(np.r_[True, (sources[1:] != sources[:-1]) | (shards[1:] != shards[:-1])])
    ends = [*starts[1:], len(sources)]
    return {(sources[a], int(shards[a])): take_rows(rows, slice(a, b)) for a, b in zip(starts, ends, strict=True)}


def _rollback(snapshot: Snapshot, checkpoint: Checkpoint) -> Rollback:
    query = "SELECT kind, id, merged_into, theme FROM events WHERE round >= ? ORDER BY round"
    events = [Event(*row) for row in snapshot.execute(query, [checkpoint.rounds]).fetchall()]
    live = [Entry(*row) for row in snapshot.execute(LIVE_ENTRIES).fetchall()]
    progress = snapshot.manifest.progress
    return Rollback(progress.rounds, progress.next_ids, events, live)


def _ledger(snapshot: Snapshot, horizon: int) -> dict[str, dict[str, np.ndarray]]:
    query = "SELECT id, sequence FROM stored.all_documents WHERE source = ? AND sequence >= ?"
    return {
        source: recent_ids(*snapshot.execute(query, [source, count - horizon]).fetchnumpy().values())
        for source, count in snapshot.manifest.progress.documents.items()
    }
