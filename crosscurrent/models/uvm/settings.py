"""UVM's choices, apart from its kernels so that the command line can list them."""

from typing import Literal

from pydantic import Field

from crosscurrent.settings import Settings

Distance = Literal["cosine", "euclidean", "jensen-shannon"]

# The distances between leaves are kept in a square table: 200 MB at this size.
MAX_LEAVES = 5_000


class UvmSettings(Settings):
    clusters: int | None = Field(None, ge=2, le=MAX_LEAVES, description="For k-means; by default, LDA's K")
    distance: Distance = "euclidean"
