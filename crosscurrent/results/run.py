"""The questions that `Run` can answer."""

import os
from datetime import date
from typing import Any

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.notebook.display import Displayable
from crosscurrent.query import arrivals, documents, frames, health, splits, spread, stories, timelines, topics
from crosscurrent.query.analysis import Analysis, Focus, Latest
from crosscurrent.query.documents import Selection
from crosscurrent.query.typical import typical_listing
from crosscurrent.results.edits import Editable
from crosscurrent.store.snapshot import Parameters, Snapshot

Bound = str | date | int | None


class Run(Editable, Displayable):
    """A run's tables and the dashboard's answers, as data frames. Each call sees the latest commit of a live job.

    Most methods share these arguments:
        where: A filter, such as `stars:<3 AND ("refund" OR "money back")`.
        since: The start of the period.
        until: Its end, which is left out, unless it is a plain date: then that whole day counts.
        timezone: Of the calendar and of the times given back. By default the job's.
        unit: minute, hour, day, week, month or year. By default, one that fits.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._latest = Latest(path)

    def __repr__(self) -> str:
        return f"Run({str(self._latest.store.folder)!r})"

    def _displayed(self) -> Snapshot:
        return self._latest.analysis().snapshot

    @property
    def tables(self) -> list[str]:
        """The names that `table` and `sql` know."""
        return self._latest.analysis().snapshot.tables

    def table(self, name: str) -> pd.DataFrame:
        """A whole table, such as `documents`, `topics` or `stories`."""
        snapshot = self._latest.analysis().snapshot
        return snapshot.execute(snapshot.select(name)).df()

    def sql(self, query: str, parameters: Parameters = None) -> pd.DataFrame:
        """A DuckDB query over the tables."""
        return self._latest.analysis().snapshot.execute(query, parameters).df()

    def stories(
        self,
        order: str = "largest",
        *,
        topic: int | None = None,
        theme: int | None = None,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        timezone: str | None = None,
        limit: int = 100,
    ) -> pd.DataFrame:
        """The stories of at least two documents, each with its headline and its first report.

        Args:
            order: `largest` has the most sources first, and `current` the most lately. `new` lists those that
                broke in the period, the latest first.
            topic: Only those filed under this topic.
            theme: Only those of this theme.
            limit: How many to give.
        """
        analysis = self._analysis(where, since, until, timezone)
        return frames.story_frame(analysis, stories.list_stories(analysis, order, limit, topic=topic, theme=theme))

    def arrivals(
        self, topic: int | None = None, *, story: int | None = None, timezone: str | None = None
    ) -> pd.DataFrame:
        """Who had a topic or a story first, and each later source's `delay` in seconds. A story's rows are linked."""
        analysis = self._analysis(timezone=timezone)
        if story is not None and topic is None:
            return frames.story_arrival_frame(analysis, story)
        if topic is None or story is not None:
            raise UserError("name either a topic or a story")
        return frames.records(
            arrivals.Arrival, arrivals.arrivals_of(analysis, [(analysis.entry(topic).topic, None)])[0]
        )

    def absent_sources(self, story: int) -> pd.DataFrame:
        """The sources that have nothing on a story, though they `covered` most of the `comparable` ones."""
        analysis = self._analysis()
        found = stories.describe_story(analysis, story)
        return frames.records(spread.Absence, spread.follow_stories(analysis, [found])[found.story].absent)

    def topics(
        self,
        *,
        theme: int | None = None,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        timezone: str | None = None,
        one_offs: bool = False,
    ) -> pd.DataFrame:
        """The visible topics, largest first, counting only the documents that match.

        Args:
            theme: Only this theme's.
            one_offs: Whether to list the topics of one or two documents too.
        """
        analysis = self._analysis(where, since, until, timezone)
        return frames.topic_frame(analysis, topics.list_topics(analysis, theme, one_offs=one_offs))

    def timeline(
        self,
        topic: int | None = None,
        *,
        theme: int | None = None,
        unit: str | None = None,
        timezone: str | None = None,
        story: int | None = None,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
    ) -> pd.DataFrame:
        """A topic's, a theme's, a story's or all documents, and their share, by source and period.

        Past 100 sources, the smaller ones are added up under the source "".
        """
        analysis = self._analysis(where, since, until, timezone, unit)
        if story is not None:
            analysis = stories.around_story(analysis, stories.describe_story(analysis, story))
        return frames.timeline_frame(timelines.timeline_of(analysis, topic, theme))

    def bursts(
        self,
        *,
        unit: str | None = None,
        timezone: str | None = None,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
    ) -> pd.DataFrame:
        """New and bursting topics, the recent ones first. `source` is null for a burst in all sources together."""
        return frames.burst_frame(self._analysis(where, since, until, timezone, unit))

    def changes(
        self, *, where: str | None = None, since: Bound = None, until: Bound = None, timezone: str | None = None
    ) -> pd.DataFrame:
        """Each topic in a period, against the one before: its `kind` is rose, fell, came, went or steady.

        By default the period is the latest week, or less in a short run. The frame's `attrs` give both periods.
        """
        return frames.change_frame(self._analysis(where, since, until, timezone))

    def split_by(
        self,
        attribute: str,
        *,
        per: str = "topic",
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        unit: str | None = None,
        timezone: str | None = None,
    ) -> pd.DataFrame:
        """Documents by the values of one of your own columns, or by `source` or `language`.

        Args:
            attribute: Its name.
            per: `topic` or `period`. For a number, each topic also gets its `mean` and its `pull` on the overall
                mean, with their 95% confidence intervals.
        """
        if per not in ("topic", "period"):
            raise UserError(f"a split is per topic or per period, not {per!r}")
        found = splits.split_by(self._analysis(where, since, until, timezone, unit), attribute)
        return frames.split_frame(found) if per == "topic" else frames.split_timeline_frame(found)

    def coverage(
        self,
        source: str,
        *,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        timezone: str | None = None,
    ) -> pd.DataFrame:
        """A source's topics beside the other sources': `kind` says which it `stresses` and which it `ignores`."""
        return frames.leaning_frame(self._analysis(where, since, until, timezone), source)

    def documents(
        self,
        topic: int | None = None,
        *,
        theme: int | None = None,
        source: str | None = None,
        since: Bound = None,
        until: Bound = None,
        search: str | None = None,
        typical: bool = False,
        limit: int = 20,
        story: int | None = None,
        where: str | None = None,
        timezone: str | None = None,
        fold_copies: bool = False,
    ) -> pd.DataFrame:
        """The latest documents that match. `copies` counts those with the same text.

        Args:
            search: A filter, as `where` is. Both apply.
            typical: Give a topic's most typical instead, from each of its sources in turn, and each text once.
            limit: How many to give, up to 10,000.
            fold_copies: List each text once among the latest too.
        """
        analysis, selection = (
            self._analysis(where, since, until, timezone),
            Selection(topic, theme, source, search, story),
        )
        if typical:
            return frames.document_frame(typical_listing(analysis, selection, limit))
        return frames.document_frame(documents.latest_documents(analysis, selection, limit, fold_copies=fold_copies))

    def count(
        self,
        where: str | None = None,
        *,
        since: Bound = None,
        until: Bound = None,
        search: str | None = None,
        timezone: str | None = None,
    ) -> int:
        """How many documents match."""
        return documents.count_documents(self._analysis(where, since, until, timezone), Selection(search=search))

    def watches(self, *, since: Bound = None, until: Bound = None, timezone: str | None = None) -> pd.DataFrame:
        """Each watch's documents and largest topics. Pass its `where` to any other method to see more of it."""
        return frames.watch_frame(self._analysis(None, since, until, timezone))

    def status(self) -> dict[str, Any]:
        """The job's `state` (running, idle, stopped, finished or silent), and `since` when."""
        return dict(vars(health.job_status(self._analysis())))

    def _analysis(
        self,
        where: str | None = None,
        since: Bound = None,
        until: Bound = None,
        timezone: str | None = None,
        unit: str | None = None,
    ) -> Analysis:
        return self._latest.analysis(timezone, unit, focus=Focus(where or None, since, until))


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open a run directory or an s3:// URL."""
    return Run(path)
