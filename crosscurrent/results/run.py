"""`Run`: a run's tables, and a method for each question."""

import inspect
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from crosscurrent.notebook.display import Displayable
from crosscurrent.query.analysis import Latest
from crosscurrent.query.parameters import SYNONYMS
from crosscurrent.query.question import Question, analyse
from crosscurrent.results.edits import Editable
from crosscurrent.results.questions import QUESTIONS
from crosscurrent.store.snapshot import Parameters, Snapshot


class Run(Editable, Displayable):
    """A run's tables and the dashboard's answers, as data frames. Each call sees the latest commit of a live job."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path  # an estimator's folder lasts only while something refers to it
        self._latest = Latest(os.fspath(path))

    def __repr__(self) -> str:
        return f"Run({str(self._latest.store.folder)!r})"

    def _displayed(self) -> Snapshot:
        return self._latest.analysis().snapshot

    @property
    def tables(self) -> list[str]:
        """The names that `table` and `sql` know."""
        return self._latest.analysis().snapshot.tables

    def table(self, name: str) -> pd.DataFrame:
        """Return a whole table, such as `documents`, `topics` or `stories`."""
        return self.sql(self._latest.analysis().snapshot.select(name))

    def sql(self, query: str, parameters: Parameters = None) -> pd.DataFrame:
        """Run a DuckDB query over the tables."""
        return self._latest.analysis().snapshot.execute(query, parameters).df()

    def count(self, where: str | None = None, **arguments: Any) -> int:
        """Count the documents that match. It takes the arguments that choose `documents`."""
        return int(_method(QUESTIONS["count"])(self, where=where, **arguments)["documents"][0])

    if TYPE_CHECKING:

        def __getattr__(self, question: str) -> Callable[..., Any]: ...


def _method(question: Question) -> Callable[..., Any]:
    parameters, kind = question.parameters.values(), inspect.Parameter
    places = {True: kind.POSITIONAL_OR_KEYWORD, False: kind.KEYWORD_ONLY}
    own = [kind(each.name, places[each.is_positional], default=each.default) for each in parameters]
    signature = inspect.Signature([kind("self", kind.POSITIONAL_ONLY), *own])

    def ask(run: Run, /, *values: Any, **named: Any) -> Any:
        given = signature.bind(run, *values, **{SYNONYMS.get(name, name): value for name, value in named.items()})
        return (question.table if question.rows else question.answer)(
            analyse(run._latest, given.arguments), given.arguments
        )

    ask.__name__, ask.__qualname__ = question.name, f"Run.{question.name}"
    ask.__doc__ = "\n    ".join([f"{question.description}\n\nArgs:", *(f"{p.name}: {p.meaning}" for p in parameters)])
    ask.__dict__["__signature__"] = signature
    return ask


for _question in QUESTIONS.values():
    if not hasattr(Run, _question.name):
        setattr(Run, _question.name, _method(_question))


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open a run directory or an s3:// URL."""
    return Run(path)
