"""What a stream has taught about its boilerplate. It is bounded, and replaced instead of changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from crosscurrent.ingest.boilerplate.judging import judge
from crosscurrent.ingest.boilerplate.shingles import WordSequences, places_of

_RECENT_DOCUMENTS, _RECENT_WORDS = 2_000, 100_000  # kept as evidence, so that small rounds add up
_END_WORDS = 200  # of each end of a long document
_JUDGE_AFTER = 0.2  # new documents, as a share of the recent ones
_MAX_SHINGLES = 50_000  # those confirmed longest ago go first


@dataclass(frozen=True)
class BoilerplateMemory:
    recent: WordSequences = field(default_factory=WordSequences.empty)
    unjudged: int = 0  # documents since the recent ones were last judged
    shingles: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted
    ages: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # judgements since each was confirmed

    def having_read(self, documents: WordSequences) -> Self:
        evidence = WordSequences.joined([self.recent, documents.ends(_END_WORDS)])
        memory = replace(self, recent=evidence.latest(_RECENT_DOCUMENTS, _RECENT_WORDS))
        if (unjudged := self.unjudged + len(documents)) < _JUDGE_AFTER * len(self.recent):
            return replace(memory, unjudged=unjudged)
        confirmed, subjects = judge(evidence)
        kept = ~np.isin(self.shingles, subjects)
        return replace(memory, unjudged=0)._knowing(
            np.concatenate([confirmed, self.shingles[kept]]),
            np.concatenate([np.zeros(len(confirmed), np.int64), self.ages[kept] + 1]),
        )

    def runs(self, documents: WordSequences) -> dict[int, list[tuple[int, int]]]:
        """Return, by document, the start and end among its words of each run of boilerplate."""
        if not len(self.shingles):
            return {}
        _, starts, ends = documents.runs(places_of(self.shingles, documents.shingles()))
        owners = documents.documents_at(starts)
        bases, found = documents.offsets[owners], dict[int, list[tuple[int, int]]]()
        for owner, start, end in zip(owners.tolist(), (starts - bases).tolist(), (ends - bases).tolist(), strict=True):
            found.setdefault(owner, []).append((start, end))
        return found

    def state(self) -> dict[str, np.ndarray]:
        return self.recent.arrays() | {
            "unjudged": np.array(self.unjudged),
            "shingles": self.shingles,
            "ages": self.ages,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        recent = WordSequences(*(state[name] for name in ("offsets", "words", "sources", "signed")))
        return cls(recent, int(state["unjudged"]), state["shingles"], state["ages"])

    def joined(self, other: "BoilerplateMemory") -> Self:
        """Return a memory that knows the other's boilerplate too. The evidence stays each one's own."""
        return self._knowing(np.concatenate([self.shingles, other.shingles]), np.concatenate([self.ages, other.ages]))

    def _knowing(self, shingles: np.ndarray, ages: np.ndarray) -> Self:
        youngest = np.argsort(ages, kind="stable")[:_MAX_SHINGLES]
        shingles, firsts = np.unique(shingles[youngest], return_index=True)
        return replace(self, shingles=shingles, ages=ages[youngest[firsts]])
