"""Follows stories through a stream, in one pass. docs/stories.md explains the method."""

from itertools import groupby
from math import ceil

import numpy as np

from crosscurrent.models.clock import DAY, is_dated
from crosscurrent.models.contract import State
from crosscurrent.models.stories.announcing import qualifying_rows
from crosscurrent.models.stories.description import in_story_order, landmarks, related_stories
from crosscurrent.models.stories.grouping import EXAMPLE, Tuning, regroup, workspace
from crosscurrent.models.stories.identities import name_groups
from crosscurrent.models.stories.link_model import load_network
from crosscurrent.models.stories.messages import NO_STORY, StoryBatch, StoryRow, StoryUpdate, Turn
from crosscurrent.models.stories.neighbours import MAX_GAP, connect, reindex
from crosscurrent.models.stories.turns import mark_turns
from crosscurrent.models.stories.upgrade import upgraded
from crosscurrent.models.stories.window import (
    CAPACITY,
    NONE,
    UNIT,
    empty_window,
    keep_only,
    restore_window,
    save_window,
)

STEP = 128  # documents, at most, that are read before stories are regrouped
REACH = 5_000  # documents, after which one keeps its story for good
VECTOR_REACH = 1_024  # documents whose embeddings a new one is compared with
MOST_HELD, KEPT_SHARE = CAPACITY, 0.75  # documents; and the share of them that stays when the window is full
RATE_MEMORY = 40_000  # documents, beyond which the terms' counts fade
WITNESSES = 255  # the stream's time is the median of so many documents, so that wild dates do not move it
SWEEP_DAYS = 7.0  # between searches for quiet stories
MAX_DELAY_DAYS = 7.0  # a story found later than this is of a backlog, and is announced as of its own time
_LOGS = np.log(np.arange(65_537) + 0.5).astype(np.float32)


