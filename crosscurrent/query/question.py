"""A question: something that a user can ask of a run, declared once for every front end."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import IO, Any, get_args

import pandas as pd

from crosscurrent.query.analysis import Analysis, Bound, Focus, Latest
from crosscurrent.query.keeping import Function
from crosscurrent.query.parameters import Parameter, parameters_of, read_arguments
from crosscurrent.query.saved_watches import list_watches
from crosscurrent.query.sheets import write_frame

Rows = Callable[[Analysis, Any], pd.DataFrame]

QUESTIONS: dict[str, "Question"] = {}
_IDS = ("topic", "theme", "story")


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The parameters that every question takes."""

    where: str | None = None
    search: str | None = None
    since: Bound = None
    until: Bound = None
    timezone: str | None = None
    unit: str | None = None
    end: Bound = None


def analyse(run: Latest, given: Mapping[str, Any]) -> Analysis:
    """Return the latest commit, seen through the filter, the period and the zone among a user's arguments."""
    scope = Scope(**read_arguments(Scope, given))
    where = scope.where and scope.where.strip()
    # A watch's own filter may name a source that has yet to appear.
    strict = not where or all(watch.where != where for watch in list_watches(run.analysis().snapshot))
    if scope.search:
        where = Focus(where).narrowed(scope.search.strip())
    focus = Focus(where, scope.since, scope.until, strict=strict)
    return run.analysis(scope.timezone and scope.timezone.strip(), scope.unit, scope.end, focus)


@dataclass(frozen=True)
class Question:
    name: str
    function: Callable[..., Any]
    rows: Rows | None  # None if the answer is no table
    writer: Callable[..., None] | None

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\nArgs:")[0].strip()

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The question's own parameters, then those that every question takes."""
        return parameters_of(self.function) | parameters_of(Scope)

    def answer(self, analysis: Analysis, given: Mapping[str, Any]) -> Any:
        """Return the answer in full, as the API gives it."""
        return self.function(analysis, **read_arguments(self.function, given))

    def table(self, analysis: Analysis, given: Mapping[str, Any]) -> pd.DataFrame:
        """Return the answer as rows."""
        assert self.rows
        return self.rows(analysis, self.answer(analysis, given))

    def write(self, analysis: Analysis, given: Mapping[str, Any], format_name: str, output: IO[bytes]) -> None:
        """Write the rows to a file: all of them, unless a `limit` is given."""
        arguments = read_arguments(self.function, given)
        if "limit" in self.parameters:
            arguments.setdefault("limit", None)
        if self.writer:
            self.writer(analysis, format_name, output, **arguments)
        else:
            assert self.rows
            write_frame(self.rows(analysis, self.function(analysis, **arguments)), format_name, output)


def question(
    name: str, rows: Rows | None = None, writer: Callable[..., None] | None = None
) -> Callable[[Function], Function]:
    """Declare a function as a question. It becomes a method of `Run`, a route, a download, a command and a page.

    The function takes an `Analysis`, which has the filter, the period and the zone applied, and then the question's own
    parameters. Its signature and docstring are what users see. It returns plain data and dataclasses. The pages, the
    report and the brief call the function itself.

    Args:
        name: What users call it.
        rows: Turns the answer into a table. A `list[SomeDataclass]` needs none: it has a column for each field.
        writer: Writes the rows itself, where they may not fit in memory.
    """

    def declare(function: Function) -> Function:
        returned = function.__annotations__["return"]
        kind = get_args(returned)[0] if getattr(returned, "__origin__", None) is list else None
        as_rows = rows or ((lambda _, answer: records(kind, answer)) if hasattr(kind, "__dataclass_fields__") else None)
        QUESTIONS[name] = Question(name, function, as_rows, writer)
        return function

    return declare


def frame(rows: Iterable[Mapping[str, Any]], columns: str | Sequence[str]) -> pd.DataFrame:
    """Return some keys of each row as a table. Ids stay whole numbers, even where one is missing."""
    table = pd.DataFrame(list(rows), columns=columns.split() if isinstance(columns, str) else columns)
    return table.astype({name: "Int64" for name in _IDS if name in table and table[name].isna().any()})


def records(kind: Any, items: Iterable[Any]) -> pd.DataFrame:
    """Return instances of a dataclass as a table."""
    return frame(map(vars, items), [field.name for field in fields(kind)])
