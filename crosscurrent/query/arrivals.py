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

Window = tuple[Position | None, Position]  # roughly when a topic rose. With no start, it began then.
Question = tuple[int, Window | None]  # a topic, and its rise if only that is meant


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
    lacks_hour: np.ndarray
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


def arrivals_of(analysis: Analysis, questions: Sequence[Question]) -> list[list[Arrival]]:
    """Return, for each question, every source's first sure document among those that match the filter."""
    return [[arrival for arrival, _ in answer] for answer in _answers(analysis, questions)]


def first_documents(analysis: Analysis, questions: Sequence[Question]) -> list[Document | None]:
    """Return, for each question, the document that the first arrival stands for."""
    keys = [answer[0][1] if answer else None for answer in _answers(analysis, questions)]
    found = iter(fetch_documents(analysis, [key for key in keys if key]))
    return [key and next(found) for key in keys]


def _answers(analysis: Analysis, questions: Sequence[Question]) -> list[list[tuple[Arrival, Key]]]:
    if not questions:
        return []
    relation = analysis.by_topic(analysis.refocused(since=None).documents)
    trails = _trails(analysis, relation, {topic for topic, _ in questions})
    events = _main_stories(
        analysis, relation, {topic for topic, window in questions if not window or window[0] is None}
    )
    of_events = story_arrivals(analysis, list(events.values())) if events else {}

    def answer(topic: int, window: Window | None) -> list[tuple[Arrival, Key]]:
        trail = trails[topic].taken(trails[topic].position < (number_of(window[1]) if window else np.inf))
        if window and window[0] is not None:
            return _firsts(analysis, _sure(_of_rise(analysis, trail, number_of(window[0]))))
        if topic not in events:
            return _firsts(analysis, _without_strays(_sure(trail)))
        # Some of the story's reports may be under other topics.
        (first, *rest), own = of_events[events[topic]], {analysis.sources[source] for source in trail.source}
        return [first, *(each for each in rest if each[0].source in own)]

    return [answer(*question) for question in questions]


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
    found = analysis.snapshot.execute(
        f"""SELECT map.topic, position, lacks_hour, source_index, sequence, round, coalesce(confidence, 0)
        FROM (SELECT topic AS stored_topic, sequence, round, confidence, {analysis.axis.position} AS position,
                     {LACKS_HOUR if analysis.axis.is_calendar else "false"} AS lacks_hour,
                     {source_index(analysis.sources)} AS source_index
              FROM {relation} WHERE {analysis.stored_as(topics)} AND {analysis.plausibly_dated})
        JOIN stored.topic_map AS map USING (stored_topic) ORDER BY ALL"""
    ).fetchnumpy()
    owners, *columns = map(np.asarray, found.values())
    return {topic: _Trail(*columns).taken(slice(*np.searchsorted(owners, [topic, topic + 1]))) for topic in topics}


def _firsts(analysis: Analysis, trail: _Trail) -> list[tuple[Arrival, Key]]:
    scale, tie = (1_000_000, 60_000_000) if analysis.axis.is_calendar else (1, 1)
    counted = trail.position + trail.lacks_hour * DOUBT_SECONDS * scale
    order = np.argsort(counted, kind="stable")
    firsts, answer = order[np.sort(np.unique(trail.source[order], return_index=True)[1])], []
    for n in firsts:
        source, delay = analysis.sources[trail.source[n]], float(trail.position[n] - trail.position[firsts[0]]) / scale
        is_first, doubt = bool(counted[n] // tie == counted[firsts[0]] // tie), "date" if trail.lacks_hour[n] else None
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