class StoryTracker:
    """Puts each dated document in a story.

    Args:
        state: What `state()` returned.
        first_id: That of the first story, without a state.
        reach: How many documents before a round's can still be given another story.
        network: The link model, in place of the one that is shipped.
    """

    def __init__(
        self, state: State | None = None, first_id: int = 0, reach: int = REACH, network: np.ndarray | None = None
    ) -> None:
        self._window, self.next_id, self._swept, self._reach = empty_window(), first_id, -np.inf, reach
        self._announced: dict[int, float] = {}  # by open story
        self._split_from: dict[int, int] = {}
        if state:
            state = upgraded(state)
            self._window, self.next_id, self._swept = (
                restore_window(state),
                int(state["next_id"]),
                float(state["swept"]),
            )
            self._announced = dict(zip(state["announced"].tolist(), state["announced_at"].tolist(), strict=True))
            self._split_from = dict(state["split_from"].tolist())
            reindex(self._window)
        network = load_network() if network is None else network
        self.work = workspace(network, Tuning(), self._window.vectors.shape[1], np.zeros(0, EXAMPLE))

    def update(self, batch: StoryBatch) -> StoryUpdate:
        """Read a round's documents in order of time. Documents of earlier rounds follow their story through a merge."""
        dated = np.flatnonzero(is_dated(batch.times))
        dated = dated[np.lexsort((batch.numbers[dated], batch.times[dated]))]
        moves, ended = [(batch.numbers, np.full(len(batch.numbers), NO_STORY))], []
        copies = [np.zeros((0, 2), np.int64)]
        if len(dated):
            held = self._window.held
            held["is_fixed"] |= held["number"] < batch.numbers.min() - self._reach
        for step in np.array_split(dated, ceil(len(dated) / STEP)) if len(dated) else ():
            ended += self._make_room()
            first = self._connect(batch, step)
            new = self._window.held[first:]
            copies.append(np.column_stack([new["number"], new["copy_of"]])[new["copy_of"] != NONE])
            ended += self._regroup(first, moves)
            ended += self._close_quiet()
        return _update(moves, np.concatenate(copies), ended)

    def open_stories(self) -> list[StoryRow]:
        """Describe the stories that can still change, in order of id."""
        return self._describe(np.flatnonzero(~self._window.held["is_closed"]))

    def state(self) -> State:
        return save_window(self._window) | {
            "next_id": np.array(self.next_id),
            "swept": np.array(self._swept),
            "announced": np.array(list(self._announced), np.int64),
            "announced_at": np.array(list(self._announced.values()), np.float64),
            "split_from": np.array(list(self._split_from.items()), np.int64).reshape(-1, 2),
        }

    def _connect(self, batch: StoryBatch, chosen: np.ndarray) -> int:
        """Add some of a batch's documents to the graph. Returns the row of the first."""
        if batch.vectors is not None and batch.vectors.shape[1] != self._window.vectors.shape[1]:
            dimension, work = batch.vectors.shape[1], self.work  # earlier documents count as having no embedding
            self._window = self._window._replace(vectors=np.zeros((CAPACITY, dimension), np.int8))
            self.work = workspace(work.network, work.tuning, dimension, work.examples)
        window, start = self._window, len(self._window.held)
        end, first, cosines = start + len(chosen), max(start - VECTOR_REACH, 0), np.zeros((0, 0), np.float32)
        new = window.documents[start:end]
        new.view(np.uint8)[:] = window.vectors[start:end] = 0
        new["number"], new["time"], new["source"] = (
            batch.numbers[chosen],
            batch.times[chosen] / DAY,
            batch.sources[chosen],
        )
        if batch.vectors is not None:
            window.vectors[start:end] = np.rint(batch.vectors[chosen] * UNIT)
            vectors = window.vectors[first:end].astype(
                np.float32
            )  # whole numbers, so any order of adding gives one sum
            cosines = vectors[start - first :] @ vectors.T / np.float32(UNIT**2)
        spans = np.column_stack([batch.terms.offsets[chosen], batch.terms.offsets[chosen + 1]])
        connect(window, batch.terms.terms, spans, cosines, first, _LOGS)
        window.documents["is_fixed"][max(start - REACH, 0) : max(end - REACH, 0)] = True
        return start

    def _regroup(self, first: int, moves: list[tuple[np.ndarray, np.ndarray]]) -> list[StoryRow]:
        """Regroup after the rows from `first`, and add the changes to `moves`. Returns the stories merged away."""
        documents, rows = self._window.documents, regroup(self._window, self.work, first)
        formers = documents["story"][rows]
        naming = name_groups(
            documents["root"][rows], formers, documents["is_fixed"][rows], self._announced, self.next_id
        )
        moved = rows[naming.stories != formers]
        documents["story"][rows], documents["turn_found"][moved], self.next_id = naming.stories, 0, naming.next_id
        moves.append((documents["number"][moved], documents["story"][moved]))
        self._split_from |= naming.split_from
        ended = [self._end(StoryRow(story, into, None, None, None)) for story, into in naming.merged.items()]
        self._find_news(rows, first)
        return ended

    def _find_news(self, rows: np.ndarray, first: int) -> None:
        """Announce those of these rows' stories that qualify, and look for turns in those with rows from `first`."""
        window, documents = self._window, self._window.documents
        now = max(float(documents["time"][first]), self._now())  # when the step began
        rows, starts = in_story_order(window, rows)
        spans = np.column_stack([starts[:-1], starts[1:]])
        has_grown = np.maximum.reduceat(rows, starts[:-1]) >= first
        qualifying = qualifying_rows(window, rows, spans)
        qualifies = qualifying != NONE
        reports, lasts = documents.take(qualifying[qualifies]), documents["time"][rows[starts[1:][qualifies] - 1]]
        times = np.where(now < lasts + MAX_DELAY_DAYS, np.maximum(reports["time"], now), lasts)
        for story, time in zip(reports["story"].tolist(), times.tolist(), strict=True):
            self._announced.setdefault(story, time)
        mark_turns(window, rows, spans[qualifies & has_grown], now)

    def _now(self) -> float:
        times = np.sort(self._window.held["time"][-WITNESSES:])
        return float(times[(len(times) - 1) // 2])

    def _close_quiet(self) -> list[StoryRow]:
        if abs((now := self._now()) - self._swept) < SWEEP_DAYS:
            return []
        self._swept, held = now, self._window.held
        # A story of a backlog is left open while its documents are still coming.
        is_active = (held["time"] >= now - MAX_GAP) | (np.arange(len(held)) >= len(held) - WITNESSES)
        return self._close(~np.isin(held["root"], held["root"][is_active]))

    def _make_room(self) -> list[StoryRow]:
        """Drop the oldest documents of a full window, but for the first reports and headlines of what goes on."""
        window, held = self._window, self._window.held
        if len(held) + STEP <= MOST_HELD:
            return []
        is_landmark, rows = np.zeros(len(held), bool), np.arange(len(held))
        is_landmark[landmarks(window, *in_story_order(window, rows))] = True
        for cut in range(int(len(held) * (1 - KEPT_SHARE)), len(held) + STEP, max(MOST_HELD // 20, 1)):
            goes_on = np.isin(held["root"], held["root"][cut:])
            if (kept := (rows >= cut) | (is_landmark & goes_on)).sum() <= KEPT_SHARE * MOST_HELD:
                break
        ended = self._close(~goes_on)
        keep_only(window, kept)
        reindex(window)
        factor = min(RATE_MEMORY / window.habits["counted"][0], 1.0)
        for field in ("counted", "sources", "sourced"):
            window.habits[field] *= factor
        for field in ("documents", "novel"):
            window.rates[field] = window.rates[field] * np.float32(factor)
        for field in ("capitals", "source", "run"):
            window.rates[field] *= window.rates["documents"] > 0
        return ended

    def _close(self, chosen: np.ndarray) -> list[StoryRow]:
        rows = np.flatnonzero(chosen & ~self._window.held["is_closed"])
        self._window.held["is_closed"][rows] = True
        return [self._end(row) for row in self._describe(rows)]

    def _end(self, row: StoryRow) -> StoryRow:
        announced = _seconds(self._announced.pop(row.story, None))
        return row._replace(announced=announced, split_from=self._split_from.pop(row.story, None))

    def _describe(self, rows: np.ndarray) -> list[StoryRow]:
        """Describe the stories whose documents these are."""
        if not len(rows):
            return []
        documents, related = self._window.documents, related_stories(self._window, rows)
        firsts, headlines = landmarks(self._window, *in_story_order(self._window, rows)).T
        columns = [documents[name][firsts].tolist() for name in ("story", "time", "number", "turn_found")]
        described = []
        for story, group in groupby(
            zip(*columns, documents["number"][headlines].tolist(), strict=True), lambda t: t[0]
        ):
            own, announced, turns = list(group), self._announced.get(story), tuple[Turn, ...]()
            if len(own) > 1:
                turns = tuple(
                    Turn(time * DAY, first, headline, _seconds(found if place else announced))
                    for place, (_, time, first, found, headline) in enumerate(own)
                )
            extras = related.get(story, ()), self._split_from.get(story), turns
            described.append(StoryRow(story, None, _seconds(announced), own[-1][4], own[0][2], *extras))
        return described


def _seconds(days: float | None) -> float | None:
    """Round up to a millisecond, lest the trip through days put a time before the document that caused it."""
    return None if days is None else ceil(days * DAY * 1e3 - 0.01) / 1e3


def _update(moves: list[tuple[np.ndarray, np.ndarray]], copies: np.ndarray, ended: list[StoryRow]) -> StoryUpdate:
    """Keep each document's last move, and follow this round's merges to their end."""
    numbers, stories = (np.concatenate(column)[::-1] for column in zip(*moves, strict=True))
    numbers, latest = np.unique(numbers, return_index=True)
    survivors: dict[int, int] = {}
    for row in reversed(ended):
        if row.merged_into is not None:
            survivors[row.story] = survivors.get(row.merged_into, row.merged_into)
    ended = [row._replace(merged_into=survivors.get(row.story)) for row in ended]
    return StoryUpdate(numbers, stories[latest], copies[np.argsort(copies[:, 0])], ended)
