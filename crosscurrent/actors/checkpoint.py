"""What a checkpoint holds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from crosscurrent.actors.messages import TextMemories
from crosscurrent.actors.slicing import WindowSlice
from crosscurrent.ingest.sources import InputShard
from crosscurrent.ingest.stream_text import TextMemory
from crosscurrent.models.contract import Event, State
from crosscurrent.models.group import SamplerKey
from crosscurrent.store.catalogue import Entry
from crosscurrent.store.checkpoints import Saved, States
from crosscurrent.store.parquet import Encoded

_WHOLE_PARTS = ("coordinator", "stories", "overlaps", "coder")


@dataclass
class SavedState:
    coordinator: State | None = None
    samplers: dict[SamplerKey, State] = field(default_factory=dict)
    lexicon: dict[str, State] = field(default_factory=dict)  # by source
    texts: TextMemories = field(default_factory=dict)
    stories: State | None = None
    overlaps: State | None = None
    coder: State | None = None

    def parts(self) -> States:
        parts: dict[tuple, State] = {
            (name,): state for name in _WHOLE_PARTS if (state := getattr(self, name)) is not None
        }
        parts |= {("sampler", *key): state for key, state in self.samplers.items()}
        parts |= {("lexicon", source): state for source, state in self.lexicon.items()}
        parts |= {("texts", *shard): memory.state() for shard, memory in self.texts.items()}
        return {json.dumps(name): state for name, state in parts.items()}

    @classmethod
    def from_parts(cls, parts: States) -> Self:
        saved = cls()
        for name, state in parts.items():
            match json.loads(name):
                case [part] if part in _WHOLE_PARTS:
                    setattr(saved, part, state)
                case ["sampler", source, shard]:
                    saved.samplers[source, shard] = state
                case ["lexicon", source]:
                    saved.lexicon[source] = state
                case ["texts", source, shard]:
                    saved.texts[InputShard(source, shard)] = TextMemory.from_state(state)
        return saved


class Contribution(NamedTuple):
    """One actor's share of a commit, encoded where it lives so that the driver only has to write it."""

    state: Saved
    appended: dict[str, Encoded]  # by table: rows since the last commit
    replaced: dict[str, Encoded]  # by table
    window: Sequence[WindowSlice] = ()


class Rollback(NamedTuple):
    """What the results know that a model from an older checkpoint does not."""

    round: int
    next_ids: tuple[int, int]
    events: list[Event]
    live_topics: list[Entry]
