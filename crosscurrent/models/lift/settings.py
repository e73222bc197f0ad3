"""The expert settings of the default model: the job file's `[lift]` table."""

from pydantic import Field

from crosscurrent.settings import Settings


class LiftSettings(Settings):
    sharing: float = Field(0.7, ge=0, le=1, description="What another source's counts are worth; 0 mines each alone")
    noise_words: bool = Field(True, description="Leave each source's noise words out of its topics")
    outliers: bool = Field(True, description="Give no topic to documents that are made of random words")
    max_counts: int = Field(1_000_000, ge=1_000, description="Stored (word, topic, source) counts")
