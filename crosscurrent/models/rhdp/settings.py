"""The job file's `[rhdp]` table."""

from pydantic import Field

from crosscurrent.settings import Settings


class RhdpSettings(Settings):
    levels: int = Field(2, ge=1, le=4, description="Depth of the hierarchy")
    sweeps: int = Field(100, ge=1, le=100_000, description="Gibbs sweeps at each level")
    min_documents: int = Field(2, ge=1, description="A word in fewer documents is ignored")
    domains: dict[str, tuple[str, ...]] = Field({}, description="Words that mark each domain, by its name")
