"""A job's model. The same words reach it in every process, since they travel with the settings."""

from crosscurrent.config import Job
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.contract import Model
from crosscurrent.models.registry import build_model


def model_for(job: Job) -> Model:
    return build_model(job, Tokenizer(job).hash_words)
