"""Follows stories through a stream, in one pass. docs/stories.md explains the method."""

from collections.abc import Generator, Sequence
from itertools import starmap
from math import ceil
from typing import NamedTuple, cast

import numpy as np

from crosscurrent.models.clock import DAY, is_dated
from crosscurrent.models.contract import State
from crosscurrent.models.stories.announcing import qualifying_rows
from crosscurrent.models.stories.description import in_story_order, landmarks, related_stories
from crosscurrent.models.stories.grouping import EXAMPLE, Tuning, free_grown, regroup, workspace
from crosscurrent.models.stories.identities import name_groups
from crosscurrent.models.stories.link_model import load_network
from crosscurrent.models.stories.messages import NO_STORY, Neighbours, StoryBatch, StoryRow, StoryUpdate, Task, Turn
from crosscurrent.models.stories.neighbours import (
    FINDING,
    MAX_GAP,
    connect,
    index_postings,
    link_and_sketch,
    note,
    weigh,
)
from crosscurrent.models.stories.partitions import JOIN, apply_joins, partition
from crosscurrent.models.stories.searcher import find_joins, find_neighbours, score_task, search_task, vector_cosines
from crosscurrent.models.stories.turns import mark_turns
from crosscurrent.models.stories.upgrade import upgraded
from crosscurrent.models.stories.window import (
    CAPACITY,
    NEIGHBOURS,
    NONE,
    UNIT,
    empty_window,
    fade_rates,
    keep_graph,
    keep_postings,
    restore_window,
    save_window,
)

STEP = 128  # documents, at most, that are read before stories are regrouped...
DENSE_STEP_SHARE = 1 / 8  # ...or this share of all that are held...
DENSE_SECONDS = 2.0  # ...while they come at least this often
LONG_STEP = 2_000  # documents, from which a step's work can be shared out
REACH = 5_000  # documents, after which one keeps its story for good
MOST_HELD, KEPT_SHARE = CAPACITY, 0.75  # documents; and the share of them that stays when the window is full
RATE_MEMORY = 40_000  # documents, beyond which the terms' counts fade
WITNESSES = 255  # the stream's time is the median of so many documents, so that wild dates do not move it
SWEEP_DAYS = 7.0  # between searches for quiet stories
MAX_DELAY_DAYS = 7.0  # a story found later than this is of a backlog, and is announced as of its own time
_LOGS = np.log(np.arange(65_537) + 0.5).astype(np.float32)


