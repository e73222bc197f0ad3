"""The alerts that some documents raise. Each is a JSON object, as a webhook receives it."""

import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import xxhash

from crosscurrent.config.alerts import AlertRule
from crosscurrent.logs import counted, log
from crosscurrent.query import developments, trends
from crosscurrent.query.analysis import Analysis, Focus
from crosscurrent.query.axis import UNITS
from crosscurrent.query.developments import Row
from crosscurrent.query.examples import Example, burst_examples, find_matches, topic_spans
from crosscurrent.query.filters.conditions import Condition, compile_filter
from crosscurrent.query.saved_watches import Watch, list_watches
from crosscurrent.query.watches import WatchBurst, filter_bursts, watched
from crosscurrent.store.snapshot import Snapshot

Alert = dict[str, Any]

_STORY_FIELDS = ("story", "headline", "topic", "name", "documents", "sources", "first_source", "first_standing")
_QUIET_SECONDS = 12 * 3600  # after an alert on a story's pace, in which it raises no other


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
        """Return the announced stories that have a matching document, but for those in `known`, the widest first."""
        if "story" not in self._rule.on:
            return []
        found = developments.announced_stories(self._snapshot, self._news.stories & self._filter) - known
        return [
            self._about(row, "story", story, row["headline"], row["announced"], row["example"])
            for story, row in developments.describe(self._snapshot, found, self._rule.min_sources).items()
        ]

    def turns(self, told: dict[int, float]) -> list[Alert]:
        """Return the turns that began after their story's last alert on a turn, and note them in `told`."""
        if "turn" not in self._rule.on:
            return []
        found = developments.turns(self._snapshot, self._news.stories & self._filter)
        alerts = []
        for turn, row in self._fresh(found, told, lambda turn: turn["start"].timestamp()):
            key, fields = f"{row['story']}/{_iso(turn['start'])}", {"turn": turn["turn"], "since": _iso(turn["start"])}
            alerts.append(self._about(row, "turn", key, turn["headline"], turn["time"], turn["example"]) | fields)
        return alerts

    def surges(self, told: dict[int, float]) -> list[Alert]:
        """Return the stories that many sources reported within an hour, and note them in `told`."""
        if "pace" not in self._rule.on:
            return []
        found = developments.surges(self._snapshot, self._news.stories, self._filter, self._rule.pace_sources)
        alerts = []
        for surge, row in self._fresh(found, told, lambda surge: surge["time"].timestamp() - _QUIET_SECONDS):
            key, example = f"{row['story']}/{_iso(surge['time'])}", surge["example"]
            alerts.append(
                self._about(row, "pace", key, surge["headline"], surge["time"], example) | {"pace": surge["pace"]}
            )
        return alerts

    def _fresh(
        self, found: list[Row], told: dict[int, float], start: Callable[[Row], float]
    ) -> Iterator[tuple[Row, Row]]:
        """Yield each development that starts after its story's last alert of the kind, with the story's row."""
        found = [each for each in found if start(each) > told.get(each["story"], -math.inf)]
        stories = developments.describe(self._snapshot, {each["story"] for each in found}, self._rule.min_sources)
        for each in found:
            if (story := each["story"]) in stories and start(each) > told.get(story, -math.inf):
                told[story] = each["time"].timestamp()
                yield each, stories[story]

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
        """Return an alert for each watch that has new documents."""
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

    def _about(self, story: Row, kind: str, key: int | str, title: str, time: Any, example: Example | None) -> Alert:
        fields = {name: story[name] for name in _STORY_FIELDS} | {"first_time": _iso(story["first_time"])}
        return self._alert(kind, key, title, time, [example] if example else [], **fields)

    def _topic_bursts(self) -> Iterator[Alert]:
        spans = topic_spans(self._snapshot, self._news.documents & self._filter)
        rises = [
            rise
            for rise in (trends.list_bursts(self._analysis) if spans else [])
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
