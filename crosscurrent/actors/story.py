"""The work of the story actor: follow single events through every source's documents."""

import json
from collections.abc import Sequence

import numpy as np

from crosscurrent.actors.checkpoint import Contribution, SavedState
from crosscurrent.actors.messages import Rows, join_rows, join_vectors
from crosscurrent.models.contract import State
from crosscurrent.models.stories.messages import Neighbours, StoryBatch, StoryRow, StoryUpdate, Task
from crosscurrent.models.stories.terms import join_terms
from crosscurrent.store.checkpoints import StateSaver
from crosscurrent.store.parquet import encode_table


class StoryActor:
    def __init__(self, state: State | None, first_id: int, window: int = 0) -> None:
        """Open the tracker. `window` is how many documents a source actor holds, and can give another story."""
        # Here, so that a job without times loads none of its kernels.
        from crosscurrent.models.stories.tracker import StoryTracker

        self.tracker = StoryTracker(state, first_id, window)
        self.ended: list[Rows] = []  # since the last commit
        self.saver = StateSaver()

    def track(self, is_shared: bool, *shares: Sequence[StoryBatch]) -> tuple[Task | StoryUpdate, int]:
        """Begin a round. Returns as `resume` does, and how many times that must be called."""
        batch = _joined([batch for share in shares for batch in share])
        steps = self.tracker.plan(batch)
        self._reading = self.tracker.read(batch, steps, is_shared)
        return self._noted(next(self._reading)), 2 * is_shared * sum(step.is_long for step in steps)

    def resume(self, *answers: Neighbours) -> Task | StoryUpdate:
        """Go on with the source actors' answers. Returns their next task, or else the round's result."""
        return self._noted(self._reading.send(answers))

    def contribute(self, whole: bool = True) -> tuple[Contribution, int]:
        """Return this actor's share of a commit, and the next story's id."""
        appended = {"ended_stories": encode_table("ended_stories", join_rows(self.ended))} if self.ended else {}
        self.ended = []
        replaced = {"open_stories": encode_table("open_stories", _columns(self.tracker.open_stories()))}
        state = self.saver.save(SavedState(stories=self.tracker.state()).parts(), whole)
        return Contribution(state, appended, replaced), int(self.tracker.next_id)

    def _noted(self, result: Task | StoryUpdate) -> Task | StoryUpdate:
        if not isinstance(result, StoryUpdate):
            return result
        self._reading.close()
        self.ended += [_columns(result.ended)] if result.ended else []
        return result._replace(ended=[])


def _joined(batches: list[StoryBatch]) -> StoryBatch:
    """Join batches in any order: the tracker sorts documents by time and number, wherever they were sampled."""
    columns = (np.concatenate([getattr(batch, name) for batch in batches]) for name in ("times", "numbers", "sources"))
    vectors = join_vectors([(len(batch.numbers), batch.vectors) for batch in batches])
    return StoryBatch(join_terms([batch.terms for batch in batches]), *columns)._replace(vectors=vectors)


def _columns(stories: Sequence[StoryRow]) -> Rows:
    fields = {name: [getattr(row, name) for row in stories] for name in StoryRow._fields}
    related = [",".join(map(str, each)) if each else "" for each in fields.pop("related")]
    turns = [json.dumps([turn._asdict() for turn in each]) if each else None for each in fields.pop("turns")]
    numbers = {name: np.array(column, float) for name, column in fields.items()}  # None becomes NaN
    return numbers | {"related": np.array(related, object), "turns": np.array(turns, object)}
