"""The edits that the pages' forms and the API can ask for."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crosscurrent import curation, naming
from crosscurrent.curation import Change
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis

Id = Annotated[int, Field(ge=0, lt=2**53)]


class EditRequest(BaseModel):
    """The arguments of an edit.

    A topic or a theme is given by its id or its name. Documents are given by a filter, or by sources and ids.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: str
    topic: Id | str | None = None
    theme: Id | str | None = None
    story: Id | None = None
    into: Id | str | None = None
    name: str | None = None
    new: str | None = None
    documents: str | list[tuple[str, str]] | None = None
    count: Id | None = None  # of a split's parts, or of themes
    edit: Id | None = None
    tone: str | None = None
    dry_run: bool = False

    def require(self, *names: str) -> list[Any]:
        if missing := [name for name in names if getattr(self, name) is None]:
            raise UserError(f"to {self.action.replace('_', ' ')}, give `{missing[0]}`")
        return [getattr(self, name) for name in names]


def read_request(fields: Mapping[str, Any]) -> EditRequest:
    try:
        return EditRequest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"`{first['loc'][0] if first['loc'] else 'the edit'}`: {first['msg'].lower()}") from None


def make_edit(analysis: Analysis, request: EditRequest) -> Change:
    if request.action not in _ACTIONS:
        raise UserError(f"the action is one of {', '.join(_ACTIONS)}, not {request.action[:40]!r}")
    change = _ACTIONS[request.action](analysis.whole_run, request)(dry_run=request.dry_run)
    if request.action in ("move", "split", "cut_themes") and not request.dry_run:
        naming.name_unnamed(analysis.snapshot.store)
    return change


def _plain(edit: Callable[..., Change], *names: str) -> Callable[[Analysis, EditRequest], Callable[..., Change]]:
    return lambda analysis, request: partial(edit, analysis, *request.require(*names))


def _of_one(edit: Callable[..., Change], *names: str) -> Callable[[Analysis, EditRequest], Callable[..., Change]]:
    """Adapt an edit that takes a list first to a request that names one item."""
    return lambda analysis, request: partial(edit, analysis, request.require(names[0]), *request.require(*names[1:]))


def _merge_stories(analysis: Analysis, stories: list[int], into: int | str, dry_run: bool) -> Change:
    # The list of suggestions fills in "4: its headline".
    number = str(into).partition(":")[0].strip().lstrip("#")
    if not number.isdecimal() or len(number) > 18:
        raise UserError("choose the story to merge into from the list, or type its number")
    return curation.merge_stories(analysis, stories, int(number), dry_run=dry_run)


_ACTIONS: dict[str, Callable[[Analysis, EditRequest], Callable[..., Change]]] = {
    "rename": _plain(curation.rename, "topic", "name"),
    "merge": _of_one(curation.merge, "topic", "into"),
    "hide": _of_one(curation.hide, "topic"),
    "show": _of_one(partial(curation.hide, hidden=False), "topic"),
    "split": lambda analysis, asked: partial(curation.split, analysis, asked.require("topic")[0], asked.count or 2),
    "move": lambda analysis, asked: partial(
        curation.move, analysis, asked.require("documents")[0], asked.into, asked.new
    ),
    "exclude": _plain(curation.exclude, "documents", "topic"),
    "set_tone": lambda analysis, asked: partial(
        curation.set_tone, analysis, asked.require("documents")[0], asked.require("tone")[0], asked.topic
    ),
    "rename_theme": _plain(curation.rename_theme, "theme", "name"),
    "move_to_theme": _of_one(curation.move_to_theme, "topic", "theme"),
    "cut_themes": _plain(curation.cut_themes, "count"),
    "merge_stories": _of_one(_merge_stories, "story", "into"),
    "split_story": _plain(curation.split_story, "documents"),
    "undo": lambda analysis, asked: partial(curation.undo, analysis, asked.edit),
}
