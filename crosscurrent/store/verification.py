"""Checks every file of a run's last commit, and puts what is lost into words."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from crosscurrent.logs import counted
from crosscurrent.store.commits import Store, manifest_path
from crosscurrent.store.damage import Damage, problem_with
from crosscurrent.store.manifest import Checkpoint
from crosscurrent.store.snapshot import Snapshot

CHECKPOINT = "checkpoint"  # in place of a table's name

# What one row of a table is, and what else its loss means.
_ROWS = {
    "documents": ("document", ""),
    "window": ("document", ""),
    "rejects": ("rejected record", ""),
    "metrics": ("measurement", ""),
    "events": ("event", "A topic that merged or retired in them keeps its documents, but stands alone with no words."),
    "ended_stories": ("story record", "Those stories keep their documents, but not their merges or announcements."),
    "open_stories": ("story record", "Those stories keep their documents, but not their announcements."),
    "live_topics": ("topic record", "Those topics keep their documents and words, but not their themes."),
    "edits": ("edit", "They no longer apply."),
    "moves": ("move", "Those documents are back where the model put them."),
    "watch_edits": ("saved change", "The watches are as they would be without them."),
    "text_index": ("word", "Searches read those documents in full until a job has indexed them again."),
    "names": ("name", "Topics go by their key words until they are named again."),
}


@dataclass(frozen=True)
class Verification:
    snapshot: Snapshot  # of the newest commit whose manifest is whole
    damaged_manifests: list[str]  # the later ones
    damage: list[Damage]  # in tables and checkpoints
    whole_checkpoints: list[Checkpoint]

    @property
    def is_whole(self) -> bool:
        return not self.damage and not self.damaged_manifests

    @property
    def has_current_checkpoint(self) -> bool:
        """Whether the model that made the last commit's tables can still be loaded."""
        rounds = self.snapshot.commit.progress.rounds
        return any(checkpoint.files and checkpoint.rounds == rounds for checkpoint in self.whole_checkpoints)


def verify(store: Store) -> Verification:
    """Read every file and compare it with its checksum. Nothing is changed, and the job may be live."""
    while True:
        numbers, snapshot = store.manifest_numbers(), Snapshot(store, checksums=True)
        manifest = snapshot.commit
        problems = {file: problem_with(store, file) for file in manifest.checkpoint_files()}
        # A live job deletes its older checkpoint as soon as it has a newer one.
        if not any(problems.values()) or snapshot.is_current():
            break
    return Verification(
        snapshot,
        [store.folder.url(manifest_path(number)) for number in numbers if number > manifest.number],
        [*snapshot.damage, *(Damage(CHECKPOINT, file, problem) for file, problem in problems.items() if problem)],
        [each for each in manifest.checkpoints if not any(problems[file] for file in each.all_files())],
    )


def describe(verification: Verification, rebuilt: set[str]) -> Iterator[str]:
    """Yield lines for an operator. `rebuilt` names the tables that the checkpoint can give again."""
    manifest = verification.snapshot.commit
    for path in verification.damaged_manifests:
        yield f"{path} is damaged"
        yield f"  Lost: all that was stored after commit {manifest.number}, of {_moment(manifest.time)}."
        yield "  A job reads those records again, if its inputs still have them."
    for table, file, problem in verification.damage:
        yield problem
        if file in manifest.identities:
            yield "  The job indexes the stored documents again. It forgets those that were deleted or erased."
        elif table == CHECKPOINT:
            yield f"  {_checkpoint_loss(verification)}"
        elif table in rebuilt:
            yield f"  Nothing is lost for good: the table {table} can be rebuilt from the checkpoint."
        else:
            noun, meaning = _ROWS.get(table, ("row", ""))
            stored = " to ".join(dict.fromkeys(map(_moment, (file.first_stored, file.last_stored))))
            yield f"  Lost: {counted(file.rows, noun)} of the table {table}, stored {stored}. {meaning}".rstrip()
    if any(each.table in ("documents", "window") for each in verification.damage):
        has_retention = manifest.settings.get("retention_days") is not None
        yield "The run lacks these documents" + (
            ", some of which retention may have deleted:" if has_retention else ":"
        )
        yield from (f"  {_gap_line(*gap)}" for gap in missing_documents(verification.snapshot))


def missing_documents(snapshot: Snapshot) -> list[tuple[str, int, int, str | None, str | None]]:
    """Each gap in a source's sequence: the source, its first and last numbers, and the ids on either side of it."""
    counts = snapshot.commit.progress.documents
    gaps = snapshot.execute(
        """SELECT source, previous + 1, sequence - 1, previous_id, id FROM (
            SELECT *, lag(sequence, 1, -1) OVER own AS previous, lag(id) OVER own AS previous_id
            FROM (SELECT source, sequence, id FROM stored.all_documents
                  UNION ALL SELECT unnest($sources::VARCHAR[]), unnest($counts::BIGINT[]), NULL)
            WINDOW own AS (PARTITION BY source ORDER BY sequence))
        WHERE sequence > previous + 1 ORDER BY source, sequence""",
        {"sources": list(counts), "counts": list(counts.values())},
    )
    return gaps.fetchall()


def loss_records(verification: Verification, rebuilt: set[str]) -> pd.DataFrame:
    """Return rows for the table `losses`, in which a repaired run remembers what it gave up."""
    rows = [(each.table, each.file.path, each.file.rows) for each in verification.damage if each.table not in rebuilt]
    frame = pd.DataFrame(rows, columns=["table", "path", "rows"])
    return frame.assign(time=pd.Timestamp.now("UTC").as_unit("us"))


def _gap_line(source: str, first: int, last: int, before: str | None, after: str | None) -> str:
    sides = [f"{word} the id {id_!r}" for word, id_ in (("after", before), ("before", after)) if id_ is not None]
    place = ", ".join([f"sequence {first}" + f" to {last}" * (last > first), *sides])
    return f"{source!r}: {counted(last - first + 1, 'document')} ({place})"


def _checkpoint_loss(verification: Verification) -> str:
    if verification.has_current_checkpoint:
        return "Nothing is lost: another checkpoint holds the same model or a later one."
    if whole := [checkpoint for checkpoint in verification.whole_checkpoints if checkpoint.files]:
        rounds = verification.snapshot.commit.progress.rounds - whole[0].rounds
        return f"Lost: what the model learned in its last {counted(rounds, 'round')}. All results are kept."
    return "Lost: the model. All results are kept, and after a repair the job goes on with new topics."


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
