"""How a job is restored from its last commit."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crosscurrent.actors.checkpoint import Rollback, SavedState
from crosscurrent.actors.deduplicator import Deduplicator
from crosscurrent.actors.identity import identify
from crosscurrent.actors.messages import ASSIGNED_COLUMNS, Rows, join_rows, take_rows
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.files.marks import DEFAULT_ID, named_token
from crosscurrent.models.contract import State
from crosscurrent.models.group import SamplerKey
from crosscurrent.store import lookups
from crosscurrent.store.checkpoints import read_states
from crosscurrent.store.commits import Store
from crosscurrent.store.damage import Damage
from crosscurrent.store.identities import IdentityIndex, places
from crosscurrent.store.manifest import Checkpoint, DamagedFileError, Manifest, StoredFile
from crosscurrent.store.parquet import decode_table
from crosscurrent.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_INDEXED_AT_ONCE = 10_000


@dataclass
class Restored:
    saved: SavedState = field(default_factory=SavedState)
    checkpoint: Checkpoint | None = None  # that it came from
    windows: dict[SamplerKey, Rows] = field(default_factory=dict)
    # Files whose rows are now final, by the table that the next commit moves them to.
    closed: dict[str, list[StoredFile]] = field(default_factory=dict)
    rollback: Rollback | None = None


def restore(store: Store, manifest: Manifest, job: Job, shards: Mapping[str, int]) -> Restored:
    """Restore a job's state from its last commit. `shards` is how many each input has now."""
    if not manifest.checkpoints:
        return Restored()
    checkpoint, saved = load_checkpoint(store, manifest)
    restored = Restored(saved, checkpoint)
    if checkpoint.rounds != manifest.progress.rounds:
        restored.rollback = _rollback(Snapshot(store), checkpoint)
    if restored.rollback or not job.stories:
        # An older tracker would go on with stories that have since ended.
        saved.stories = None
    if saved.stories is None and (open_stories := manifest.tables.get("open_stories")):
        restored.closed["ended_stories"] = open_stories
    window_files = manifest.tables.get("window", [])
    same_shards = manifest.progress.shards.items() <= shards.items()
    windows = None if restored.rollback or not same_shards else _load_windows(store, window_files)
    if windows is None:
        # The coordinator has counted these documents; they only lose their chance of being resampled.
        # A damaged file moves with the rest, so that restoring it still brings its documents back.
        saved.samplers = {}
        restored.closed["documents"] = window_files
    else:
        restored.windows = windows
    return restored


def restore_deduplicator(store: Store, manifest: Manifest, job: Job, state: State | None) -> Deduplicator:
    index = IdentityIndex(store, manifest.identities)
    deduplicator = Deduplicator(index, manifest.progress.documents, job.max_sources, job.duplicate_horizon, state)
    if index.is_damaged or (deduplicator.total and not manifest.identities):
        _index_documents(Snapshot(store), deduplicator)
    for file in manifest.tables.get("erasures", []):
        with suppress(DamagedFileError):  # the index still knows them, as repeats
            rows = decode_table("erasures", store.read(file))
            erased = places(deduplicator.encode(rows["source"].tolist()), rows["sequence"].astype(np.int64))
            deduplicator.erased = np.union1d(deduplicator.erased, erased)
    for file in manifest.tables.get("erased_rejects", []):
        with suppress(DamagedFileError):
            digests = decode_table("erased_rejects", store.read(file))["digest"]
            deduplicator.erased_rejects = np.union1d(deduplicator.erased_rejects, digests)
    return deduplicator


def load_checkpoint(store: Store, manifest: Manifest) -> tuple[Checkpoint, SavedState]:
    """Load the newest checkpoint whose checksums match."""
    problems: list[str] = []
    for checkpoint in manifest.checkpoints:
        try:
            parts = read_states(store, checkpoint)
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
    raise DamagedFileError(
        f"no checkpoint is whole, though the results can still be read: {'; '.join(problems)}. "
        "Restore one, or let the job go on with a new model: `crosscurrent verify DIR --repair`."
    )


def _load_windows(store: Store, files: Sequence[StoredFile]) -> dict[SamplerKey, Rows] | None:
    """Load the samplers' windows, or return None if a file is damaged."""
    slices = defaultdict(list)
    for file in files:
        try:
            for key, rows in _split_windows(decode_table("window", store.read(file))).items():
                slices[key].append(rows)
        except DamagedFileError as error:
            store.warn_of_damage(str(Damage("window", file, str(error))))
            return None
    return {key: join_rows(own) for key, own in slices.items()}


def _split_windows(rows: Rows) -> dict[SamplerKey, Rows]:
    rows = {name: column for name, column in rows.items() if name not in ASSIGNED_COLUMNS}
    # Format 1 pooled no sources.
    sources, shards = np.where(pd.isna(rows["sampler"]), rows["source"], rows["sampler"]), rows["shard"]
    starts = np.flatnonzero(np.r_[True, (sources[1:] != sources[:-1]) | (shards[1:] != shards[:-1])])
    ends = [*starts[1:], len(sources)]
    return {(sources[a], int(shards[a])): take_rows(rows, slice(a, b)) for a, b in zip(starts, ends, strict=True)}


def _rollback(snapshot: Snapshot, checkpoint: Checkpoint) -> Rollback:
    events, live = lookups.events_since(snapshot, checkpoint.rounds), lookups.live_entries(snapshot)
    progress = snapshot.manifest.progress
    return Rollback(progress.rounds, progress.next_ids, events, live)


def _index_documents(snapshot: Snapshot, deduplicator: Deduplicator) -> None:
    """Add the stored documents that the index lacks: in a run of format 1 or 2, all of them."""
    index = deduplicator.index
    for chunk in lookups.stored_records(snapshot, _INDEXED_AT_ONCE):
        documents = [_as_it_was_read(Document(*row[:-1]), may_be_renamed=index.is_damaged) for row in chunk]
        rows = identify(documents).rows
        rows["place"] = places(deduplicator.encode([row[0] for row in chunk]), np.array([row[-1] for row in chunk]))
        index.add(rows[~np.isin(rows["place"], index.find(rows["key"])["place"])])


def _as_it_was_read(document: Document, may_be_renamed: bool) -> Document:
    id_ = re.sub(r"~\d+$", "", document.id) if may_be_renamed else document.id
    if not (parts := DEFAULT_ID.fullmatch(id_)):
        return document._replace(id=id_)
    file = named_token(parts["name"], int(parts["generation"] or 1))
    return document._replace(id=id_, file=file, ordinal=int(parts["ordinal"]))
