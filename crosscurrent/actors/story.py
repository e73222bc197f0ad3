"""The work of the story actor: follow single events through every source's documents."""

from collections.abc import Sequence

import numpy as np

from crosscurrent.actors.checkpoint import Contribution, SavedState
from crosscurrent.actors.messages import join_vectors
from crosscurrent.models.contract import State
from crosscurrent.models.stories.messages import StoryBatch, StoryRow, StoryUpdate
from crosscurrent.store.parquet import Encoded, encode_rows
from crosscurrent.tokens import Tokens


class StoryActor:
    def __init__(self, state: State | None, first_id: int) -> None:
        # Here, so that a job without times loads none of its kernels.
        from crosscurrent.models.stories.tracker import StoryTracker

        self.tracker = StoryTracker(state, first_id)
        self.ended: list[StoryRow] = []  # since the last commit

    def track(self, *shares: Sequence[StoryBatch]) -> StoryUpdate:
        update = self.tracker.update(_joined([batch for share in shares for batch in share]))
        self.ended += update.ended
        return update._replace(ended=[])

    def contribute(self) -> tuple[Contribution, int]:
        """Also returns the next story's id."""
        appended = {"ended_stories": _encode(self.ended)} if self.ended else {}
        self.ended = []
        replaced = {"open_stories": _encode(self.tracker.open_stories())}
        checkpoint = SavedState(stories=self.tracker.state()).encode()
        return Contribution(checkpoint, appended, replaced), int(self.tracker.next_id)


def _joined(batches: list[StoryBatch]) -> StoryBatch:
    """In the order of the documents' numbers, which does not depend on where they were sampled."""
    batches.sort(key=lambda batch: batch.numbers[0])
    order = np.argsort(np.concatenate([batch.numbers for batch in batches]))

    def column(name: str) -> np.ndarray:
        return np.concatenate([getattr(batch, name) for batch in batches])[order]

    tokens = Tokens.concatenate([batch.tokens for batch in batches]).take(order)
    vectors = join_vectors([(len(batch.numbers), batch.vectors) for batch in batches])
    columns = map(column, ("times", "numbers", "sources"))
    return StoryBatch(tokens, *columns)._replace(vectors=None if vectors is None else vectors[order])


def _encode(stories: Sequence[StoryRow]) -> Encoded:
    return encode_rows("open_stories", [(*story[:-1], ",".join(map(str, story.related))) for story in stories])
