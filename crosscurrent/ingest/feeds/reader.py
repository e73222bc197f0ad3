"""One shard of a source that lists feeds."""

import logging
import re
from collections import deque
from collections.abc import Iterator

from crosscurrent.errors import UserError
from crosscurrent.filesystem import Folder
from crosscurrent.ingest.documents import Health, Positions, Record, Reject
from crosscurrent.ingest.feeds.identity import digest
from crosscurrent.ingest.feeds.polling import Feed, Poller
from crosscurrent.ingest.feeds.settings import FeedSettings, is_web_url, public_name
from crosscurrent.ingest.feeds.spool import Item, Spool
from crosscurrent.ingest.records import RecordParser
from crosscurrent.ingest.secrets import resolve
from crosscurrent.ingest.settings import Fields, RecordSettings
from crosscurrent.ingest.spool import take_batch

log = logging.getLogger(__name__)

_CREDENTIALS = re.compile(r"(?<=://)[^/?#]*@")
_KEY = re.compile(r"[0-9a-f]{16}")


class FeedReader:
    """Reads only what is in the spool, which a background thread fills. With `once`, each feed is polled once.

    A position is the number of a feed's items that have been read, under a hash of the feed's URL. Each source needs
    a `spool_url` of its own.
    """

    def __init__(
        self,
        source: str,
        settings: FeedSettings,
        records: RecordSettings,
        positions: Positions,
        spool_url: str,
        shard: int = 0,
        shards: int = 1,
        once: bool = False,
    ) -> None:
        self._source = source
        self._parser = RecordParser(source, records.model_copy(update={"fields": Fields()}), use_source_column=True)
        self._spool_error: str | None = None
        folder = Folder(spool_url)
        listed = {digest(_CREDENTIALS.sub("", feed)): (public_name(feed), _url(feed)) for feed in settings.feeds}
        removed = {key: (f"removed feed {key}", None) for key in folder.names("") if _KEY.fullmatch(key)}
        self._feeds = deque(
            Feed(name, url, Spool(folder, key, positions.get(key, 0)))
            for key, (name, url) in (removed | listed).items()
            if int(key, 16) % shards == shard
        )
        self._poller = Poller(list(self._feeds), settings, records, once)

    def read(self, limit: int) -> list[Record]:
        self._spool_error = None
        return take_batch(self._unread(), limit)

    def positions(self) -> Positions:
        return {feed.spool.key: feed.spool.position for feed in self._feeds}

    def health(self) -> Health:
        # Asked first: a feed counts as tried only once its items are in the spool.
        all_tried = all(feed.was_tried for feed in self._feeds)
        lag = sum(feed.spool.end - feed.spool.position for feed in self._feeds)
        failures = sorted(f"{feed.name}: {error}" for feed in self._feeds if (error := feed.error))
        error = f"{len(failures)} of {len(self._feeds)} feeds failing; {failures[0]}" if failures else None
        return Health(all_tried and not lag, lag, self._spool_error or error)

    def acknowledge(self, positions: Positions) -> None:
        try:
            for feed in self._feeds:
                feed.spool.trim(positions.get(feed.spool.key, 0), keep_memory=feed.url is not None)
        except Exception as error:  # object stores raise errors of their own
            log.warning("Cannot trim the spool of %s: %s", self._source, error)

    def close(self) -> None:
        self._poller.close()

    def _unread(self) -> Iterator[Record]:
        """Yield the spooled records. A feed's position passes each in turn, so the caller may stop anywhere."""
        for _ in range(len(self._feeds)):
            feed = self._feeds[0]
            self._feeds.rotate(-1)
            try:
                while feed.spool.position < feed.spool.end:
                    yield from self._read_segment(feed)
            except OSError as error:
                self._spool_error = f"cannot read the spool: {error}"
                return

    def _read_segment(self, feed: Feed) -> Iterator[Record]:
        first = feed.spool.position
        items, end = feed.spool.unread()
        if not items:
            feed.spool.position = end
            detail = f"items {first} to {end - 1} of this feed cannot be read from the spool"
            yield Reject(self._source, f"{feed.name} item {first}", "damaged spool", detail)
        poll = int(digest(feed.spool.key, str(end)), 16)  # like a file, it lists each story once
        for number, item in enumerate(items, first):
            feed.spool.position = number + 1
            yield self._record(item, feed, f"{feed.name} item {number}", poll)

    def _record(self, item: Item, feed: Feed, position: str, poll: int) -> Record:
        attributes = {"feed": feed.url and feed.name, "author": item.author, "category": item.category}
        content = {"title": item.title, "text": item.text, "url": item.url, "attributes": attributes}
        content["source"] = item.publisher
        record = self._parser.parse(content, position, item.id)
        if isinstance(record, Reject):
            return record
        return record._replace(time=item.time, time_origin=item.time_origin, file=poll)


def _url(feed: str) -> str:
    url = resolve(feed)
    if not is_web_url(url):
        raise UserError(f"The feed {public_name(feed)} is not a URL that starts with http:// or https://.")
    return url
