"""Turns users' edits into what the model is told."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from crosscurrent.actors.pooling import POOL, unpooled
from crosscurrent.config import Job
from crosscurrent.ingest.mentions.reading import PassageReader
from crosscurrent.logs import log
from crosscurrent.models.contract import Batch, Examples, Guidance
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.overlays import ID_HEADROOM, edit_count
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import TEXT, boilerplate_remover, tokenizer_of

_MOST_EXAMPLES = 500  # of a topic, and as many against it: the latest to be moved
_EXAMPLE_CHARACTERS = 20_000


class Guide:
    """Follows a run's edits for a job.

    Edits name topics as the last commit knows them, so ask for news only while the model is as it was committed.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._edits = store, 0
        self._made_ids: list[int] = []

    def news(self, manifest: Manifest) -> Guidance | None:
        """None if there has been no edit since the last call."""
        if edit_count(manifest) == self._edits:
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
    return Guidance(protected, list(_examples(snapshot)) if teaches else [], withdrawn, frozenset(created) - withdrawn)


def keep_names_of_dropped_seeds(job: Job, store: Store, manifest: Manifest) -> None:
    """A topic whose seed is no longer in the settings keeps that name, as if a user had given it."""
    wanted = {seed.name for seed in job.seed_topics}
    if not {seed["name"] for seed in manifest.settings.get("seed_topics", [])} - wanted:
        return
    from crosscurrent import curation  # slow to load, and seldom needed
    from crosscurrent.query.analysis import Analysis

    analysis = Analysis(Snapshot(store))
    query = "SELECT topic, seed FROM stored.live_topics JOIN topics USING (topic) WHERE name = seed AND documents > 0"
    renamed = {edit.topic for edit in analysis.catalogue.edits if edit.action == "rename" and not edit.undone}
    for topic, seed in analysis.snapshot.execute(f"{query} ORDER BY topic").fetchall():
        if seed not in wanted and topic not in renamed:
            edit = curation.rename(analysis, topic, seed).edit
            log.warning("The seed %r is no longer set. Topic %d keeps that name, by edit %d.", seed, topic, edit)


def _examples(snapshot: Snapshot) -> Iterator[Examples]:
    rows = snapshot.execute(
        f"""WITH lessons AS (
            SELECT source, sequence, put_in AS taught, true AS belong, placed_by AS edit FROM stored.moved
            WHERE put_in IS NOT NULL AND NOT coalesce(list_contains(kept_out_of, put_in), false)
            UNION ALL
            SELECT source, sequence, topic, false, max(edit)
            FROM stored.moves JOIN stored.moving_edits USING (edit) JOIN stored.moved USING (source, sequence)
            WHERE action = 'exclude' AND edit > coalesce(placed_by, 0) GROUP BY ALL),
        latest AS (
            FROM lessons QUALIFY row_number() OVER (
                PARTITION BY taught, belong ORDER BY edit DESC, hash(source, sequence)) <= {_MOST_EXAMPLES})
        SELECT taught, belong, source, language, left({TEXT}, {_EXAMPLE_CHARACTERS})
        FROM latest JOIN stored.modelled_documents USING (source, sequence) ORDER BY taught, belong, source, sequence"""
    ).fetchall()
    own_states, merges = unpooled(snapshot.manifest.progress.documents), snapshot.catalogue.model_merges
    tokenizer, without_boilerplate, groups = tokenizer_of(snapshot), boilerplate_remover(snapshot), defaultdict(list)
    for topic, belong, source, language, text in rows:
        key = merges.get(topic, topic), source if source in own_states else POOL, belong
        groups[key].append((without_boilerplate(text), language))
    reader = PassageReader(tokenizer) if snapshot.has_mentions else None
    for (topic, source, belong), documents in groups.items():
        texts, languages = zip(*documents, strict=True)
        tokens = tokenizer.tokenize(texts, np.array(languages) if all(languages) else None)
        passages = reader.read(texts, languages) if reader else None
        yield Examples(topic, source, Batch(tokens, passages=passages), belong)
