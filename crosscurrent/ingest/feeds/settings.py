"""The keys of a source that lists feeds."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_serializer, field_validator

from crosscurrent.ingest.secrets import REFERENCE, public_url
from crosscurrent.settings import Settings


def public_name(feed: str) -> str:
    """What a feed is called in logs, positions and stored settings."""
    return feed if REFERENCE.fullmatch(feed) else public_url(feed)


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


class FeedSettings(Settings):
    """As JSON or as a repr, it holds no secret."""

    feeds: tuple[str, ...] = Field((), repr=False, description="URLs; ${NAME} is an environment variable")
    poll_seconds: float = Field(300, gt=0, description="Time between two polls of a feed")
    fetch_deadline_seconds: float = Field(30, gt=0, description="For a whole fetch, redirects included")
    max_feed_bytes: int = Field(10_000_000, ge=1, description="A larger feed, once decompressed, is refused")

    @field_validator("feeds", mode="before")
    @classmethod
    def _listed(cls, feeds: Any) -> Any:
        return [feeds] if isinstance(feeds, str) else feeds

    @field_validator("feeds")
    @classmethod
    def _only_web_urls(cls, feeds: tuple[str, ...]) -> tuple[str, ...]:
        feeds = tuple(feed.strip() for feed in feeds)
        for number, feed in enumerate(feeds, 1):
            if not is_web_url(feed) and not REFERENCE.fullmatch(feed):
                raise ValueError(f"feed {number} is not a URL that starts with http:// or https://")
        return tuple(dict.fromkeys(feeds))

    @field_serializer("feeds", when_used="json")
    def _hide_secrets(self, feeds: tuple[str, ...]) -> list[str]:
        return [public_name(feed) for feed in feeds]
