"""Undoes an edit, with the edits that depend on it and what the model has made of them."""

from itertools import groupby

import pandas as pd

from crosscurrent.curation.journal import Change, Draft, history, record
from crosscurrent.curation.likeness import most_alike
from crosscurrent.errors import UserError
from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.catalogue import Edit
from crosscurrent.store.overlays import WAS_UNASSIGNED


def undo(analysis: Analysis, edit: int | None = None, *, dry_run: bool = False) -> Change:
    """Undo an edit, by default the latest that still stands, and any later ones that depend on it."""

    def plan(analysis: Analysis) -> Draft:
        found = next((c for c in history(analysis) if c.edit == edit or (edit is None and not c.undone)), None)
        if found is None:
            missing = "there is no edit to undo" if edit is None else f"there is no edit {edit}"
            raise UserError(f"{missing}. `crosscurrent history` lists the edits.")
        if found.undone:
            raise UserError(f"edit {edit} has been undone already")
        undone = _with_dependents(analysis, found.edit)
        description = f"Undo edit {found.edit}: {found.description}"
        if later := ", ".join(map(str, undone[1:])):
            description += f" This also undoes what was built on it: edit{'s' * (len(undone) > 2)} {later}."
        rows = [Edit("undo")] * len(undone)
        return Draft("undo", description, found.documents, rows, found.topics, _returns(analysis, undone), undone)

    return record(analysis, plan, dry_run)


def _with_dependents(analysis: Analysis, number: int) -> list[int]:
    """Return the edit, and the later ones that concern only what it made, or that split a topic that it filled."""
    edits = analysis.catalogue.edits
    known = corrections.model_themes(analysis.snapshot) | {edit.theme for edit in edits if edit.edit < number}
    made: set[tuple[str, int | None]] = set()
    filled: set[int | None] = set()
    undone: list[int] = []
    for later, group in groupby((e for e in edits if e.edit >= number and not e.undone), lambda edit: edit.edit):
        rows = list(group)
        acts = [row for row in rows if row.action not in ("create", "undo")]
        if acts and (later == number or all(_depends(row, made, filled) for row in acts)):
            undone.append(later)
            made |= {("topic", row.topic) for row in rows if row.action == "create"}
            made |= {("theme", row.theme) for row in rows if row.action == "cut" and row.theme not in known}
            made |= {("story", row.story) for row in rows if row.action == "split_story"}
            filled |= {row.topic for row in rows if row.action == "move"}
            filled |= {row.merged_into for row in rows if row.action == "merge"}
        else:
            made -= {("theme", row.theme) for row in rows if row.action == "cut"}
            filled |= {row.merged_into for row in rows if row.action == "merge" and row.topic in filled}
    return undone


def _depends(row: Edit, made: set[tuple[str, int | None]], filled: set[int | None]) -> bool:
    if row.action == "cut":  # it places every topic anew
        return False
    into = "story" if row.action == "merge_stories" else "topic"
    named = {("topic", row.topic), ("theme", row.theme), ("story", row.story), (into, row.merged_into)}
    return bool(named & made) or (row.action == "split" and row.topic in filled)


def _returns(analysis: Analysis, undone: list[int]) -> pd.DataFrame | None:
    """Return moves that take documents out of where the model has put them since it learned from the edits.

    One that came after the edits goes where the earlier document that is most like it was.
    """
    made = {edit.topic or 0 for edit in analysis.catalogue.edits if edit.edit in undone and edit.action == "create"}
    steered = corrections.steered_documents(analysis.snapshot, undone, made)
    is_new, is_guide = steered["was"].isna(), steered["was"].fillna(WAS_UNASSIGNED) != WAS_UNASSIGNED
    if is_new.any() and is_guide.any():
        nearest = most_alike(analysis, steered["text"][is_new].tolist(), steered["text"][is_guide].tolist())
        steered.loc[is_new, "was"] = steered["was"][is_guide].to_numpy()[nearest]
    returns = steered[steered["was"].notna() & (steered["was"] != steered["topic"].fillna(WAS_UNASSIGNED))]
    return returns.drop(columns="text").astype(object).replace({pd.NA: None}) if len(returns) else None
