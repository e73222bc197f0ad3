"""The job file's `[mcdmafp]` table."""

from pydantic import Field

from crosscurrent.settings import Settings

DEFAULT_TOPICS = 30  # the paper's N, used unless the job sets `topics`


class McdmafpSettings(Settings):
    # The paper's values.
    concentration: float = Field(1.0, gt=0, le=1e6, description="α: higher spreads documents over more topics")
    feature_probability: float = Field(0.9, gt=0, le=1, description="ω: a word's prior chance of being a feature")
    noise_prior: float = Field(4.0, gt=0, le=1e6, description="β: pseudo-count of each word in a source's noise")
    word_prior: float = Field(0.9, gt=0, le=1e6, description="λ at the start: pseudo-count of each word in a topic")
    sweeps: int = Field(160, ge=1, description="Gibbs sweeps in the first round")

    # Where the paper is silent.
    flips: int = Field(200, ge=0, description="R: proposed changes to a source's feature words in each sweep")
    word_prior_floor: float = Field(0.01, gt=0, le=1e6, description="The least value that an update gives λ")
    stream_sweeps: int = Field(5, ge=1, description="Gibbs sweeps over the window in each later round")
