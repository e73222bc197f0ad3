"""The job file's `[[watches]]`, and the type of any setting that is a filter."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from crosscurrent.settings import Settings

MAX_WATCHES = 100
MAX_WATCH_NAME_CHARACTERS = 80


def _checked_filter(where: str) -> str:
    from crosscurrent.query.filters.syntax import parse_filter

    if parse_filter(where) is None:
        raise ValueError("the filter is blank")
    return where.strip()


FilterText = Annotated[str, AfterValidator(_checked_filter)]


class WatchSettings(Settings):
    """A saved filter with a name."""

    name: str = Field(description="What the dashboard, the brief and alerts call it")
    where: FilterText = Field(description="The filter that picks its documents")

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
        if not 0 < len(name) <= MAX_WATCH_NAME_CHARACTERS:
            raise ValueError(f"a watch needs a name of 1 to {MAX_WATCH_NAME_CHARACTERS} characters")
        return name


def _distinct(watches: tuple[WatchSettings, ...]) -> tuple[WatchSettings, ...]:
    names = [watch.name.casefold() for watch in watches]
    for watch in watches:
        if names.count(watch.name.casefold()) > 1:
            raise ValueError(f"two watches are called {watch.name!r}")
    return watches


Watches = Annotated[tuple[WatchSettings, ...], Field(max_length=MAX_WATCHES), AfterValidator(_distinct)]
