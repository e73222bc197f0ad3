"""The job file's `[rhdp]` table."""

from typing import Annotated

from pydantic import Field

from crosscurrent.settings import Settings


class RhdpSettings(Settings):
    levels: int = Field(2, ge=1, le=4, description="Depth of the hierarchy")
    sweeps: int = Field(60, ge=1, le=100_000, description="Gibbs sweeps at each level")
    alpha: float = Field(1.0, ge=1e-6, le=1_000, description="Weight of a new table, below the first level")
    gamma: float = Field(1.0, ge=1e-6, le=1_000, description="Weight of a new dish")
    relevance: float = Field(1.0, ge=0, le=10, description="Strength of semantic relevance; 0 is off")
    min_documents: int = Field(2, ge=1, description="A word in fewer documents is ignored")
    domains: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(
        default_factory=dict, description="Words that mark each domain, by its name"
    )
