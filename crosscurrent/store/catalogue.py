"""What every topic and theme id means today, after the model's merges and the users' edits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from crosscurrent.store.schema import WORD_SEPARATOR

NAME_WORDS = 3


class Edit(NamedTuple):
    """A row of the table `edits`. docs/editing.md lists the actions."""

    action: str
    topic: int | None = None
    merged_into: int | None = None  # of a topic that a user made: the one that most of its documents came from
    name: str | None = None
    edit: int = 0  # shared by the rows of one edit
    theme: int | None = None
    story: int | None = None
    undone: bool = False
    # If the model merges the topic away: true of format 1's edits, and of the name of the merge's larger part.
    follows_merges: bool = True


class Naming(NamedTuple):
    """A row of the table `names`: what `crosscurrent.naming` found in the documents of a topic or theme."""

    level: str
    id: int
    name: str
    sentence: str | None
    words: str
    documents: int  # that it had then
    generated_name: str | None = None  # by a language model...
    summary: str | None = None
    generated_by: str | None = None  # ...of this name


@dataclass(frozen=True)
class Entry:
    topic: int
    theme: int
    words: str
    state: str  # established, provisional or retired
    given_name: str | None = None  # by a user, or by a seed topic
    hidden: bool = False
    found_name: str | None = None
    sentence: str | None = None
    summary: str | None = None

    @property
    def name(self) -> str:
        return self.given_name or self.found_name or name_from(self.words) or f"topic {self.topic}"


@dataclass(frozen=True)
class ThemeEntry:
    theme: int
    name: str
    words: str
    sentence: str | None = None
    summary: str | None = None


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
    """The model's topics and themes with the edits laid over them, oldest first, leaving out those that were undone."""

    def __init__(
        self,
        entries: Iterable[Entry],
        topics: Redirects,
        themes: Redirects,
        edits: Sequence[Edit],
        namings: Iterable[Naming] = (),
        theme_words: Mapping[int, str] | None = None,
    ) -> None:
        """Apply the edits to the entries, of which a topic's last counts. `topics` and `themes` hold model merges."""
        self.topics, self.themes, self.edits = topics, themes, edits
        self.model_merges = {merged: topics.resolve(merged) for merged in list(topics.target)}
        self.namings = {(naming.level, naming.id): naming for naming in namings}
        self.given_theme_names: dict[int, str | None] = {}
        self._theme_words = theme_words or {}
        self._withdrawn = {edit.topic for edit in edits if edit.action == "create" and edit.undone}
        self._unfiled: set[tuple[int | None, int | None]] = set()  # topics, each with a theme that an undo took it from
        for edit in edits:
            if edit.action == "rename_theme" and edit.name and not edit.undone and edit.theme is not None:
                themes.target.pop(edit.theme, None)
        self.entries = {entry.topic: replace(entry, theme=themes.resolve(entry.theme)) for entry in entries}
        for topic in self.entries.keys() & self.model_merges.keys():
            self._absorb(self.entries.pop(topic))
        for (_, action, undone), rows in groupby(edits, lambda edit: (edit.edit, edit.action, edit.undone)):
            self._apply(action, undone, list(rows))
        self.entries = {topic: self._named(entry) for topic, entry in self.entries.items()}

    def entry(self, topic: int) -> Entry | None:
        return self.entries.get(self.topics.resolve(topic))

    def theme(self, theme: int) -> ThemeEntry:
        """A theme, through merges. One with a single topic goes by that topic's name, unless it was given its own."""
        theme = self.themes.resolve(theme)
        members, naming = self.members.get(theme, []), self.namings.get(("theme", theme))
        words = self._theme_words.get(theme) or (naming.words if naming else members[0].words if members else "")
        name, sentence, summary = name_from(words) or f"theme {theme}", None, None
        if len(members) == 1:
            name, sentence, summary = members[0].name, members[0].sentence, members[0].summary
        elif naming:
            name, sentence, summary = naming.generated_name or naming.name or name, naming.sentence, naming.summary
        return ThemeEntry(theme, self.given_theme_names.get(theme) or name, words, sentence, summary)

    @cached_property
    def members(self) -> dict[int, list[Entry]]:
        """Each theme's topics, oldest first."""
        members = defaultdict(list)
        for _, entry in sorted(self.entries.items()):
            members[entry.theme].append(entry)
        return dict(members)

    def has_lapsed(self, edit: Edit) -> bool:
        """Whether the model merged the topic away before it heard of the edit, which must not reach the survivor."""
        is_of_topic = edit.action in ("rename", "merge", "hide", "show", "move_to_theme")
        return is_of_topic and not edit.follows_merges and edit.topic in self.model_merges

    def _absorb(self, merged: Entry) -> None:
        if survivor := self.entry(merged.topic):
            state = merged.state if survivor.state == "retired" else survivor.state
            name = survivor.given_name or merged.given_name
            self.entries[survivor.topic] = replace(survivor, state=state, given_name=name)

    def _apply(self, action: str, undone: bool, rows: Sequence[Edit]) -> None:
        if action in ("cut", "move_to_theme"):
            filed = {(edit.topic, edit.theme) for edit in rows}
            self._unfiled = self._unfiled | filed if undone else self._unfiled - filed
        if action == "cut" and not undone:
            self._cut(rows)
            return
        for edit in rows:
            if edit.topic is None or self.has_lapsed(edit):
                continue
            if action == "create":
                self._create(edit.topic, edit)
            elif not undone and edit.topic not in self._withdrawn and (entry := self.entry(edit.topic)):
                self._change(entry, edit)

    def _change(self, entry: Entry, edit: Edit) -> None:
        # What is said of the surviving topic itself outranks what was said of one that the model merged into it.
        is_own = edit.topic not in self.model_merges
        if edit.action == "rename" and (is_own or not entry.given_name):
            self.entries[entry.topic] = replace(entry, given_name=edit.name)
        elif edit.action in ("hide", "show") and is_own:
            self.entries[entry.topic] = replace(entry, hidden=edit.action == "hide")
        elif edit.action == "merge" and edit.merged_into is not None:
            self._merge(entry, edit.merged_into)
        elif edit.action in ("move_to_theme", "rename_theme") and edit.theme is not None:
            theme = self.themes.resolve(edit.theme)
            if edit.action == "rename_theme":
                self.given_theme_names[theme] = edit.name
            if (
                is_own
                and (edit.name or edit.action == "move_to_theme")
                and (edit.topic, edit.theme) not in self._unfiled
            ):
                self.entries[entry.topic] = replace(entry, theme=theme)

    def _merge(self, merged: Entry, into: int) -> None:
        if (survivor := self.entry(into)) and survivor.topic != merged.topic:
            self.topics.merge(merged.topic, survivor.topic)
            self._absorb(self.entries.pop(merged.topic))

    def _create(self, topic: int, edit: Edit) -> None:
        """Add a topic that a user made or, if that was undone, lead its id to where most of its documents came from."""
        if topic in self.model_merges:
            return
        origin = None if edit.merged_into is None else self.entry(edit.merged_into)
        if not edit.undone:
            entry = self.entries.get(topic) or Entry(topic, origin.theme if origin else topic, "", "established")
            theme = entry.theme if entry.theme >= 0 else origin.theme if origin else topic
            self.entries[topic] = replace(entry, theme=theme, state="established", given_name=edit.name)
        elif origin and origin.topic != topic:
            self.entries.pop(topic, None)
            self.topics.merge(topic, origin.topic)

    def _cut(self, rows: Sequence[Edit]) -> None:
        """Regroup the topics. One born since the cut goes where most of its theme went."""
        placed = {edit.topic: self.themes.resolve(edit.theme) for edit in rows if edit.theme is not None}
        votes: dict[int, Counter[int]] = defaultdict(Counter)
        for topic, entry in self.entries.items():
            if topic in placed:
                votes[entry.theme][placed[topic]] += 1
        usual = {theme: own.most_common(1)[0][0] for theme, own in votes.items()}
        self.entries = {
            topic: replace(entry, theme=placed.get(topic, usual.get(entry.theme, entry.theme)))
            for topic, entry in self.entries.items()
        }

    def _named(self, entry: Entry) -> Entry:
        if not (naming := self.namings.get(("topic", entry.topic))):
            return entry
        return replace(
            entry,
            words=naming.words if entry.state == "retired" or not entry.words else entry.words,
            found_name=naming.generated_name or naming.name,
            sentence=naming.sentence,
            summary=naming.summary,
        )
