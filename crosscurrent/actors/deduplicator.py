"""Numbers each source's documents, and finds the records that the run already stores."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscurrent.actors.identity import PROOF, Identities, is_edit
from crosscurrent.actors.messages import Verdict
from crosscurrent.actors.overlap import Overlap, Row
from crosscurrent.models.contract import State
from crosscurrent.store.identities import SEQUENCE_BITS, IdentityIndex, places

NO_ROOM = -1  # in place of a source's code

_COMPARED_HOLDERS = 256  # an edit is looked for among this many of an id's latest documents
_REPEATS_WEIGHT = 9  # a file's ids have started again if over nine in ten of the used ones hold other records
_REMEMBERED_FILES = 256  # whose overlaps are kept


class Numbering(NamedTuple):
    sequence: np.ndarray  # each record's number in its source, or the Verdict that keeps it out
    namesakes: np.ndarray  # the different documents that already have its id


class Deduplicator:
    """Applies the rule of identity in docs/guarantees.md.

    Args:
        index: Every document that the run has stored.
        documents: The count of each source. A source's code is its place here, which the manifest keeps.
        max_sources: A record of any further source is kept out.
        horizon: If set, an id alone makes a repeat, while it is among its source's last so many.
        state: What `state` returned at the last commit.
    """

    def __init__(
        self,
        index: IdentityIndex,
        documents: Mapping[str, int],
        max_sources: int,
        horizon: int | None = None,
        state: State | None = None,
    ) -> None:
        self.index, self.max_sources, self.horizon = index, max_sources, horizon
        self.codes = {source: code for code, source in enumerate(documents)}
        self.counts = np.array(list(documents.values()), np.int64)
        self.overlaps = {int(file): Overlap.from_array(array) for file, array in (state or {}).items()}
        self.erased = np.empty(0, np.int64)  # places
        self.erased_rejects = np.empty(0, np.uint64)  # the hashes of their records

    @property
    def documents(self) -> dict[str, int]:
        return dict(zip(self.codes, self.counts.tolist(), strict=True))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def erased_keys(self) -> np.ndarray:
        return np.concatenate([self.index.keys_at(self.erased), self.erased_rejects])

    def encode(self, sources: Sequence[str]) -> np.ndarray:
        """Return each source's code, or NO_ROOM."""
        for source in sources:
            if len(self.codes) < self.max_sources:
                self.codes.setdefault(source, len(self.codes))
        self.counts = np.concatenate([self.counts, np.zeros(len(self.codes) - len(self.counts), np.int64)])
        return np.array([self.codes.get(source, NO_ROOM) for source in sources], np.int64)

    def number(self, sources: np.ndarray, records: Identities) -> Numbering:
        """Judge a round's records, given their sources' codes, and add the new ones to the index."""
        rows, has_room = records.rows.copy(), sources != NO_ROOM
        # Until the repeats are known, each record has the place that it would have if there were none.
        rows["place"][has_room] = places(sources[has_room], self._next_in_sequence(sources[has_room]))
        trial = _Trial(self, records._replace(rows=rows), has_room)
        trial.judge_ids()
        matched = trial.judge_overlaps()

        sequence, is_new = trial.verdicts, trial.verdicts == 0
        sequence[is_new] = self._next_in_sequence(sources[is_new])
        self.counts += np.bincount(sources[is_new], minlength=len(self.counts))
        new = rows[is_new]
        new["place"] = places(sources[is_new], sequence[is_new])
        self.index.add(new)
        settled = dict(zip(rows["place"][is_new].tolist(), new["place"].tolist(), strict=True)) if matched else {}
        for file, own in matched.items():
            self.overlaps[file].add(np.array([settled.get(place, place) for place in own], np.int64))
        self.overlaps = dict(list(self.overlaps.items())[-_REMEMBERED_FILES:])
        return Numbering(sequence, trial.namesakes)

    def state(self) -> State:
        return {str(file): overlap.to_array() for file, overlap in self.overlaps.items()}

    def _next_in_sequence(self, sources: np.ndarray) -> np.ndarray:
        order = np.argsort(sources, kind="stable")
        added = np.bincount(sources, minlength=len(self.counts))
        sequence = np.empty(len(sources), np.int64)
        sequence[order] = np.arange(len(sources)) + (self.counts - (added.cumsum() - added))[sources[order]]
        return sequence


