"""The thread that polls feeds and spools what is new, so that reading never waits for a server."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import aiohttp

from crosscurrent.ingest.feeds.fetching import Download, FeedGoneError, fetch, open_session
from crosscurrent.ingest.feeds.identity import entry_id, find_new
from crosscurrent.ingest.feeds.parsing import FeedError, NotAFeedError, ParsedFeed, parse_feed
from crosscurrent.ingest.feeds.redirects import RedirectGuard
from crosscurrent.ingest.feeds.settings import FeedSettings
from crosscurrent.ingest.feeds.sites import find_feed
from crosscurrent.ingest.feeds.spool import Item, Memory, Spool
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.times import TimeParser

log = logging.getLogger(__name__)

_FETCHES, _FETCHES_PER_HOST = 128, 32
_MOST_SEGMENTS = 1_000  # a feed is not polled while this many of its polls wait to be committed
_LONGEST_BACKOFF_SECONDS = 3_600
_CLOSE_SECONDS = 5


@dataclass
class Feed:
    name: str
    url: str | None = field(repr=False)  # None if the job no longer lists it, and only its spool is left to read
    spool: Spool
    was_tried: bool = False
    error: str | None = None
    found_validators: dict[str, dict[str, str]] = field(
        default_factory=dict, repr=False
    )  # by the feed that its page names


class Poller:
    def __init__(self, feeds: Sequence[Feed], settings: FeedSettings, records: RecordSettings, once: bool) -> None:
        self._feeds, self._settings, self._once = feeds, settings, once
        self._times, self._by_publisher = TimeParser(records), settings.splits_by_publisher
        self._slots = asyncio.Semaphore(_FETCHES)
        self._host_slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_FETCHES_PER_HOST))
        self._stopping = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="poll-feeds", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._follow_all())

    async def _follow_all(self) -> None:
        async with open_session() as session, asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._follow(session, feed)) for feed in self._feeds]
            await self._stopping.wait()
            for task in tasks:
                task.cancel()

    async def _follow(self, session: aiohttp.ClientSession, feed: Feed) -> None:
        interval = backoff = self._settings.poll_seconds
        while True:
            try:
                await self._poll(session, feed)
            except FeedGoneError as error:
                _note_failure(feed, error)
                feed.was_tried = True
                return
            except Exception as error:  # whatever a stranger's feed sets off, the other feeds go on
                backoff = min(2 * backoff, max(interval, _LONGEST_BACKOFF_SECONDS))
                pause = max(backoff, error.retry_seconds) if isinstance(error, FeedError) else backoff
                _note_failure(feed, error)
            else:
                pause, backoff = max(interval, feed.spool.memory.ttl_seconds), interval
                feed.error = None
            feed.was_tried = True
            if self._once:
                return
            await asyncio.sleep(pause)

    async def _poll(self, session: aiohttp.ClientSession, feed: Feed) -> None:
        # A write that seemed to fail may have taken effect.
        if not feed.was_tried or feed.error:
            await asyncio.to_thread(feed.spool.load)
        if feed.url is None:
            return
        if feed.spool.segments >= _MOST_SEGMENTS:
            raise FeedError("its spool is full, as the job is not committing what was fetched")
        async with self._host_slots[urlsplit(feed.url).netloc], self._slots:
            await self._fetch(session, feed, feed.url)

    async def _fetch(self, session: aiohttp.ClientSession, feed: Feed, url: str) -> None:
        """Spool what is new at `url`, or in the feed that the page there points to."""
        guard = RedirectGuard()  # one for both requests, since a page's pointer is as good as a redirect
        if not (download := await fetch(session, url, feed.spool.memory.validators, self._settings, guard)):
            return
        try:
            await asyncio.to_thread(self._spool, feed.spool, download)
        except NotAFeedError:
            if not (found := await asyncio.to_thread(find_feed, download.body, download.url)):
                raise
            if download := await fetch(session, found, feed.found_validators.get(found, {}), self._settings, guard):
                # The spool's validators are sent to the page, so it gets none of the feed's.
                await asyncio.to_thread(self._spool, feed.spool, download._replace(validators={}))
                feed.found_validators = {found: download.validators}

    def _spool(self, spool: Spool, download: Download) -> None:
        parsed = parse_feed(download.body, download.charset, download.url)
        try:
            self._append_new(spool, parsed, download.validators)
        except FileExistsError:  # the reader that this one replaced was still at work
            spool.load()
            self._append_new(spool, parsed, download.validators)

    def _append_new(self, spool: Spool, parsed: ParsedFeed, validators: dict[str, str]) -> None:
        # Feeds list their newest entry first.
        new, marks = find_new(parsed.entries[::-1], spool.memory.marks)
        fetched = time.time(), "fetch"
        items = []
        for entry in new:
            dated = self._times.parse(entry.date) or fetched
            details = entry.author, entry.category, entry.publisher or (parsed.publisher if self._by_publisher else "")
            items.append(Item(entry_id(entry), entry.title, entry.text, entry.link, *dated, *details))
        spool.append(items, Memory(marks, validators, parsed.ttl_seconds))


def _note_failure(feed: Feed, error: Exception) -> None:
    """Note why a feed failed. An unexpected error is named by its type, as its text may quote the URL."""
    cause = str(error) if isinstance(error, FeedError | OSError) else f"it cannot be read ({type(error).__name__})"
    if cause != feed.error:
        log.warning("The feed %s is failing: %s", feed.name, cause)
    feed.error = cause
