"""What every topic id means today, after the model's merges and the users' edits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from crosscurrent.store.schema import WORD_SEPARATOR

NAME_WORDS = 3


class Edit(NamedTuple):
    action: str  # rename, merge, hide or show
    topic: int
    merged_into: int | None
    name: str | None


@dataclass(frozen=True)
class Entry:
    topic: int
    theme: int
    words: str
    state: str  # established, provisional or retired
    given_name: str | None = None  # by a user, or by a seed topic
    hidden: bool = False

    @property
    def name(self) -> str:
        return self.given_name or name_from(self.words) or f"topic {self.topic}"


def name_from(words: str) -> str:
    return WORD_SEPARATOR.join(words.split(WORD_SEPARATOR)[:NAME_WORDS])


class Redirects:
    """Follows ids through merges."""

    def __init__(self, merges: Iterable[tuple[int, int]] = ()) -> None:
        self.target: dict[int, int] = {}
        for merged, into in merges:
            self.merge(merged, into)

    def merge(self, merged: int, into: int) -> None:
        merged, into = self.resolve(merged), self.resolve(into)
        if merged != into:
            self.target[merged] = into

    def resolve(self, start: int) -> int:
        end = start
        while end in self.target:
            end = self.target[end]
        while start != end:  # shorten the chain for next time
            self.target[start], start = end, self.target[start]
        return end


class Catalogue:
    """Edits are laid over the model's results and never reach it, so no rollback or later merge can undo one."""

    def __init__(self, entries: Iterable[Entry], topics: Redirects, themes: Redirects, edits: Sequence[Edit]) -> None:
        """Of two entries for a topic, the later counts."""
        self.topics, self.themes = topics, themes
        by_id = {entry.topic: replace(entry, theme=themes.resolve(entry.theme)) for entry in entries}
        for edit in edits:
            if edit.action == "merge" and edit.merged_into is not None:
                topics.merge(edit.topic, edit.merged_into)
        self.entries = {topic: entry for topic, entry in by_id.items() if topics.resolve(topic) == topic}
        for topic in by_id.keys() - self.entries.keys():
            self._absorb(by_id[topic])
        # What was said of the surviving topic itself outranks what was said of those merged into it.
        for edit in sorted(edits, key=lambda edit: edit.topic in self.entries):
            self._apply(edit)

    def entry(self, topic: int) -> Entry | None:
        return self.entries.get(self.topics.resolve(topic))

    def _absorb(self, merged: Entry) -> None:
        if survivor := self.entry(merged.topic):
            state = merged.state if survivor.state == "retired" else survivor.state
            name = survivor.given_name or merged.given_name
            self.entries[survivor.topic] = replace(survivor, state=state, given_name=name)

    def _apply(self, edit: Edit) -> None:
        entry = self.entry(edit.topic)
        if entry and edit.action == "rename":
            self.entries[entry.topic] = replace(entry, given_name=edit.name)
        elif entry and edit.action in ("hide", "show"):
            self.entries[entry.topic] = replace(entry, hidden=edit.action == "hide")
