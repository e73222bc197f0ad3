"""Follows stories through a stream, in one pass. docs/stories.md explains the method."""

import numpy as np

from crosscurrent.models.clock import DAY, StreamClock, is_dated
from crosscurrent.models.contract import State
from crosscurrent.models.stories import compaction
from crosscurrent.models.stories.arrivals import arrivals
from crosscurrent.models.stories.evidence import workspace
from crosscurrent.models.stories.hyperparameters import LAGS, MAX_QUIET_DAYS, Tuning
from crosscurrent.models.stories.link_model import load_networks
from crosscurrent.models.stories.linking import EXAMPLE, ROOM, Linker, read_documents
from crosscurrent.models.stories.membership import nominate_window
from crosscurrent.models.stories.messages import NO_STORY, StoryBatch, StoryRow, StoryUpdate
from crosscurrent.models.stories.storage import restore_tables, save_tables, trimmed, with_room
from crosscurrent.models.stories.tables import CLOSED, FORGOTTEN, MERGED, NONE, OPEN, empty_tables
from crosscurrent.models.stories.vectors import nearest_earlier, with_dimension

STEP = 256  # documents that are prepared at a time
_CLOCK = "clock."


class StoryTracker:
    """Puts each dated document in a story.

    `state` is what `state()` returned. Without one, the first story gets the id `first_id`.
    """

    def __init__(self, state: State | None = None, first_id: int = 0) -> None:
        self._tables = restore_tables(state) if state else empty_tables(first_id)
        self._clock = StreamClock({k.removeprefix(_CLOCK): v for k, v in (state or {}).items() if k.startswith(_CLOCK)})
        self._workspace = workspace(0)
        moves = np.zeros((STEP, len(LAGS), 2), np.int64)
        self.linker = Linker(Tuning(), load_networks(), np.zeros(0, EXAMPLE), np.zeros(1, np.int64), moves)

    @property
    def next_id(self) -> int:
        """Above every id given so far."""
        return int(self._tables.totals["next_id"][0])

    def update(self, batch: StoryBatch) -> StoryUpdate:
        """Read a round's documents in order of time. Documents of earlier rounds follow their story through a merge."""
        dated = np.flatnonzero(is_dated(batch.times))
        dated = dated[np.argsort(batch.times[dated], kind="stable")]
        stories = dict.fromkeys(batch.numbers.tolist(), NO_STORY)
        ended: list[StoryRow] = []
        for start in range(0, len(dated), STEP):
            stories.update(self._read(batch, dated[start : start + STEP]).tolist())
            ended += self._end_merged()
            if compaction.is_due(self._tables):
                ended += self._close(compaction.surplus_stories(self._tables))
                self._tables = compaction.compacted(self._tables)
        self._clock.advance(batch.times)
        ended += self._close_quiet()
        return _update(stories, ended)

    def open_stories(self) -> list[StoryRow]:
        """In order of id."""
        return self._rows(np.flatnonzero(trimmed(self._tables).stories["status"] == OPEN))

    def state(self) -> State:
        return save_tables(self._tables) | {_CLOCK + key: value for key, value in self._clock.state().items()}

    def _read(self, batch: StoryBatch, chosen: np.ndarray) -> np.ndarray:
        """Returns the moves made, in order, as rows of a document's number and a story's id."""
        if batch.vectors is None:
            vectors = np.zeros((len(chosen), self._tables.centroids.shape[1]), np.float32)
        else:
            vectors = batch.vectors[chosen].astype(np.float32)
            if vectors.shape[1] != self._tables.centroids.shape[1]:
                self._tables = with_dimension(self._tables, vectors.shape[1])
        new, done = arrivals(batch, chosen, vectors, nearest_earlier(self._tables, vectors)), 0
        moves = self.linker.moves[: len(chosen)]
        moves[:] = NONE
        while done < len(chosen):
            self._tables = with_room(self._tables, ROOM)
            if len(self._workspace.dots) < len(self._tables.stories):
                self._workspace = workspace(len(self._tables.stories))
            done = read_documents(self._tables, self._workspace, self.linker, new, done)
        return moves[moves[:, :, 1] != NONE]

    def _end_merged(self) -> list[StoryRow]:
        stories = trimmed(self._tables).stories
        rows = np.flatnonzero(stories["status"] == MERGED)
        stories["status"][rows] = FORGOTTEN
        return _describe(stories.take(rows))

    def _close_quiet(self) -> list[StoryRow]:
        if np.isnan(self._clock.now):
            return []
        totals, today = self._tables.totals, self._clock.now / DAY
        totals["clock"] = today
        if abs(today - totals["swept"][0]) < 1:
            return []
        totals["swept"] = today
        stories = trimmed(self._tables).stories
        return self._close(np.flatnonzero((stories["status"] == OPEN) & (stories["active"] < today - MAX_QUIET_DAYS)))

    def _close(self, rows: np.ndarray) -> list[StoryRow]:
        described, stories, documents = self._rows(rows), self._tables.stories, self._tables.documents
        stories["status"][rows] = np.where(np.isfinite(stories["announced"][rows]), CLOSED, FORGOTTEN)
        documents["story"][np.isin(documents["story"], rows)] = NONE
        return described

    def _rows(self, rows: np.ndarray) -> list[StoryRow]:
        """`rows` must be rising."""
        if not len(rows):
            return []
        stories, of_documents = self._tables.stories.take(rows), self._tables.documents["story"]
        places = np.searchsorted(rows, of_documents).clip(max=len(rows) - 1)
        nominate_window(self._tables, stories, np.where(rows[places] == of_documents, places, NONE))
        return _describe(stories)


def _describe(stories: np.ndarray) -> list[StoryRow]:
    headlines = np.where(stories["headline"] == NONE, stories["founder"], stories["headline"])
    columns = (
        stories["id"],
        np.ma.masked_equal(stories["merged_into"], NONE),
        # Rounded up to a millisecond, lest the trip through days put it before the document that caused it.
        np.ma.masked_invalid(np.ceil(stories["announced"] * DAY * 1e3 - 0.01) / 1e3),
        headlines,
        np.where(stories["first_report"] == NONE, headlines, stories["first_report"]),
    )
    related = (
        () if ids[0] == NONE else tuple(dict.fromkeys(i for i in ids if i != NONE))
        for ids in stories["related"].tolist()
    )
    return list(map(StoryRow, *(column.tolist() for column in columns), related))


def _update(stories: dict[int, int], ended: list[StoryRow]) -> StoryUpdate:
    """Follows this round's merges to their end."""
    merged_into = {row.story: row.merged_into for row in ended if row.merged_into is not None}

    def survivor(story: int) -> int:
        while story in merged_into:
            story = merged_into[story]
        return story

    numbers = sorted(stories)
    return StoryUpdate(
        np.array(numbers, np.int64),
        np.array([survivor(stories[number]) for number in numbers], np.int64),
        [row if row.merged_into is None else row._replace(merged_into=survivor(row.story)) for row in ended],
    )
