"""Who had a story or a topic first, and how long the others took.

A topic that is mostly one story has that story's arrivals. No zone or unit changes an answer.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Position, number_of, source_index
from crosscurrent.query.documents import KEY, Document, Key, fetch_documents
from crosscurrent.query.stories import leads_with_stories
from crosscurrent.query.story_tables import story_tables
from crosscurrent.store.first_reports import DOUBT_SECONDS, LACKS_HOUR

_SURE = 0.7  # of the median confidence of the topic's documents
_MAIN_STORY = 1 / 3  # of a topic's documents: a topic with such a story is mostly about that event
_MOST_STRAYS = 0.2  # of a topic's sure documents
_STRAY_GAP = 3  # times as long as it then took for half of the rest to come
_RISE = 3  # times the topic's usual rate: what a rise is taken to be, when looking for its start

_DOUBTS = (None, "date", "clock")


class Window(NamedTuple):
    """Where a topic's burst lies."""

    start: Position
    end: Position
    source: str | None  # None: in all together
    is_new: bool


@dataclass(frozen=True)
class Arrival:
    source: str
    first: Position
    delay: float  # after the first source, in seconds; without times, in rounds or parts
    is_first: bool  # alone, or tied to the minute
    is_sure: bool  # whether the first arrival of its story surely was the first
    doubt: str | None  # "date" if it has no hour, and "clock" if its source's is wrong. It then counts as a day later.


class _Trail(NamedTuple):
    """Documents in order of time."""

    position: np.ndarray
    doubt: np.ndarray  # an index in _DOUBTS
    source: np.ndarray
    sequence: np.ndarray
    round: np.ndarray
    confidence: np.ndarray

    def taken(self, which: slice | np.ndarray) -> "_Trail":
        return _Trail(*(column[which] for column in self))


def story_arrivals(analysis: Analysis, stories: Sequence[int]) -> dict[int, list[tuple[Arrival, Key]]]:
    """Return each source's first report of each story up to the end of the period, in order of arrival."""
    rows = analysis.snapshot.execute(
        f"""SELECT story, {KEY}, epoch_us(time),
               epoch(time) - first(epoch(time)) OVER (PARTITION BY story ORDER BY place), is_first,
               standing <> 'unsure', doubt
        FROM {story_tables(analysis).arrivals} WHERE story IN {tuple(stories) or "(NULL)"} ORDER BY place"""
    ).fetchall()
    arrivals = defaultdict(list)
    for story, source, sequence, round_, time, *rest in rows:
        arrivals[story].append((Arrival(source, analysis.axis.position_of(time), *rest), (source, sequence, round_)))
    return arrivals


def topic_arrivals(
    analysis: Analysis, asked: Sequence[tuple[int, Window | None]]
) -> list[tuple[list[Arrival], Document | None]]:
    """Return each source's first sure document of some topics, among those that match, and the very first in full.

    Given a burst, a new topic's arrivals are its own, and an old one's are those of the rise. Only the sources that
    have a document in the burst are listed, so the very first may be missing from them.
    """
    if not asked:
        return []
    relation = analysis.by_topic(analysis.refocused(since=None).documents)
    trails = _trails(analysis, relation, {topic for topic, _ in asked})
    events = _main_stories(analysis, relation, {topic for topic, burst in asked if not burst or burst.is_new})
    of_events = story_arrivals(analysis, list(events.values())) if events else {}

    def answer(topic: int, burst: Window | None) -> tuple[list[Arrival], Key | None]:
        trail = own = trails[topic].taken(trails[topic].position < (number_of(burst.end) if burst else np.inf))
        if burst and burst.source:
            own = trail.taken(trail.source == analysis.sources.index(burst.source))
        if burst and not burst.is_new:
            found = _firsts(analysis, _sure(_of_rise(analysis, own, number_of(burst.start))))
        elif topic in events:  # some of the story's reports may be under other topics
            found = of_events[events[topic]]
        else:
            found = _firsts(analysis, _without_strays(_sure(trail)))
        counted = own.source[own.position >= number_of(burst.start)] if burst else own.source
        listed = {analysis.sources[source] for source in np.unique(counted)}
        listed |= {arrival.source for arrival, _ in found[:1] if not burst}
        return [arrival for arrival, _ in found if arrival.source in listed], found[0][1] if found else None

    answers = [answer(*each) for each in asked]
    documents = iter(fetch_documents(analysis, [key for _, key in answers if key]))
    return [(arrivals, key and next(documents)) for arrivals, key in answers]


