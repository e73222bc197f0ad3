"""The edits that `Run` can make."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import pandas as pd

from crosscurrent import curation, naming
from crosscurrent.curation import Change
from crosscurrent.errors import UserError
from crosscurrent.query import saved_watches
from crosscurrent.query.analysis import Latest

Name = int | str  # a topic's or a theme's id, or its name
Documents: TypeAlias = str | pd.DataFrame | Sequence[tuple[str, str]]


class Editable:
    """A run's edits. Each holds at once for every reader and is safe beside a live job; `undo` takes it back.

    A topic or a theme is given by its id or its name. Documents are given by a filter, by a data frame with `source`
    and `id` (as `documents` and `questions` return), or by pairs of those.
    """

    _latest: Latest

    def rename(self, topic: Name, name: str) -> Change:
        """Name a topic. An empty name gives it its automatic one back."""
        return curation.rename(self._latest.analysis(), topic, name)

    def merge(self, topics: Name | Iterable[Name], into: Name) -> Change:
        """Merge topics into another. Their ids lead to `into` from now on."""
        return curation.merge(self._latest.analysis(), _listed(topics), into)

    def hide(self, topic: Name, hidden: bool = True) -> Change:
        """Hide a topic from the dashboard, the report and `crosscurrent topics`. The tables keep it."""
        return curation.hide(self._latest.analysis(), [topic], hidden)

    def split(self, topic: Name, parts: int = 2) -> Change:
        """Divide a topic's documents by their words. The largest part keeps the topic."""
        return self._named(curation.split(self._latest.analysis(), topic, parts))

    def move(self, documents: Documents, into: Name | None = None, *, new: str | None = None) -> Change:
        """Put documents in a topic, or in a `new` one of this name. The model learns from it."""
        return self._named(curation.move(self._latest.analysis(), _chosen(documents), into, new))

    def exclude(self, documents: Documents, topic: Name) -> Change:
        """Say that documents are not about a topic."""
        return curation.exclude(self._latest.analysis(), _chosen(documents), topic)

    def set_tone(self, documents: Documents, tone: str, topic: Name | None = None) -> Change:
        """Mark some documents' passages, or only those on a `topic`, as "negative", "neutral" or "positive"."""
        return curation.set_tone(self._latest.analysis(), _chosen(documents), tone, topic)

    def rename_theme(self, theme: Name, name: str) -> Change:
        """Name a theme. An empty name gives it its automatic one back."""
        return curation.rename_theme(self._latest.analysis(), theme, name)

    def move_to_theme(self, topics: Name | Iterable[Name], theme: Name) -> Change:
        """File topics under another theme."""
        return curation.move_to_theme(self._latest.analysis(), _listed(topics), theme)

    def cut_themes(self, themes: int) -> Change:
        """Group the topics into this many themes, by the stored tree, without fitting again."""
        return self._named(curation.cut_themes(self._latest.analysis(), themes))

    def merge_stories(self, stories: int | Iterable[int], into: int) -> Change:
        """Merge stories into another. Later reports of any of them go to `into` too."""
        return curation.merge_stories(self._latest.analysis(), [int(story) for story in _listed(stories)], int(into))

    def split_story(self, documents: Documents) -> Change:
        """Make a story of their own of these documents."""
        return curation.split_story(self._latest.analysis(), _chosen(documents))

    def undo(self, edit: int | Change | None = None) -> Change:
        """Undo an edit, given by its number or its `Change`: by default the latest that still stands."""
        return curation.undo(self._latest.analysis(), edit.edit if isinstance(edit, Change) else edit)

    def save_watch(self, name: str, where: str) -> None:
        """Keep a filter under a name, or change the filter of the saved watch that has this name."""
        saved_watches.save_watch(self._latest.analysis().snapshot, name, where)

    def delete_watch(self, name: str) -> None:
        """Delete a saved watch. Those in the job file are changed there."""
        saved_watches.delete_watch(self._latest.analysis().snapshot, name)

    def _named(self, change: Change) -> Change:
        naming.name_unnamed(self._latest.store)
        return change


def _listed(items: Name | Iterable[Name]) -> list[Name]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _chosen(documents: Documents) -> curation.Documents:
    if not isinstance(documents, pd.DataFrame):
        return documents
    if not {"source", "id"} <= set(documents.columns):
        raise UserError("a data frame of documents needs the columns `source` and `id`")
    return list(zip(documents["source"], documents["id"], strict=True))
