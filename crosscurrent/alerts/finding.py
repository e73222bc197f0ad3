"""The alerts that some documents raise. Each is a JSON object, as a webhook receives it."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import xxhash

from crosscurrent.alerts.examples import EXAMPLE, Example, burst_examples, find_matches
from crosscurrent.config.alerts import AlertRule
from crosscurrent.logs import counted, log
from crosscurrent.query import trends
from crosscurrent.query.analysis import Analysis, Focus
from crosscurrent.query.axis import UNITS
from crosscurrent.query.filters.conditions import Condition, compile_filter
from crosscurrent.query.saved_watches import Watch, list_watches
from crosscurrent.query.watches import WatchBurst, filter_bursts, watched
from crosscurrent.store.snapshot import Snapshot

Alert = dict[str, Any]


class News(NamedTuple):
    """The part of a run that has not been looked at for alerts."""

    name: str  # tells its watches' alerts from those of any other part
    documents: Condition
    stories: Condition  # on a document together with its story's `announced` and `open`


class AlertFinder:
    def __init__(self, snapshot: Snapshot, rule: AlertRule, news: News, until: datetime | None = None) -> None:
        self._snapshot, self._rule, self._news, self._until = snapshot, rule, news, until
        self._filter = compile_filter(snapshot, rule.where, strict=False)

    def stories(self, known: set[int]) -> list[Alert]:
        """The announced stories that have a matching document, but for those in `known`. The widest come first."""
        if "story" not in self._rule.on:
            return []
        condition = self._news.stories & self._filter
        candidates = self._snapshot.execute(
            f"""SELECT DISTINCT story FROM documents
            JOIN (SELECT story, announced, open FROM stored.story_rows WHERE announced IS NOT NULL) USING (story)
            WHERE {condition.sql}""",
            condition.parameters,
        )
        if not (ids := sorted({story for (story,) in candidates.fetchall()} - known)):
            return []
        rows = self._snapshot.records(
            f"""SELECT story, topic, headline, documents, sources, first_source, first_time, announced, example
            FROM stories LEFT JOIN (SELECT number AS headline_number, {EXAMPLE} AS example FROM stored.all_documents)
            USING (headline_number)
            WHERE story IN (SELECT unnest($ids)) AND sources >= $sources
            ORDER BY sources DESC, documents DESC, story""",
            {"ids": ids, "sources": self._rule.min_sources},
        )
        alerts = []
        for row in rows:
            entry = None if row["topic"] is None else self._snapshot.catalogue.entry(row["topic"])
            if not (entry and entry.hidden):
                alerts.append(self._story(row, entry.name if entry else None))
        return alerts

    def bursts(self) -> list[Alert]:
        """Return the bursts that new documents belong to: of the rule's watches, or else of topics and its filter."""
        if "burst" not in self._rule.on or not self._analysis.axis.is_calendar:
            return []
        if not self._rule.watches:
            own = self._filter_bursts(self._analysis, self._rule.where, self._filter) if self._rule.where else ()
            return [*self._topic_bursts(), *own]
        return [
            alert
            for watch in self._watches
            for alert in self._filter_bursts(
                watched(self._analysis, watch), watch.name, watch.condition(self._snapshot) & self._filter
            )
        ]

    def watches(self) -> list[Alert]:
        """One for each watch that has new documents."""
        if "watch" not in self._rule.on:
            return []
        narrowed = f"/{xxhash.xxh32_hexdigest(self._rule.where.encode())}" if self._rule.where else ""
        alerts = []
        for watch in self._watches:
            documents, newest, examples = find_matches(self._snapshot, self._new_documents_of(watch))
            if documents:
                key = f"{watch.name}/{self._news.name}{narrowed}"
                title = f"{watch.name}: {counted(documents, 'document')}"
                alerts.append(self._alert("watch", key, title, newest, examples, watch=watch.name, documents=documents))
        return alerts

    def _new_documents_of(self, watch: Watch) -> Condition:
        return watch.condition(self._snapshot) & self._news.documents & self._filter

    def _story(self, row: Mapping[str, Any], name: str | None) -> Alert:
        fields = {key: row[key] for key in ("story", "headline", "topic", "documents", "sources", "first_source")}
        fields |= {"name": name, "first_time": _iso(row["first_time"])}
        examples = [row["example"]] if row["example"] else []
        return self._alert("story", row["story"], row["headline"], row["announced"], examples, **fields)

    def _topic_bursts(self) -> Iterator[Alert]:
        condition = self._news.documents & self._filter
        query = (
            f"SELECT topic, min(time), max(time) FROM documents WHERE {condition.sql} GROUP BY ALL HAVING count(time)"
        )
        spans = {topic: span for topic, *span in self._snapshot.execute(query, condition.parameters).fetchall()}
        rises = [
            rise
            for rise in (trends.rises(self._analysis) if spans else [])
            if (span := spans.get(rise.topic)) and span[0] < rise.last.end and span[1] >= rise.start.start
        ]
        for rise, examples in zip(rises, burst_examples(self._snapshot, rises, self._filter), strict=True):
            alert = self._burst(rise, rise.topic, rise.name, examples)
            yield alert | {"time": _iso(rise.flagged.start), "topic": rise.topic, "new": rise.kind == "new"}

    def _filter_bursts(self, analysis: Analysis, name: str, condition: Condition) -> Iterator[Alert]:
        for burst in filter_bursts(analysis):
            within = Condition(analysis.axis.within(burst.start.start, burst.last.end))
            if (matches := find_matches(self._snapshot, condition & self._news.documents & within)).documents:
                yield self._burst(burst, name, name, matches.examples) | {"watch": name}

    def _burst(self, burst: trends.Rise | WatchBurst, subject: int | str, name: str, examples: list[Example]) -> Alert:
        span = {"since": _iso(burst.start.start), "until": _iso(burst.last.end)}
        key = "/".join(str(part) for part in (subject, burst.source, span["since"]) if part is not None)
        title = f"{name}, in {burst.source}" if burst.source else name
        figures = {"documents": burst.documents, "expected": round(burst.expected, 1), "source": burst.source}
        return self._alert("burst", key, title, burst.start.start, examples, name=name, **figures, **span)

    def _alert(self, kind: str, key: int | str, title: str, time: Any, examples: list[Example], **fields: Any) -> Alert:
        common = {"key": f"{kind}/{key}", "kind": kind, "rule": self._rule.name, "title": title, "time": _iso(time)}
        return common | fields | {"examples": examples}

    @cached_property
    def _analysis(self) -> Analysis:
        focus = Focus(self._rule.where, strict=False)
        analysis = Analysis(self._snapshot, unit=self._rule.unit, until=self._until, focus=focus)
        # A long run's charts count in weeks or months, which is too late for an alert.
        if not self._rule.unit and analysis.axis.is_calendar and UNITS[analysis.axis.unit].seconds > 86_400:
            return Analysis(self._snapshot, unit="day", until=self._until, focus=focus, scans=analysis.scans)
        return analysis

    @cached_property
    def _watches(self) -> list[Watch]:
        watches = {watch.name.casefold(): watch for watch in list_watches(self._snapshot)}
        for name in self._rule.watches:
            if name.casefold() not in watches:
                log.warning("An alert names the watch %r, which this run does not have.", name)
        wanted = {name.casefold() for name in self._rule.watches}
        return [watch for key, watch in watches.items() if key in wanted or not wanted]


def _iso(time: Any) -> str | None:
    return time and time.astimezone(UTC).isoformat(timespec="seconds")
