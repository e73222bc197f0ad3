"""The job file's `[lda]` table."""

from typing import Annotated

from pydantic import Field

from crosscurrent.settings import Settings


class LdaSettings(Settings):
    sweeps: int = Field(300, ge=1, le=100_000, description="Gibbs sweeps over the corpus")
    alpha: float = Field(0.1, ge=1e-6, le=1_000, description="Prior on a document's topics, for each topic")
    beta: float = Field(0.01, ge=1e-6, le=1_000, description="Prior on a topic's words, for each word")
    min_documents: int = Field(2, ge=1, description="A word in fewer documents is ignored")
    candidates: tuple[Annotated[int, Field(ge=1, le=10_000)], ...] = Field(
        (), description="The values of K that the perplexity sweep tries; by default they suit the corpus's size"
    )
