"""The models by name. One is imported only when it is built, since that loads its kernels."""

from importlib import import_module

from crosscurrent.errors import UserError
from crosscurrent.models.contract import HashWords, Model
from crosscurrent.models.settings import ModelSettings

STREAMING_MODELS = ("lift", "mcdmafp")


def build_model(settings: ModelSettings, hash_words: HashWords) -> Model:
    """Build the model that `settings` names. They hold its own table under its name."""
    module = import_module(f"crosscurrent.models.{settings.model}.model")
    return module.build(settings, getattr(settings, settings.model), hash_words)


def require_streaming(settings: ModelSettings) -> None:
    if settings.model not in STREAMING_MODELS:
        raise UserError(
            f"{settings.model} needs the whole corpus at once: use `fit` with no batch size, or `drill` on a run. "
            f"The streaming models are {' and '.join(STREAMING_MODELS)}."
        )
