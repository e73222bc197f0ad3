"""Stores edits one after another, and lists them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby

import pandas as pd

from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.catalogue import Catalogue, Edit
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.overlays import ID_HEADROOM, edit_count
from crosscurrent.store.parquet import encode_table
from crosscurrent.store.snapshot import Snapshot


@dataclass(frozen=True)
class Change:
    """An edit, as the history shows it."""

    edit: int  # its number, which `undo` takes
    time: datetime
    action: str
    description: str
    documents: int  # that it concerned when it was made
    topics: tuple[int, ...]  # that it made or changed
    undone: bool = False
    notice: str | None = None  # why it has no effect


@dataclass(frozen=True)
class Draft:
    action: str
    description: str
    documents: int
    rows: Sequence[Edit]
    topics: Sequence[int] = ()
    moves: pd.DataFrame | None = field(default=None, compare=False)  # source, sequence, and topic or story
    undoes: Sequence[int] = ()  # an edit for each row


class _EditedMeanwhileError(Exception):
    """Raised when someone else's edit was committed first."""


def record(analysis: Analysis, plan: Callable[[Analysis], Draft], dry_run: bool) -> Change:
    """Plan an edit and store it. If another gets in first, this one is planned again on top of it."""
    while True:
        draft, snapshot = plan(analysis), analysis.snapshot
        number = max((edit.edit for edit in snapshot.catalogue.edits), default=0) + 1
        now = datetime.now(UTC).astimezone(analysis.zone)
        change = Change(number, now, draft.action, draft.description, draft.documents, tuple(draft.topics))
        try:
            if not dry_run:
                _commit(snapshot, draft, number)
            return change
        except _EditedMeanwhileError:
            analysis = Analysis(Snapshot(snapshot.store), analysis.zone.key)


def history(analysis: Analysis) -> list[Change]:
    """List every edit, the newest first. An undo shows as a mark on the edit that it undid."""
    catalogue = analysis.catalogue
    heads = corrections.edit_summaries(analysis.snapshot)
    changes = []
    for number, group in groupby(catalogue.edits, lambda edit: edit.edit):
        rows = list(group)
        action = next((row.action for row in rows if row.action != "create"), "create")
        if action != "undo":
            made, description, documents = heads[number]
            topics = tuple(dict.fromkeys(row.topic for row in rows if row.topic is not None and row.theme is None))
            when, description = made.astimezone(analysis.zone), description or _described(rows)
            change = Change(number, when, action, description, documents, topics, rows[0].undone)
            changes.append(replace(change, notice=_notice(catalogue, rows)))
    return changes[::-1]


def unused_id(analysis: Analysis) -> int:
    """Return the first of a row of ids that are free for topics and themes alike."""
    ahead = max(analysis.snapshot.manifest.progress.next_ids) + ID_HEADROOM
    latest = max((id_ or 0 for edit in analysis.catalogue.edits for id_ in (edit.topic, edit.theme)), default=0)
    return 1 + (latest if latest >= ahead else (ahead // (2 * ID_HEADROOM) + 1) * 2 * ID_HEADROOM)


def _commit(snapshot: Snapshot, draft: Draft, number: int) -> None:
    shared = {
        "time": time.time(),
        "edit": number,
        "documents": draft.documents,
        "description": draft.description,
    }
    columns = dict(zip(Edit._fields, zip(*draft.rows, strict=True), strict=True))
    tables = {"edits": columns | {name: [value] * len(draft.rows) for name, value in shared.items()}}
    tables["edits"]["undoes"] = tuple(draft.undoes) or (None,) * len(draft.rows)
    if draft.moves is not None:
        moves = draft.moves if draft.undoes else corrections.with_model_topics(snapshot, draft.moves)
        tables["moves"] = {name: column.to_numpy() for name, column in moves.assign(edit=number).items()}
    files = {name: [snapshot.store.write(name, encode_table(name, table))] for name, table in tables.items()}

    def append(manifest: Manifest) -> Manifest:
        if edit_count(manifest) != edit_count(snapshot.manifest):
            raise _EditedMeanwhileError
        return manifest.appending(files)

    snapshot.store.commit(append)


def _notice(catalogue: Catalogue, rows: Sequence[Edit]) -> str | None:
    lapsed = [row.topic for row in rows if catalogue.has_lapsed(row) and row.topic is not None and not row.undone]
    if not lapsed:
        return None
    return (
        f"The model had already merged topic {lapsed[0]} into topic {catalogue.model_merges[lapsed[0]]}, "
        "which this edit leaves alone."
    )


def _described(rows: Sequence[Edit]) -> str:
    """Describe an edit of format 1, which stored no description."""
    first, topics = rows[0], ", ".join(str(row.topic) for row in rows)
    ending = {"rename": f' to "{first.name or ""}"', "merge": f" into topic {first.merged_into}"}.get(first.action, "")
    return f"{first.action.capitalize()} topic {topics}{ending}."
