"""The keys of a source that lists feeds."""

from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_serializer, field_validator

from crosscurrent.ingest.secrets import REFERENCE, public_url
from crosscurrent.settings import Settings, located


def public_name(feed: str) -> str:
    """Return what a feed is called in logs, positions and stored settings."""
    return feed if REFERENCE.fullmatch(feed) else public_url(feed)


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


class FeedSettings(Settings):
    """The settings of a set of feeds. Their JSON and their repr hold no secret."""

    feeds: tuple[str, ...] = Field((), repr=False, description="Feeds, home pages or OPML files")
    by_publisher: bool | None = Field(None, description="Each publisher is a source; unset, if there are several")
    poll_seconds: float = Field(300, gt=0, description="Time between two polls of a feed")
    fetch_deadline_seconds: float = Field(30, gt=0, description="For a whole fetch, redirects included")
    max_feed_bytes: int = Field(10_000_000, ge=1, description="A larger feed, once decompressed, is refused")

    @field_validator("feeds", mode="before")
    @classmethod
    def _listed(cls, feeds: Any) -> Any:
        return [feeds] if isinstance(feeds, str) else feeds

    @field_validator("feeds")
    @classmethod
    def _as_web_urls(cls, feeds: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        urls = []
        for number, feed in enumerate(map(str.strip, feeds), 1):
            if is_web_url(feed) or REFERENCE.fullmatch(feed):
                urls.append(feed)
            elif feed.lower().endswith((".opml", ".xml")) and "://" not in feed:
                from crosscurrent.ingest.feeds.opml import read_opml

                urls += filter(is_web_url, read_opml(located(feed, info)))
            else:
                raise ValueError(f"feed {number} is not a URL that starts with http:// or https://, nor an OPML file")
        return tuple(dict.fromkeys(urls))

    @property
    def splits_by_publisher(self) -> bool:
        from crosscurrent.ingest.feeds.sites import are_of_one_site

        return bool(self.feeds) and not are_of_one_site(self.feeds) if self.by_publisher is None else self.by_publisher

    def continuing(self, stored: Mapping[str, Any] | None) -> Self:
        """Return these settings as they go on from the stored ones, so that a run keeps the sources that it has."""
        if self.by_publisher is not None or not self.feeds:
            return self
        earlier = stored.get("by_publisher", False) if stored else None
        return self.model_copy(
            update={"by_publisher": self.splits_by_publisher or None if earlier is None else earlier}
        )

    @field_serializer("feeds", when_used="json")
    def _hide_secrets(self, feeds: tuple[str, ...]) -> list[str]:
        return [public_name(feed) for feed in feeds]
