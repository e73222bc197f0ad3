"""Where every random number comes from."""

import numpy as np
import xxhash

from crosscurrent.models.contract import Step


def step_rng(seed: int, step: Step, source: str = "", shard: int = 0) -> np.random.Generator:
    """Return a generator that follows from where it is used, so needs no saving. The coordinator has no source."""
    return np.random.default_rng([seed, xxhash.xxh3_64_intdigest(source.encode()), shard, *step])
