"""Which sources have a Gibbs state of their own.

Each state costs a pass over the model's counts at every step, and word rates learned from a few documents do harm.
So in a long tail of sources the small ones are sampled together. Their documents keep their true source.
"""

from collections.abc import Mapping
from heapq import nsmallest

POOL = ""  # the name under which they reach the model; no real source has it

FEW_SOURCES = 16  # up to this many, none is pooled
_MAX_OWN_STATES = 32
# Beyond that, a source needs a share of all documents, within these bounds.
_MIN_SHARE = 0.02
_FEWEST_DOCUMENTS, _ALWAYS_ENOUGH = 200, 5_000


def unpooled(documents: Mapping[str, int]) -> set[str]:
    """Choose the sources that are not pooled, by their counts alone, so that a resumed job chooses alike."""
    if len(documents) <= FEW_SOURCES:
        return set(documents)
    enough = min(max(_MIN_SHARE * sum(documents.values()), _FEWEST_DOCUMENTS), _ALWAYS_ENOUGH)
    large = [source for source, count in documents.items() if count >= enough]
    return set(nsmallest(_MAX_OWN_STATES, large, key=lambda source: (-documents[source], source)))