class Step(NamedTuple):
    """The documents that are read before stories are regrouped."""

    documents: np.ndarray  # indices into a batch, in order of time

    @property
    def is_long(self) -> bool:
        return len(self.documents) >= LONG_STEP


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
        self._copied = np.zeros(0, np.int32)  # the replicas' rows for the first of the window's
        self._is_indexed = not state  # the index is not kept up while only replicas search
        if state:
            state = upgraded(state)
            self._window, self.next_id, self._swept = (
                restore_window(state),
                int(state["next_id"]),
                float(state["swept"]),
            )
            self._announced = dict(zip(state["announced"].tolist(), state["announced_at"].tolist(), strict=True))
            self._split_from = dict(state["split_from"].tolist())
            link_and_sketch(self._window, 0, 0)
        network = load_network() if network is None else network
        self.work = workspace(network, Tuning(), self._window.vectors.shape[1], np.zeros(0, EXAMPLE))

    def update(self, batch: StoryBatch) -> StoryUpdate:
        """Read a round's documents in order of time. Documents of earlier rounds follow their story through a merge."""
        return cast(StoryUpdate, next(self.read(batch, self.plan(batch), is_shared=False)))

    def plan(self, batch: StoryBatch) -> list[Step]:
        """Cut a round's dated documents into steps.

        Those of a long step are all weighed before any is searched for, so it must be short beside what has been read.
        """
        dated = np.flatnonzero(is_dated(batch.times))
        dated = dated[np.lexsort((batch.numbers[dated], batch.times[dated]))]
        times, read, end = batch.times[dated], self._window.habits["counted"][0], 0
        starts: list[int] = []
        for step in np.array_split(dated, ceil(len(dated) / STEP)) if len(dated) else ():
            start, end = end, end + len(step)
            longest = DENSE_STEP_SHARE * min(read + start, MOST_HELD)
            is_dense = starts and times[end - 1] - times[starts[-1]] <= DENSE_SECONDS * (end - starts[-1])
            if not is_dense or end - starts[-1] > longest:
                starts.append(start)
        return list(map(Step, np.split(dated, starts)[1:]))

    def read(
        self, batch: StoryBatch, steps: Sequence[Step], is_shared: bool
    ) -> Generator[Task | StoryUpdate, Sequence[Neighbours], None]:
        """Do the work of `update`, and yield its result last.

        If the work is shared, first yield two tasks for each long step, and be sent each `Searcher`'s answer.
        """
        moves, ended = [(batch.numbers, np.full(len(batch.numbers), NO_STORY))], []
        copies = [np.zeros((0, 2), np.int64)]
        if steps:
            held = self._window.held
            held["is_fixed"] |= held["number"] < batch.numbers.min() - self._reach
        for step in steps:
            ended += self._make_room(len(step.documents))
            first, spans = self._add_rows(batch, step.documents)
            if not (self._is_indexed or (step.is_long and is_shared)):
                index_postings(self._window, 0, first)
                self._is_indexed = True
            if step.is_long:
                rows = yield from self._take_long_step(batch.terms.terms, spans, is_shared)
            else:
                rows = self._take_step(batch.terms.terms, spans)
            new = self._window.held[first:]
            copies.append(np.column_stack([new["number"], new["copy_of"]])[new["copy_of"] != NONE])
            ended += self._name(rows, first, moves)
            ended += self._close_quiet()
        yield _update(moves, np.concatenate(copies), ended)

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

    def _add_rows(self, batch: StoryBatch, chosen: np.ndarray) -> tuple[int, np.ndarray]:
        """Give some of a batch's documents rows. Returns the first, and where each one's terms start and end."""
        if batch.vectors is not None and batch.vectors.shape[1] != self._window.vectors.shape[1]:
            dimension, work = batch.vectors.shape[1], self.work  # earlier documents count as having no embedding
            self._window = self._window._replace(vectors=np.zeros((CAPACITY, dimension), np.int8))
            self.work, self._copied = workspace(work.network, work.tuning, dimension, work.examples), self._copied[:0]
        window, start = self._window, len(self._window.held)
        end = start + len(chosen)
        new = window.documents[start:end]
        new.view(np.uint8)[:] = 0
        new["number"], new["time"] = batch.numbers[chosen], batch.times[chosen] / DAY
        new["source"] = batch.sources[chosen]
        window.vectors[start:end] = 0 if batch.vectors is None else np.rint(batch.vectors[chosen] * UNIT)
        window.documents["is_fixed"][max(start - REACH, 0) : max(end - REACH, 0)] = True
        return start, np.column_stack([batch.terms.offsets[chosen], batch.terms.offsets[chosen + 1]])

    def _take_step(self, terms: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Connect and regroup the added rows. Returns as `regroup` does."""
        window, first = self._window, len(self._window.held)
        cosines = vector_cosines(window, first, first + len(spans))
        connect(window, terms, spans, cosines, first + len(spans) - cosines.shape[1], _LOGS)
        link_and_sketch(window, first, first)
        return regroup(window, self.work, free_grown(window, first, self.work.tuning.growth))

    def _take_long_step(
        self, terms: np.ndarray, spans: np.ndarray, is_shared: bool
    ) -> Generator[Task, Sequence[Neighbours], np.ndarray]:
        """Do as `_take_step` does, in stages that can be shared out. Sharing them changes no result."""
        window, first, kept = self._window, len(self._window.held), self._copied
        end, homes, are_names = first + len(spans), window.held["root"].copy(), weigh(window, terms, spans, _LOGS)
        answers = (yield search_task(window, end, kept, are_names)) if is_shared else [find_neighbours(window, end)]
        edges, findings = zip(*answers, strict=True)
        np.concatenate(edges, out=window.edges[first * NEIGHBOURS : end * NEIGHBOURS].view(np.uint8))
        note(window, terms, spans, np.concatenate(findings).view(FINDING))
        link_and_sketch(window, first, first)
        freed = free_grown(window, first, self.work.tuning.growth)
        partitions = partition(window, homes, freed)
        if is_shared:
            self._copied = np.arange(end, dtype=np.int32)
            answers = yield score_task(window, len(kept), freed, partitions)
        else:
            answers = [find_joins(window, self.work, freed, partitions)]
        return apply_joins(window, freed, np.concatenate([joins for (joins,) in answers]).view(JOIN))

    def _name(self, rows: np.ndarray, first: int, moves: list[tuple[np.ndarray, np.ndarray]]) -> list[StoryRow]:
        """Give ids to the regrouped rows, and add the changes to `moves`. Returns the stories merged away."""
        documents = self._window.documents
        formers = documents["story"][rows]
        naming = name_groups(
            documents["root"][rows], formers, documents["is_fixed"][rows], self._announced, self.next_id
        )
        moved = rows[naming.stories != formers]
        documents["story"][rows], documents["turn_found"][moved], self.next_id = naming.stories, 0, naming.next_id
        moves.append((documents["number"][moved], documents["story"][moved]))
        self._split_from |= naming.split_from
        ended = list(starmap(self._end, naming.merged.items()))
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
        return self._close(~_shares_root(held["root"], is_active))

    def _make_room(self, count: int) -> list[StoryRow]:
        """Drop the oldest documents of a full window, but for the first reports and headlines of what goes on."""
        window, held = self._window, self._window.held
        if len(held) + max(count, STEP) <= MOST_HELD:
            return []
        is_landmark, rows = np.zeros(len(held), bool), np.arange(len(held))
        roots, is_marked = held["root"].copy(), np.zeros(len(held), bool)
        for cut in range(int(len(held) * (1 - KEPT_SHARE)), len(held) + STEP, max(MOST_HELD // 20, 1)):
            goes_on = _shares_root(roots, rows >= cut)
            unmarked = rows[goes_on & _shares_root(roots, rows < cut) & ~is_marked]
            is_landmark[landmarks(window, *in_story_order(window, unmarked))] = is_marked[unmarked] = True
            if (kept := (rows >= cut) | (is_landmark & goes_on)).sum() <= KEPT_SHARE * MOST_HELD:
                break
        ended = self._close(~goes_on)
        self._copied, kept = self._copied[kept[: len(self._copied)]], rows[kept]
        keep_graph(window, kept)
        keep_postings(window, kept)
        self._is_indexed = False
        link_and_sketch(window, 0, len(kept))
        factor = min(RATE_MEMORY / window.habits["counted"][0], 1.0)
        for field in ("counted", "sources", "sourced"):
            window.habits[field] *= factor
        fade_rates(window.rates, np.float32(factor))
        return ended

    def _close(self, chosen: np.ndarray) -> list[StoryRow]:
        rows = np.flatnonzero(chosen & ~self._window.held["is_closed"])
        self._window.held["is_closed"][rows] = True
        described = self._describe(rows)
        for row in described:
            self._announced.pop(row.story, None)
            self._split_from.pop(row.story, None)
        return described

    def _end(self, story: int, merged_into: int) -> StoryRow:
        announced = _seconds(self._announced.pop(story, None))
        return StoryRow(story, merged_into, announced, None, None, (), self._split_from.pop(story, None))

    def _describe(self, rows: np.ndarray) -> list[StoryRow]:
        """Describe the stories whose documents these are."""
        if not len(rows):
            return []
        documents, related = self._window.documents, related_stories(self._window, rows)
        firsts, headlines = landmarks(self._window, *in_story_order(self._window, rows)).T
        stories, numbers = documents["story"][firsts], documents["number"]
        ends = np.flatnonzero(np.diff(stories, append=NONE)) + 1
        starts = np.append(0, ends[:-1])
        columns = (stories[starts], starts, ends, numbers[headlines[ends - 1]], numbers[firsts[starts]])
        described = []
        for story, start, end, headline, first in zip(*(column.tolist() for column in columns), strict=True):
            announced, split_from = _seconds(self._announced.get(story)), self._split_from.get(story)
            turns = self._turns(firsts[start:end], headlines[start:end], announced) if end > start + 1 else ()
            described.append(
                StoryRow(story, None, announced, headline, first, related.get(story, ()), split_from, turns)
            )
        return described

    def _turns(self, firsts: np.ndarray, headlines: np.ndarray, announced: float | None) -> tuple[Turn, ...]:
        """Return a story's turns, given the rows of their first reports and headlines."""
        reports, headlines = self._window.documents.take(firsts), self._window.documents["number"][headlines]
        sure = [announced, *map(_seconds, reports["turn_found"][1:].tolist())]
        return tuple(map(Turn, (reports["time"] * DAY).tolist(), reports["number"].tolist(), headlines.tolist(), sure))


def _shares_root(roots: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return whether each row's story has one of the chosen rows."""
    has_one = np.zeros(len(roots), bool)
    has_one[roots[chosen]] = True
    return has_one[roots]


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
    ended = [
        row if row.merged_into == (into := survivors.get(row.story)) else row._replace(merged_into=into)
        for row in ended
    ]
    return StoryUpdate(numbers, stories[latest], copies[np.argsort(copies[:, 0])], ended)
