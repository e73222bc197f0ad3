"""The tables that questions about stories share, as they stood at the end of a period."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.keeping import kept
from crosscurrent.query.scans import Scans, ScratchTable
from crosscurrent.store import first_reports
from crosscurrent.store.headlines import with_headline
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.story_views import stories_of, turns_of

_KEPT_ENDS = 4
_LATEST_REPORTS, _FEWEST_REPORTS = 15, 5  # of a turn's last day, from which a headline is chosen; and of any age
_LEAST_IN_STORIES = 0.1  # of the documents, in announced stories
_LEAST_PASSING = 0.7  # of those, in stories that come and go
_PASSING_SPREAD = 0.7 / 12**0.5  # of their places in the stream: 0.7 of the standard deviation of evenly spread ones
_MANY_SOURCES = 3  # an event may fill a short run. It passes if so many have it within a day or so, or about once each.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{4,}")


class StoryTables:
    """The stories as they stood before `end`, in tables that are made when first needed. Threads may share it."""

    def __init__(self, snapshot: Snapshot, end: datetime | None) -> None:
        self._snapshot, self.end = snapshot, end
        self._end = f"TIMESTAMPTZ '{end.astimezone(UTC).isoformat() if end else 'infinity'}'"
        self._written = f"(FROM documents WHERE time < {self._end})" if end else "documents"
        reports = "documents"
        if end is not None:  # a turn that was not yet sure is part of the one before
            reports = f"""(SELECT documents.* REPLACE (least(turn, coalesce(latest, 0)) AS turn) FROM documents
                LEFT JOIN (SELECT story, max(turn) AS latest FROM stored.turn_rows WHERE announced < {self._end}
                           GROUP BY story) USING (story))"""
        self.documents = f"(FROM {reports} WHERE story IS NOT NULL AND {f'time < {self._end}' if end else 'true'})"
        self._later = f"(FROM {reports} WHERE story IS NOT NULL AND time >= {self._end})"

    @cached_property
    def arrivals(self) -> ScratchTable:
        """Each source's first report of each story, with the columns of `first_reports.arrivals`."""
        return ScratchTable(self._snapshot, first_reports.arrivals(self._written))

    @cached_property
    def wrong_clocks(self) -> list[str]:
        """The sources whose times are in doubt."""
        return [source for (source,) in self._snapshot.execute(first_reports.wrong_clocks(self._written)).fetchall()]

    @cached_property
    def coverage(self) -> ScratchTable:
        """What each source has of each story."""
        return ScratchTable(
            self._snapshot,
            f"""SELECT story, source, count(*) AS documents, min(time) AS first_time, max(time) AS last_time
            FROM {self.documents} GROUP BY ALL""",
        )

    @cached_property
    def stories(self) -> ScratchTable:
        """The view `stories`. At the end of a period, a story has the headline of its latest turn."""
        tracked = "stored.story_rows"
        if self.end is not None:
            tracked = f"""(
                SELECT * REPLACE (latest AS headline, if(announced < {self._end}, announced, NULL) AS announced,
                                  open OR story IN (SELECT story FROM {self._later}) AS open)
                FROM (SELECT story, arg_max(headline_number, turn) AS latest FROM {self.turns} GROUP BY story)
                LEFT JOIN {tracked} USING (story))"""
        return ScratchTable(self._snapshot, stories_of(self.documents, str(self.arrivals), tracked))

    @cached_property
    def turns(self) -> ScratchTable:
        """The view `turns`. The headline of one that went on is chosen again, without hindsight."""
        table = ScratchTable(self._snapshot, turns_of(self.documents, str(self.arrivals)))
        if self.end is not None:
            self._snapshot.execute(f"UPDATE {table} SET announced = NULL WHERE announced >= {self._end}")
            self._choose_headlines(table)
        return table

    @cached_property
    def is_news(self) -> bool:
        """Whether events come and go. Complaints may gather in stories too, but the large ones run from end to end."""
        [(in_stories, passing)] = self._snapshot.execute(
            f"""SELECT sum(documents) FILTER (announced IS NOT NULL) / sum(documents),
                   sum(documents) FILTER (announced IS NOT NULL AND is_passing)
                   / sum(documents) FILTER (announced IS NOT NULL)
            FROM (SELECT story, count(*) AS documents, stddev_pop(place) < {_PASSING_SPREAD} OR (
                             count(DISTINCT source) >= if(stddev_pop(epoch(time)) < 86400, 0, count(*) / 2)
                             AND count(DISTINCT source) >= {_MANY_SOURCES}) AS is_passing
                  FROM (SELECT story, source, time, percent_rank() OVER (ORDER BY time) AS place FROM {self.documents})
                  GROUP BY story)
            LEFT JOIN (SELECT story, announced FROM stored.story_rows) USING (story)"""
        ).fetchall()
        return (in_stories or 0) >= _LEAST_IN_STORIES and (passing or 0) >= _LEAST_PASSING

    def _choose_headlines(self, table: ScratchTable) -> None:
        latest = f"""(
            FROM {self.documents} SEMI JOIN (FROM {table} WHERE documents > 1) USING (story, turn)
            SEMI JOIN {self._later} USING (story, turn)
            WINDOW newest AS (PARTITION BY story, turn ORDER BY time DESC, number)
            QUALIFY row_number() OVER newest <=
                    if(time > first(time) OVER newest - INTERVAL 1 DAY, {_LATEST_REPORTS}, {_FEWEST_REPORTS}))"""
        rows = self._snapshot.execute(
            f"""SELECT story, turn, list((number, headline) ORDER BY time, number) FROM ({with_headline(latest)})
            GROUP BY story, turn"""
        ).fetchall()
        if chosen := [{"story": story, "turn": turn} | _most_typical(dict(own)) for story, turn, own in rows]:
            self._snapshot.execute(
                f"""UPDATE {table} AS own SET headline = chosen.headline, headline_number = chosen.number
                FROM (SELECT unnest($chosen, recursive := true)) AS chosen
                WHERE own.story = chosen.story AND own.turn = chosen.turn""",
                {"chosen": chosen},
            )


def story_tables(analysis: Analysis) -> StoryTables:
    """Return the tables as they stood at the end of the period in focus."""
    end = analysis.axis.read(analysis.focus.until, is_end=True)
    return _tables_by_end(analysis.scans)(end if isinstance(end, datetime) else None)


@kept
def _tables_by_end(scans: Scans) -> Callable[[datetime | None], StoryTables]:
    return lru_cache(_KEPT_ENDS)(partial(StoryTables, scans.snapshot))


def _words(headline: str) -> set[str]:
    """Return a headline's words of four letters or more, and its Chinese and Japanese characters."""
    return set(_WORD.findall(headline.casefold()))


def _most_typical(headlines: dict[int, str]) -> dict[str, object]:
    """Return the headline whose words the others use most, from headlines by their documents' numbers."""
    worded = {number: _words(headline) for number, headline in headlines.items()}
    users = Counter(word for words in worded.values() for word in words)
    best = max(worded, key=lambda each: sum(users[word] - 1 for word in worded[each]) / (len(worded[each]) + 8))
    return {"number": best, "headline": headlines[best]}
