"""One commit, seen in one zone and unit, with the counts that most questions start from."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache, partial

import numpy as np

from crosscurrent.errors import UserError
from crosscurrent.evaluation.bursts import Burst, Counts, find_bursts
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.store.catalogue import Entry
from crosscurrent.store.commits import Store
from crosscurrent.store.queries.axis import Axis, Bound, choose_axis, read_zone
from crosscurrent.store.queries.census import Census, take_census
from crosscurrent.store.snapshot import Snapshot

_KEPT_ANALYSES = 4


class NotFoundError(UserError):
    """No topic, theme or source has that id."""


class Analysis:
    """Each count is made once, when first needed."""

    def __init__(
        self, snapshot: Snapshot, zone: str | None = None, unit: str | None = None, until: Bound = None
    ) -> None:
        self.snapshot, self.catalogue = snapshot, snapshot.catalogue
        self.zone = read_zone(zone or snapshot.manifest.settings.get("timezone", "UTC"))
        self.sources = sorted(source for source, count in snapshot.manifest.progress.documents.items() if count)
        self._unit, self._until = unit and unit.lower(), until

    def entry(self, topic: int) -> Entry:
        """Follows merges."""
        if entry := self.catalogue.entry(topic):
            return entry
        raise NotFoundError(f"there is no topic {topic}")

    def members(self, topic: int | None = None, theme: int | None = None) -> list[int]:
        """The one topic, or the theme's topics, or all."""
        if topic is not None:
            return [self.entry(topic).topic]
        if theme is None:
            return list(self.catalogue.entries)
        survivor = self.catalogue.themes.resolve(theme)
        if topics := [entry.topic for entry in self.catalogue.entries.values() if entry.theme == survivor]:
            return topics
        raise NotFoundError(f"there is no theme {theme}")

    def require_source(self, source: str) -> None:
        if source not in self.sources:
            raise NotFoundError(f"there is no source {source!r}. The sources are: {', '.join(self.sources)}")

    def stored_as(self, topics: Iterable[int]) -> str:
        """An SQL condition on stored documents, which may carry the id of a topic since merged into these."""
        wanted, redirects = set(topics), self.catalogue.topics
        ids = wanted | {merged for merged in list(redirects.target) if redirects.resolve(merged) in wanted}
        return f"topic IN ({', '.join(map(str, sorted(ids))) or 'NULL'})"

    @cached_property
    def axis(self) -> Axis:
        return choose_axis(self.snapshot, self.zone, self._unit, self._until)

    @cached_property
    def census(self) -> Census:
        return take_census(self.snapshot, self.axis, self.sources)

    @cached_property
    def totals(self) -> dict[int, dict[str, int]]:
        """Documents by topic and source, for all time. Those with no topic are under NO_TOPIC."""
        census = self.census
        totals: dict[int, dict[str, int]] = defaultdict(dict)
        rows = zip(census.topics.tolist(), census.sources.tolist(), census.documents.sum(1).tolist(), strict=True)
        for topic, source, documents in rows:
            totals[topic][self.sources[source]] = documents
        return dict(totals)

    @cached_property
    def volume(self) -> Counter[str]:
        """Stored documents by source."""
        counts = np.bincount(self.census.sources, self.census.documents.sum(1), len(self.sources))
        return Counter(dict(zip(self.sources, map(int, counts), strict=True)))

    @cached_property
    def counts(self) -> Counts:
        """Documents by topic, source and period."""
        topics, sources, documents = self.census.topics, self.census.sources, self.census.documents[:, 1:-1]
        volume = np.zeros((len(self.sources), documents.shape[1]), np.int64)
        for source, own in enumerate(volume):
            own += documents[sources == source].sum(0)
        assigned = slice(np.searchsorted(topics, NO_TOPIC, "right"), None)
        return Counts(topics[assigned], sources[assigned], documents[assigned], volume)

    @cached_property
    def bursts(self) -> list[Burst]:
        return find_bursts(self.counts)


class Latest:
    """Follows a run's commits, and keeps the counts of the last few ways of seeing the newest. Threads may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.store = Store(path)
        self._lock = threading.Lock()
        self._open()

    def analysis(self, zone: str | None = None, unit: str | None = None, until: Bound = None) -> Analysis:
        with self._lock:
            # Its number alone would miss a run that was deleted and made again.
            if self.store.require_run() != self._snapshot.manifest:
                self._open()
            return self._analyses(zone, unit, until)

    def _open(self) -> None:
        self._snapshot = Snapshot(self.store)
        self._analyses = lru_cache(_KEPT_ANALYSES)(partial(Analysis, self._snapshot))
