"""Turns users' edits into what the model is told."""

from crosscurrent.config import Job
from crosscurrent.logs import log
from crosscurrent.models.contract import Guidance
from crosscurrent.pipeline.lessons import read_examples
from crosscurrent.store import lookups
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.overlays import ID_HEADROOM, edit_count
from crosscurrent.store.snapshot import Snapshot


class Guide:
    """Follows a run's edits for a job.

    Edits name topics as the last commit knows them, so ask for news only while the model is as it was committed.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._edits = store, 0
        self._made_ids: list[int] = []

    def has_news(self, manifest: Manifest) -> bool:
        return edit_count(manifest) != self._edits

    def news(self, manifest: Manifest) -> Guidance | None:
        """Return the guidance, or None if there has been no edit since the last call."""
        if not self.has_news(manifest):
            return None
        snapshot = Snapshot(self._store)
        self._edits = edit_count(snapshot.manifest)
        made = (edit for edit in snapshot.catalogue.edits if edit.action in ("create", "cut"))
        self._made_ids = sorted({id_ for edit in made for id_ in (edit.topic, edit.theme) if id_ is not None})
        return read_guidance(snapshot)

    def clear_of_made_ids(self, next_ids: tuple[int, int]) -> tuple[int, int]:
        """The model's next ids, moved past those that users' topics and themes have taken once it comes near them."""

        def clear(next_id: int) -> int:
            near = (id_ for id_ in self._made_ids if next_id <= id_ < next_id + ID_HEADROOM // 2)
            return max(near, default=next_id - 1) + 1

        return clear(next_ids[0]), clear(next_ids[1])


def read_guidance(snapshot: Snapshot) -> Guidance:
    catalogue = snapshot.catalogue
    standing = [edit for edit in catalogue.edits if not edit.undone and not catalogue.has_lapsed(edit)]
    edited: set[int | None] = {entry.topic for entry in catalogue.entries.values() if entry.given_name or entry.hidden}
    edited |= {edit.topic for edit in standing if edit.action in ("merge", "move_to_theme", "create", "split")}
    edited |= {edit.merged_into for edit in standing if edit.action == "merge"}
    protected = frozenset(catalogue.model_merges.get(topic, topic) for topic in edited if topic is not None)
    created = {
        edit.topic: edit.undone for edit in catalogue.edits if edit.action == "create" and edit.topic is not None
    }
    withdrawn = frozenset(topic for topic, undone in created.items() if undone)
    teaches = any(edit.action in ("move", "split", "exclude") for edit in standing)
    return Guidance(
        protected, list(read_examples(snapshot)) if teaches else [], withdrawn, frozenset(created) - withdrawn
    )


def keep_names_of_dropped_seeds(job: Job, store: Store, manifest: Manifest) -> None:
    """Let a topic whose seed is no longer in the settings keep that name, as if a user had given it."""
    wanted = {seed.name for seed in job.seed_topics}
    if not {seed["name"] for seed in manifest.settings.get("seed_topics", [])} - wanted:
        return
    from crosscurrent import curation  # slow to load, and seldom needed
    from crosscurrent.query.analysis import Analysis

    analysis = Analysis(Snapshot(store))
    renamed = {edit.topic for edit in analysis.catalogue.edits if edit.action == "rename" and not edit.undone}
    for topic, seed in lookups.topics_named_by_seeds(analysis.snapshot):
        if seed not in wanted and topic not in renamed:
            edit = curation.rename(analysis, topic, seed).edit
            log.warning("The seed %r is no longer set. Topic %d keeps that name, by edit %d.", seed, topic, edit)
