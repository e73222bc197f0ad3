"""The job file's `[blda]` table."""

from pydantic import Field

from crosscurrent.models.lda.settings import LdaSettings


class BldaSettings(LdaSettings):
    background_weight: float = Field(2.0, gt=0, le=1_000, description="Higher sends more tokens to the background")
    threshold: float | None = Field(
        None, gt=0, lt=1, description="A token is background outright when the background's share passes this"
    )
