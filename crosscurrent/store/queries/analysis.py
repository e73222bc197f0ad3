"""One commit, seen in one zone and unit, with the counts that most questions start from."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.store.catalogue import Entry
from crosscurrent.store.commits import Store
from crosscurrent.store.queries.axis import Axis, Bound, choose_axis, read_zone
from crosscurrent.store.run import Snapshot

if TYPE_CHECKING:
    from crosscurrent.evaluation.bursts import Burst, Counts

_KEPT_ANALYSES = 4


class NotFoundError(UserError):
    """No topic, theme or source has that id."""


class Analysis:
    """Each scan of the documents is made once, when first needed. Merges are applied to its result, which is small."""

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
    def totals(self) -> dict[int, dict[str, int]]:
        """Documents by topic and source, for all time. Those with no topic are under NO_TOPIC."""
        totals: dict[int, dict[str, int]] = defaultdict(dict)
        query = f"""
            SELECT coalesce(map.topic, {NO_TOPIC}), source, sum(documents)::BIGINT
            FROM (SELECT topic AS stored_topic, source, count(*) AS documents FROM stored.all_documents GROUP BY ALL)
            LEFT JOIN stored.topic_map AS map USING (stored_topic) GROUP BY ALL ORDER BY source"""
        for topic, source, documents in self.snapshot.execute(query).fetchall():
            totals[topic][source] = documents
        return dict(totals)

    @cached_property
    def volume(self) -> Counter[str]:
        """Stored documents by source."""
        volume = Counter(dict.fromkeys(self.sources, 0))
        for by_source in self.totals.values():
            volume.update(by_source)
        return volume

    @cached_property
    def counts(self) -> "Counts":
        """Documents by topic, source and period."""
        from crosscurrent.evaluation.bursts import Counts  # loads SciPy, which listing topics does not need

        periods, sources = self.axis.periods, len(self.sources)
        cells = self.snapshot.execute(
            f"""SELECT coalesce(map.topic, {NO_TOPIC}) * {sources} + place - 1 AS pair, period, documents
            FROM (SELECT topic AS stored_topic, source, {self.axis.period_index} AS period, count(*) AS documents
                  FROM stored.all_documents WHERE {self.axis.within(periods[0].start, periods[-1].end)} GROUP BY ALL)
            JOIN (SELECT unnest($1::VARCHAR[]) AS source, generate_subscripts($1::VARCHAR[], 1) AS place) USING (source)
            LEFT JOIN stored.topic_map AS map USING (stored_topic)""",
            [self.sources],
        ).fetchnumpy()
        rows, pairs = pd.factorize(np.asarray(cells["pair"]), sort=True)
        documents = np.zeros((len(pairs), len(periods)), np.int64)
        np.add.at(documents.reshape(-1), rows * len(periods) + cells["period"], cells["documents"])
        topic_of, source_of = np.divmod(pairs, max(sources, 1))
        volume = np.array([documents[source_of == source].sum(0) for source in range(sources)], np.int64)
        own = slice(np.searchsorted(topic_of, 0), None)
        return Counts(topic_of[own], source_of[own], documents[own], volume.reshape(sources, len(periods)))

    @cached_property
    def bursts(self) -> list["Burst"]:
        from crosscurrent.evaluation.bursts import find_bursts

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
