"""Watches: the job file's, and those that users save in the run."""

import time
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from crosscurrent.errors import UserError
from crosscurrent.query.filters.conditions import Condition, compile_filter, with_ids
from crosscurrent.query.filters.settings import MAX_WATCHES, WatchSettings
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.snapshot import Snapshot


class NameTakenError(UserError):
    """Raised when another watch has the name that a new one is to have."""


@dataclass(frozen=True)
class Watch:
    name: str
    where: str
    origin: Literal["job", "saved"]

    def condition(self, snapshot: Snapshot) -> Condition:
        """Compile the filter, which may name a source or an attribute that has yet to appear."""
        return compile_filter(snapshot, self.where, strict=False)


def list_watches(snapshot: Snapshot) -> list[Watch]:
    """Return the job's watches, then the saved ones from the oldest. The job's hides a saved namesake."""
    declared = snapshot.manifest.settings.get("watches", ())
    own = {watch["name"].casefold(): Watch(watch["name"], watch["where"], "job") for watch in declared}
    saved: dict[str, Watch] = {}
    for name, where in snapshot.execute('SELECT name, "where" FROM stored.watch_edits ORDER BY time').fetchall():
        if where is None:
            saved.pop(name.casefold(), None)
        else:
            saved[name.casefold()] = Watch(name, where, "saved")
    return [*own.values(), *(watch for key, watch in saved.items() if key not in own)]


def find_watch(snapshot: Snapshot, name: str) -> Watch:
    watches = list_watches(snapshot)
    if watch := _named(watches, name):
        return watch
    known = f" The watches are: {', '.join(watch.name for watch in watches)}." if watches else ""
    raise UserError(f"there is no watch {name!r}.{known}")


def save_watch(snapshot: Snapshot, name: str, where: str, was: str | None = None, overwrite: bool = True) -> Watch:
    """Save a watch. Its topics and themes are kept by id, so that it survives their renaming.

    Args:
        was: The name of the saved watch that this one is a new version of.
        overwrite: Whether it may take the place of any other saved watch of the same name.
    """
    compile_filter(snapshot, where)
    try:
        checked = WatchSettings(name=name, where=where)
    except ValidationError as error:
        raise UserError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    watches, old = list_watches(snapshot), find_watch(snapshot, was) if was else None
    saved, namesake = Watch(checked.name, with_ids(snapshot, checked.where), "saved"), _named(watches, checked.name)
    for watch in filter(None, (old, namesake)):
        _require_saved(watch)
    if namesake and namesake not in (old, saved) and not overwrite:
        raise NameTakenError(
            f"the watch {namesake.name!r} already catches {namesake.where}. Replace it, or rename yours."
        )
    if not (namesake or old) and len(watches) >= MAX_WATCHES:
        raise UserError(f"a run has at most {MAX_WATCHES} watches. Delete one first.")
    _record(snapshot, ({old.name: None} if old and old != namesake else {}) | {saved.name: saved.where})
    return saved


def delete_watch(snapshot: Snapshot, name: str) -> None:
    watch = find_watch(snapshot, name)
    _require_saved(watch)
    _record(snapshot, {watch.name: None})


def _named(watches: list[Watch], name: str) -> Watch | None:
    return next((watch for watch in watches if watch.name.casefold() == name.strip().casefold()), None)


def _require_saved(watch: Watch) -> None:
    if watch.origin == "job":
        raise UserError(f"the watch {watch.name!r} comes from the job file: change it there")


def _record(snapshot: Snapshot, filters: dict[str, str | None]) -> None:
    # Changes apply in the order of their times, which another machine's clock must not upset.
    [(latest,)] = snapshot.execute("SELECT coalesce(epoch(max(time)), 0) FROM stored.watch_edits").fetchall()
    rows = [(max(time.time(), latest + 0.001), name, where) for name, where in filters.items()]
    snapshot.store.append({"watch_edits": encode_rows("watch_edits", rows)})
