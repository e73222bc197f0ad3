"""Every question that this package declares. `crosscurrent.query.question` says what one consists of."""

from importlib import import_module
from pkgutil import iter_modules

from crosscurrent import query
from crosscurrent.query.question import QUESTIONS

for _module in iter_modules(query.__path__):
    import_module(f"{query.__name__}.{_module.name}")

__all__ = ["QUESTIONS"]
