"""The job file's `[[alerts]]`."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_serializer, field_validator, model_validator

from crosscurrent.ingest.feeds.settings import is_web_url
from crosscurrent.ingest.secrets import HIDDEN, REFERENCE, storable_url
from crosscurrent.query.filters.settings import FilterText
from crosscurrent.settings import Settings

AlertKind = Literal["story", "turn", "pace", "burst", "watch"]

_SCHEME = re.compile(r"[A-Za-z][A-Za-z\d+.-]*://")


class AlertRule(Settings):
    """What to be told of, and where. As JSON or as a repr, it holds no secret."""

    name: str | None = Field(None, pattern=r"^[^\x00-\x1f]{1,80}$", description="Heads its messages")
    on: tuple[AlertKind, ...] = Field(get_args(AlertKind), min_length=1)
    where: FilterText | None = Field(None, description="Only documents that match this filter raise alerts")
    watches: tuple[str, ...] = Field((), description="The watches that it is about; by default all")
    min_sources: int = Field(1, ge=1, description="A story waits until this many sources have it")
    pace_sources: int = Field(5, ge=2, description="So many sources within an hour raise an alert on pace")
    unit: Literal["minute", "hour", "day", "week", "month"] | None = Field(None, description="Bursts' period")
    backfill: bool = Field(False, description="Also for documents that were already old when read")
    max_age_hours: float = Field(24, gt=0, le=1e6, description="What `backfill` means by old")

    webhook: str | None = Field(None, repr=False, description="Is sent a POST of JSON")
    apprise: tuple[str, ...] = Field((), repr=False, description="Apprise's URLs, for e-mail, Slack and the rest")
    group_seconds: float | None = Field(None, ge=0, description="Least time between two messages")

    @field_validator("on", "watches", "apprise", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("webhook")
    @classmethod
    def _web_url(cls, url: str | None) -> str | None:
        if url is not None and not is_web_url(url.strip()) and not REFERENCE.match(url.strip()):
            raise ValueError("is not a URL that starts with http:// or https://. Other services go in `apprise`")
        return url and url.strip()

    @field_validator("apprise")
    @classmethod
    def _service_urls(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        urls = tuple(url.strip() for url in urls)
        if not all(_SCHEME.match(url) or REFERENCE.match(url) for url in urls):
            raise ValueError("write each as one of Apprise's URLs, such as mailtos://USER:${PASSWORD}@example.org")
        return urls

    @model_validator(mode="after")
    def _has_receiver(self) -> Self:
        if not self.webhook and not self.apprise:
            raise ValueError("give `webhook`, `apprise` or both")
        return self

    @field_serializer("webhook", when_used="json-unless-none")
    def _hide_webhook(self, url: str) -> str:
        return storable_url(url)

    @field_serializer("apprise", when_used="json")
    def _hide_services(self, urls: tuple[str, ...]) -> list[str]:
        # Any part of these may be a token, the host included.
        return [storable_url(url) if REFERENCE.search(url) else f"{url.partition(':')[0]}://{HIDDEN}" for url in urls]


def _distinct(rules: tuple[AlertRule, ...]) -> tuple[AlertRule, ...]:
    names = [rule.name for rule in rules if rule.name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two alerts are called {repeated[0]!r}")
    return rules


AlertRules = Annotated[tuple[AlertRule, ...], AfterValidator(_distinct)]
