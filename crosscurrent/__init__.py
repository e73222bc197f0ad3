"""Streaming topic mining across many text sources. The names here are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crosscurrent.errors import CrosscurrentError, UserError

if TYPE_CHECKING:
    from crosscurrent.cluster.live import LiveJob, start
    from crosscurrent.cluster.submission import SubmittedJob, submit
    from crosscurrent.estimators.drill import BLDA, LDA, RHDP, UVM
    from crosscurrent.estimators.miner import MCDMAfp, TopicMiner
    from crosscurrent.results import Run, open_run

__all__ = [
    "BLDA",
    "LDA",
    "RHDP",
    "UVM",
    "CrosscurrentError",
    "LiveJob",
    "MCDMAfp",
    "Run",
    "SubmittedJob",
    "TopicMiner",
    "UserError",
    "open_run",
    "start",
    "submit",
]

# Loaded on first use, so that importing the package costs nothing.
_MODULES = {
    "cluster.live": ("LiveJob", "start"),
    "cluster.submission": ("SubmittedJob", "submit"),
    "estimators.drill": ("BLDA", "LDA", "RHDP", "UVM"),
    "estimators.miner": ("MCDMAfp", "TopicMiner"),
    "results": ("Run", "open_run"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"crosscurrent.{module}"), name)
    raise AttributeError(f"module 'crosscurrent' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
