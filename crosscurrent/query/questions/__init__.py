"""The declarations of every question. `crosscurrent.query.question` says what one consists of."""

from importlib import import_module
from pkgutil import iter_modules

from crosscurrent.query.question import QUESTIONS

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["QUESTIONS"]
