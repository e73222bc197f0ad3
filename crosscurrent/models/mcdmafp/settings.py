"""The job file's `[mcdmafp]` table."""

from pydantic import Field

from crosscurrent.settings import Settings

DEFAULT_TOPICS = 30  # the paper's N, used unless the job sets `topics`
MOST_TOPICS = 500  # a sweep draws a dense table of words by topics


class McdmafpSettings(Settings):
    # The paper's values.
    concentration: float = Field(1.0, ge=1e-3, le=1e6, description="α: higher spreads documents over more topics")
    feature_probability: float = Field(0.9, gt=0, le=1, description="ω: a word's prior chance of being a feature")
    noise_prior: float = Field(4.0, ge=1e-3, le=1e3, description="β: pseudo-count of each word in a source's noise")
    word_prior: float = Field(0.9, ge=1e-3, le=1e3, description="λ at the start: pseudo-count of a word in a topic")
    sweeps: int = Field(160, ge=1, description="Gibbs sweeps in the first round")

    # Where the paper is silent.
    flips: int = Field(200, ge=0, description="R: proposed changes to a source's feature words in each sweep")
    pooled_share: float = Field(0.25, ge=0, le=1, description="Of those sweeps, the share that pools the sources")
    word_prior_updates: int = Field(1, ge=0, description="Updates of λ, evenly spaced over the other sweeps")
    word_prior_floor: float = Field(0.01, ge=1e-3, le=1e3, description="The least value that an update gives λ")
    stream_sweeps: int = Field(5, ge=0, description="Gibbs sweeps over the window in each later round")
