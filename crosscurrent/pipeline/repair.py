"""Makes a damaged run whole again: rebuilds what the checkpoint can give, and gives up the rest."""

from crosscurrent.actors.checkpoint import SavedState
from crosscurrent.actors.coordinator import CoordinatorActor
from crosscurrent.actors.story import StoryActor
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.store.checkpoints import read_states
from crosscurrent.store.damage import without
from crosscurrent.store.lookups import stand_in_tables
from crosscurrent.store.manifest import Checkpoint, Manifest
from crosscurrent.store.parquet import Encoded, encode_frame, encode_table
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.verification import Verification, loss_records

NO_MODEL = Checkpoint(rounds=0, files=[])


def rebuild_tables(verification: Verification) -> dict[str, Encoded]:
    """Return those of the damaged tables that only describe the model, made again from its checkpoint."""
    store, manifest = verification.snapshot.store, verification.snapshot.commit
    damaged = {each.table for each in verification.snapshot.damage}
    if not damaged or not verification.has_current_checkpoint:
        return {}
    saved = SavedState.from_parts(read_states(store, verification.whole_checkpoints[0]))
    tables = CoordinatorActor(Job.from_stored(manifest.settings), saved, None).contribute()[0].replaced
    if "open_stories" in damaged and saved.stories is not None:
        tables |= StoryActor(saved.stories, manifest.progress.next_story).contribute()[0].replaced
    return {name: content for name, content in tables.items() if name in damaged}


def repair(verification: Verification, rebuilt: dict[str, Encoded]) -> None:
    """Commit the run without what is damaged. The caller holds its lock, and housekeeping deletes the files."""
    store, verified = verification.snapshot.store, verification.snapshot.commit
    if verification.damaged_manifests:
        store.reinstate(verified)
    if rebuilt:
        store.replace(rebuilt)
    snapshot = Snapshot(store, checksums=True)
    added = {table: encode_table(table, rows.to_dict("list")) for table, rows in stand_in_tables(snapshot).items()}
    if len(losses := loss_records(verification, set(rebuilt))):
        added["losses"] = encode_frame(losses)
    files = {table: [store.write(table, content)] for table, content in added.items() if content.rows}

    def repaired(latest: Manifest) -> Manifest:
        if latest.progress.serial != verified.progress.serial:
            raise CrosscurrentError(f"a job is writing to {store.folder}. Stop it, and repair the run again.")
        manifest = without(latest, snapshot.damage).appending(files)
        if any(each.table == "window" for each in snapshot.damage):
            # The samplers' states no longer match their windows, so the other windows' documents become final.
            manifest = manifest.appending({"documents": manifest.tables.get("window", [])}).replacing({"window": []})
        return manifest.replace(
            checkpoints=verification.whole_checkpoints or [NO_MODEL] * bool(latest.checkpoints),
            # An object store has no lock. A job that is live there stops at its next commit, and resumes from this.
            progress=latest.progress.replace(serial=latest.progress.serial + 1),
        )

    store.commit(repaired)