def _main_stories(analysis: Analysis, relation: str, topics: set[int]) -> dict[int, int]:
    """Return the story that each topic is mostly about, if any. Under a filter, a story is not what was chosen."""
    if not topics or analysis.focus.has_filter or not leads_with_stories(analysis):
        return {}
    rows = analysis.snapshot.execute(
        f"""SELECT map.topic, coalesce(merged.story, stored_story) AS story
        FROM (SELECT topic AS stored_topic, story AS stored_story FROM {relation} WHERE {analysis.stored_as(topics)})
        JOIN stored.topic_map AS map USING (stored_topic) LEFT JOIN stored.story_map AS merged USING (stored_story)
        GROUP BY 1, 2
        QUALIFY count(*) >= greatest({_MAIN_STORY} * sum(count(*)) OVER (PARTITION BY map.topic), 2)
        ORDER BY count(*), 2 DESC"""
    ).fetchall()
    return {topic: story for topic, story in rows if story is not None}


def _trails(analysis: Analysis, relation: str, topics: set[int]) -> dict[int, _Trail]:
    doubt = f"CASE WHEN {LACKS_HOUR} THEN 1 WHEN list_contains($clocks::VARCHAR[], source) THEN 2 ELSE 0 END"
    found = analysis.snapshot.execute(
        f"""SELECT map.topic, position, doubt, source_index, sequence, round, coalesce(confidence, 0)
        FROM (SELECT topic AS stored_topic, sequence, round, confidence, {analysis.axis.position} AS position,
                     {doubt if analysis.axis.is_calendar else 0} AS doubt,
                     {source_index(analysis.sources)} AS source_index
              FROM {relation} WHERE {analysis.stored_as(topics)} AND {analysis.plausibly_dated})
        JOIN stored.topic_map AS map USING (stored_topic) ORDER BY ALL""",
        {"clocks": story_tables(analysis).wrong_clocks if leads_with_stories(analysis) else []},
    ).fetchnumpy()
    owners, *columns = map(np.asarray, found.values())
    return {topic: _Trail(*columns).taken(slice(*np.searchsorted(owners, [topic, topic + 1]))) for topic in topics}


def _firsts(analysis: Analysis, trail: _Trail) -> list[tuple[Arrival, Key]]:
    scale, tie = (1_000_000, 60_000_000) if analysis.axis.is_calendar else (1, 1)
    counted = trail.position + (trail.doubt > 0) * DOUBT_SECONDS * scale
    order = np.argsort(counted, kind="stable")
    firsts, answer = order[np.sort(np.unique(trail.source[order], return_index=True)[1])], []
    for n in firsts:
        source, delay = analysis.sources[trail.source[n]], float(trail.position[n] - trail.position[firsts[0]]) / scale
        is_first, doubt = bool(counted[n] // tie == counted[firsts[0]] // tie), _DOUBTS[trail.doubt[n]]
        arrival = Arrival(source, analysis.axis.position_of(int(trail.position[n])), delay, is_first, True, doubt)
        answer.append((arrival, (source, int(trail.sequence[n]), int(trail.round[n]))))
    return answer


def _sure(trail: _Trail) -> _Trail:
    return trail.taken(trail.confidence >= _SURE * np.median(trail.confidence)) if len(trail.source) else trail


def _without_strays(trail: _Trail) -> _Trail:
    """Leave out a few documents long before all the others, which are more likely mistakes than a scoop."""
    times, size = trail.position, len(trail.position)
    starts = np.arange(1, int(_MOST_STRAYS * size) + 1)
    is_cut = times[starts] - times[starts - 1] > _STRAY_GAP * (times[(starts + size) // 2] - times[starts])
    return trail.taken(slice(starts[is_cut].max(initial=0), None))


def _of_rise(analysis: Analysis, trail: _Trail, start: int) -> _Trail:
    """Return a rise's documents, from the one at which the pace picked up.

    That is found by Page's cumulative sum over the waits between documents. The start of the rise's first period
    would not do: it moves with the reader's time zone.
    """
    low, high = np.searchsorted(trail.position, start), len(trail.position)
    if not analysis.axis.is_calendar or high - low < 2:
        return trail.taken(slice(low, high))
    waits = np.diff(trail.position, prepend=trail.position[0])
    evidence = np.cumsum(math.log(_RISE) - (_RISE - 1) * waits / max(waits.mean(), 1))
    peak = low + np.argmax((evidence - np.minimum.accumulate(evidence))[low:high])
    onset = np.argmin(evidence[: peak + 1])
    period = analysis.axis.periods[0]
    is_near = trail.position[onset] >= start - (number_of(period.end) - number_of(period.start))
    return trail.taken(slice(onset if is_near else low, high))
