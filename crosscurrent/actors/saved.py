"""A checkpoint's contents, and the names of its parts."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from crosscurrent.models.contract import State
from crosscurrent.models.group import SamplerKey
from crosscurrent.store.parquet import Encoded, States, encode_states


@dataclass
class SavedState:
    coordinator: State | None = None
    samplers: dict[SamplerKey, State] = field(default_factory=dict)
    lexicon: dict[str, State] = field(default_factory=dict)  # by source
    ledger: dict[str, State] = field(default_factory=dict)  # by source

    def encode(self) -> Encoded:
        parts: dict[tuple, State] = {} if self.coordinator is None else {("coordinator",): self.coordinator}
        parts |= {("sampler", *key): state for key, state in self.samplers.items()}
        parts |= {("lexicon", source): state for source, state in self.lexicon.items()}
        parts |= {("ledger", source): state for source, state in self.ledger.items()}
        return encode_states({json.dumps(name): state for name, state in parts.items()})

    @classmethod
    def from_parts(cls, parts: States) -> Self:
        saved = cls()
        for name, state in parts.items():
            match json.loads(name):
                case ["coordinator"]:
                    saved.coordinator = state
                case ["sampler", source, shard]:
                    saved.samplers[source, shard] = state
                case ["lexicon", source]:
                    saved.lexicon[source] = state
                case ["ledger", source]:
                    saved.ledger[source] = state
        return saved


class Contribution(NamedTuple):
    """One actor's share of a commit, encoded where it lives so that the driver only has to write it."""

    checkpoint: Encoded
    appended: dict[str, Encoded]  # by table: rows since the last commit
    replaced: dict[str, Encoded]  # by table