class _Trial:
    """One round's records, beside the stored documents that share a key with any of them."""

    def __init__(self, run: Deduplicator, records: Identities, has_room: np.ndarray) -> None:
        self.run, self.records = run, records
        self.verdicts = np.where(has_room, 0, int(Verdict.TOO_MANY_SOURCES))
        self.namesakes = np.zeros(len(has_room), np.int64)
        stored = run.index.find(records.rows["key"])
        if records.ordinals.all() and len(files := np.unique(records.rows["file"])) == 1:
            # A long file may say "ok" a million times, and its own earlier rows have no bearing.
            stored = stored[(stored["file"] != files[0]) | np.isin(stored["content"], records.rows["content"])]
        self.rows = np.concatenate([records.rows, stored.take(np.argsort(stored["place"]))])
        is_shared = pd.Series(self.rows["key"]).duplicated(keep=False).to_numpy()[: len(has_room)]
        self.is_contested = has_room & is_shared
        self.erased = set(stored["place"][np.isin(stored["place"], run.erased)].tolist())
        # By key, and by key and content: the indices in `rows` of the documents so far, oldest first.
        self.holders: dict[int, list[int]] = defaultdict(list)
        self.copies: dict[tuple[int, int], list[int]] = defaultdict(list)
        self.keys, self.contents, self.files, self.places = (
            self.rows[name].tolist() for name in ("key", "content", "file", "place")
        )
        self.file_of = dict(zip(self.places, self.files, strict=True))
        for index in range(len(has_room), len(self.rows)):
            self._hold(index)

    def judge_ids(self) -> None:
        doubtful: dict[int, list[int]] = defaultdict(list)  # by file: the repeats that may be so by chance
        balance: Counter[int] = Counter()  # by file: its new records under other files' ids, less its repeats
        for index in np.flatnonzero(self.is_contested & (self.records.ordinals == 0)).tolist():
            holders = self.holders[self.keys[index]]
            if copies := self.copies.get((self.keys[index], self.contents[index])):
                found, verdict = copies[-1:], Verdict.DUPLICATE
            else:
                found, verdict = self._versions(index, holders[-_COMPARED_HOLDERS:]), Verdict.EDITED
            if self.run.horizon is not None and not (found and self.places[found[-1]] in self.erased):
                found, verdict = [each for each in holders[-1:] if self._is_within_horizon(each)], Verdict.DUPLICATE
            if (file := self.files[index]) and holders and self.files[holders[0]] != file and self.run.horizon is None:
                balance[file] += -_REPEATS_WEIGHT if found else 1
                is_slight = verdict == Verdict.EDITED or self.records.evidence[index] < PROOF / 2
                doubtful[file] += [index] if found and is_slight and self.files[found[-1]] != file else []
            if found:
                self._refuse(index, self.places[found[-1]], verdict)
            else:
                self._admit(index)
        # Where ids start again, two people's "Great" will sooner or later have the same one.
        for index in (index for file, own in doubtful.items() if balance[file] > 0 for index in own):
            if self.verdicts[index] != Verdict.ERASED:
                self._admit(index)

    def _admit(self, index: int) -> None:
        self.verdicts[index] = 0
        self.namesakes[index] = len(self.holders[self.keys[index]]) if self.run.horizon is None else 0
        self._hold(index)

    def judge_overlaps(self) -> dict[int, list[int]]:
        """Judge the records that have no id, a file at a time. Returns the places that each file has matched."""
        ordinals, matched = self.records.ordinals, {}
        by_file = defaultdict(list)
        for index in np.flatnonzero(ordinals).tolist():
            by_file[self.files[index]].append(index)
        for file, indices in by_file.items():
            if file in self.run.overlaps or self.is_contested[indices].any():
                indices.sort(key=ordinals.__getitem__)
                if matches := self._judge_file(file, [index for index in indices if not self._is_reread(index)]):
                    matched[file] = matches
        return matched

    def _judge_file(self, file: int, indices: list[int]) -> list[int]:
        overlap = self.run.overlaps.pop(file, None) or Overlap()
        by_key, rows = {}, []
        for index, evidence in zip(indices, self.records.evidence[indices].tolist(), strict=True):
            if (key := self.keys[index]) not in by_key:
                stored = sorted(self.places[each] for each in self.holders.get(key, ()) if self.files[each] != file)
                free = np.array(stored)[~overlap.has(np.array(stored))].tolist() if stored else []
                if evidence >= PROOF / 2 and not self.erased.isdisjoint(free):
                    evidence = PROOF * len(stored)  # better to refuse a stranger's copy than to bring it back
                by_key[key] = Row(evidence, len(stored), free)
            rows.append(by_key[key])
        matches = overlap.match(rows, self.file_of, self.run.overlaps, self._repeats_a_whole_source(indices, rows))
        for position, index in enumerate(indices):
            if position in matches:
                self._refuse(index, matches[position], Verdict.DUPLICATE)
            elif self.is_contested[index]:
                self.namesakes[index] = len(self.copies[self.keys[index], self.contents[index]])
                self._hold(index)
        if matches or overlap.evidence or len(overlap.bounds):
            self.run.overlaps[file] = overlap
        return list(matches.values())

    def _repeats_a_whole_source(self, indices: list[int], rows: list[Row]) -> bool:
        """Return whether the rows hold all that their source stores, which proves an overlap however small it is."""
        if not indices or self.records.in_log[indices[0]]:
            return False
        counts = Counter(self.keys[index] for index in indices)
        shared = {self.keys[index]: row.stored for index, row in zip(indices, rows, strict=True)}
        total = sum(min(stored, counts[key]) for key, stored in shared.items())
        return 1 < total == self.run.counts[self.places[indices[0]] >> SEQUENCE_BITS]

    def _is_reread(self, index: int) -> bool:
        """Refuse a record that was stored from this very row of this very file."""
        for each in self.copies.get((self.keys[index], self.contents[index]), ()):
            if self.files[each] == self.files[index]:
                self._refuse(index, self.places[each], Verdict.DUPLICATE)
                return True
        return False

    def _versions(self, index: int, holders: list[int]) -> list[int]:
        if not holders:
            return []
        is_version = is_edit(self.rows[index], self.records.has_time_of_day[index], self.rows.take(holders))
        return [holders[position] for position in np.flatnonzero(is_version)]

    def _is_within_horizon(self, index: int) -> bool:
        source, sequence = divmod(self.places[index], 1 << SEQUENCE_BITS)
        return bool(self.run.horizon and sequence >= self.run.counts[source] - self.run.horizon)

    def _refuse(self, index: int, place: int, verdict: Verdict) -> None:
        self.verdicts[index] = Verdict.ERASED if place in self.erased else verdict

    def _hold(self, index: int) -> None:
        self.holders[self.keys[index]].append(index)
        self.copies[self.keys[index], self.contents[index]].append(index)
