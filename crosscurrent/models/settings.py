"""Settings that a user turns, whatever the model. Importing them loads no kernel."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from xxhash import xxh3_64_intdigest

from crosscurrent.settings import Settings

_NONE_IS_LIFT = BeforeValidator(lambda model: "lift" if model is None else model)  # as in an estimator's parameters


class SeedTopic(Settings):
    name: str = Field(min_length=1)
    words: tuple[str, ...] = ()
    description: str = ""
    examples: tuple[str, ...] = ()

    @property
    def texts(self) -> list[str]:
        """All that is said of the seed."""
        return [text for text in (self.name, self.description, *self.words, *self.examples) if text]

    @property
    def marker(self) -> int:
        """The hash of the word that stands for "fits this seed". No text can have it."""
        return xxh3_64_intdigest(f"\0{self.name}".encode()) & ~1


class ModelSettings(Settings):
    model: Annotated[Literal["lift", "mcdmafp", "lda", "blda", "rhdp"], _NONE_IS_LIFT] = "lift"
    seed: int = Field(1, ge=0)
    topics: int | None = Field(None, ge=1, le=10_000, description="K, for the models that need one")
    resolution: float = Field(1.0, ge=0.01, le=100, description="Higher gives more topics")
    themes: int | None = Field(None, ge=1, description="Cut the tree of topics at this many themes")
    seed_topics: tuple[SeedTopic, ...] = ()
    window: int = Field(5_000, ge=1, description="Recent documents that a shard keeps open to resampling")
    half_life_documents: int = Field(200_000, ge=0, description="Counts halve over this many documents; 0 is off")
    half_life_hours: float | None = Field(None, gt=0, description="Fade by the documents' times instead")
    max_words: int = Field(200_000, ge=100)
    max_topics: int = Field(2_000, ge=2, description="Live topics")
    max_retired_topics: int = Field(2_000, ge=0, description="The latest retired topics that can return")
