"""How each source spells the words that the model knows by hash."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.models.contract import State


class _Entries(NamedTuple):
    words: np.ndarray  # sorted
    spellings: np.ndarray

    def find(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slots = np.searchsorted(self.words, words)
        if not len(self.words):
            return slots, np.zeros(len(words), bool)
        return slots, self.words[np.minimum(slots, len(self.words) - 1)] == words


_NO_ENTRIES = _Entries(np.empty(0, np.uint64), np.empty(0, object))


class Lexicon:
    def __init__(self, states: Mapping[str, State]) -> None:
        self.sources = {
            source: _Entries(state["words"], np.array(state["text"].tobytes().decode().split("\0")[:-1], object))
            for source, state in states.items()
        }

    def learn(self, source: str, words: np.ndarray, spellings: Sequence[str]) -> None:
        """Add a source's spellings of these words. A word keeps the spelling that it first came with."""
        entries = self.sources.get(source, _NO_ENTRIES)
        order = np.argsort(words)
        slots, known = entries.find(words[order])
        if not known.all():
            new, slots = order[~known], slots[~known]
            written = np.array([spellings[index] for index in new.tolist()], object)
            new, slots, written = (array[written != ""] for array in (new, slots, written))  # a lesson has only hashes
            self.sources[source] = _Entries(
                np.insert(entries.words, slots, words[new]), np.insert(entries.spellings, slots, written)
            )

    def spell(self, words: np.ndarray, source: str | None = None) -> np.ndarray:
        """Spell each word as `source` does, or else as the wordiest source that has it. None if no source has."""
        spellings = np.full(len(words), None, object)
        missing = np.arange(len(words))
        for name in sorted(self.sources, key=lambda name: (name != source, -len(self.sources[name].words), name)):
            slots, known = self.sources[name].find(words[missing])
            spellings[missing[known]] = self.sources[name].spellings[slots[known]]
            missing = missing[~known]
            if not len(missing):
                break
        return spellings

    def largest(self) -> int:
        return max((len(entries.words) for entries in self.sources.values()), default=0)

    def keep_only(self, words: np.ndarray) -> None:
        for source, entries in self.sources.items():
            kept = np.isin(entries.words, words)
            self.sources[source] = _Entries(entries.words[kept], entries.spellings[kept])

    def forget(self, is_unwanted: Callable[[str], bool]) -> None:
        for source, entries in self.sources.items():
            kept = np.array([not is_unwanted(spelling) for spelling in entries.spellings], bool)
            self.sources[source] = _Entries(entries.words[kept], entries.spellings[kept])

    def states(self) -> dict[str, State]:
        return {
            source: {"words": words, "text": np.frombuffer("\0".join([*spellings.tolist(), ""]).encode(), np.uint8)}
            for source, (words, spellings) in self.sources.items()
        }
