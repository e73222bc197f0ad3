"""Who had a topic first, and how long the others took.

The answer rests on the whole run's documents and their times alone, so no zone, unit, filter or period changes it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Position, number_of, source_index
from crosscurrent.query.documents import Document, Key, fetch_documents

_SURE = 0.7  # of the median confidence of the topic's documents
_MAIN_STORY = 1 / 3  # of a topic's documents: a topic with such a story is mostly about that event...
_SIDE_STORY = 0.25  # ...and a story this much smaller does not count as having had it
_MOST_STRAYS = 0.2  # of a topic's sure documents
_STRAY_GAP = 3  # times as long as it then took for half of the rest to come
_RISE = 3  # times the topic's usual rate: what a rise is taken to be, when looking for its start

Window = tuple[Position, Position]
Question = tuple[int, Window | None]  # a topic, and roughly when it rose; or None, for when it began


@dataclass(frozen=True)
class Arrival:
    source: str
    first: Position
    delay: float  # after the first source, in seconds; without times, in rounds or parts


class _Trail(NamedTuple):
    """Documents in order of time."""

    position: np.ndarray
    source: np.ndarray
    sequence: np.ndarray
    round: np.ndarray
    confidence: np.ndarray
    story: np.ndarray  # or -1

    def taken(self, which: slice | np.ndarray) -> "_Trail":
        return _Trail(*(column[which] for column in self))


def arrivals_of(analysis: Analysis, questions: Sequence[Question]) -> list[list[Arrival]]:
    """For each question, every source's first sure document. The earliest comes first."""
    scale, answers = 1e6 if analysis.axis.is_calendar else 1, []
    for trail in _sure_trails(analysis, questions):
        firsts = np.sort(np.unique(trail.source, return_index=True)[1])
        pairs = zip(trail.source[firsts].tolist(), trail.position[firsts].tolist(), strict=True)
        answers.append(
            [
                Arrival(analysis.sources[source], analysis.axis.position_of(at), float(at - trail.position[0]) / scale)
                for source, at in pairs
            ]
        )
    return answers


def first_documents(analysis: Analysis, questions: Sequence[Question]) -> list[Document | None]:
    """For each question, the document that the first arrival stands for."""
    keys = [_key(analysis, trail, 0) if len(trail.source) else None for trail in _sure_trails(analysis, questions)]
    found = iter(fetch_documents(analysis, [key for key in keys if key]))
    return [key and next(found) for key in keys]


def _sure_trails(analysis: Analysis, questions: Sequence[Question]) -> list[_Trail]:
    trails = _trails(analysis, {topic for topic, _ in questions}) if questions else {}
    return [
        _sure(_of_rise(analysis, trails[topic], window)) if window else _without_strays(_sure(_of_event(trails[topic])))
        for topic, window in questions
    ]


def _trails(analysis: Analysis, topics: set[int]) -> dict[int, _Trail]:
    found = analysis.snapshot.execute(
        f"""SELECT map.topic, position, source_index, sequence, round, coalesce(confidence, 0),
               coalesce(merged.story, stored_story, -1)
        FROM (SELECT topic AS stored_topic, story AS stored_story, sequence, round, confidence,
                     {analysis.axis.position} AS position, {source_index(analysis.sources)} AS source_index
              FROM stored.all_documents WHERE {analysis.stored_as(topics)} AND {analysis.plausibly_dated})
        JOIN stored.topic_map AS map USING (stored_topic) LEFT JOIN stored.story_map AS merged USING (stored_story)
        ORDER BY ALL"""
    ).fetchnumpy()
    owners, *columns = map(np.asarray, found.values())
    return {topic: _Trail(*columns).taken(slice(*np.searchsorted(owners, [topic, topic + 1]))) for topic in topics}


def _sure(trail: _Trail) -> _Trail:
    return trail.taken(trail.confidence >= _SURE * np.median(trail.confidence)) if len(trail.source) else trail


def _of_event(trail: _Trail) -> _Trail:
    _, which, sizes = np.unique(trail.story, return_inverse=True, return_counts=True)
    own = sizes[which] * (trail.story >= 0)
    if not len(own) or own.max() < _MAIN_STORY * len(own):
        return trail
    return trail.taken(own >= _SIDE_STORY * own.max())


def _without_strays(trail: _Trail) -> _Trail:
    """A few documents long before all the others are more likely the model's mistakes than a scoop."""
    times, size = trail.position, len(trail.position)
    starts = np.arange(1, int(_MOST_STRAYS * size) + 1)
    is_cut = times[starts] - times[starts - 1] > _STRAY_GAP * (times[(starts + size) // 2] - times[starts])
    return trail.taken(slice(starts[is_cut].max(initial=0), None))


def _of_rise(analysis: Analysis, trail: _Trail, window: Window) -> _Trail:
    """From the document at which the pace picked up, by Page's cumulative sum over the waits between documents.

    The start of the rise's first period would not do: it moves with the reader's time zone.
    """
    start, end = map(number_of, window)
    low, high = np.searchsorted(trail.position, [start, end])
    if not analysis.axis.is_calendar or high - low < 2:
        return trail.taken(slice(low, None))
    waits = np.diff(trail.position, prepend=trail.position[0])
    evidence = np.cumsum(math.log(_RISE) - (_RISE - 1) * waits / max(waits.mean(), 1))
    peak = low + np.argmax((evidence - np.minimum.accumulate(evidence))[low:high])
    onset = np.argmin(evidence[: peak + 1])
    period = analysis.axis.periods[0]
    is_near = trail.position[onset] >= start - (number_of(period.end) - number_of(period.start))
    return trail.taken(slice(onset if is_near else low, None))


def _key(analysis: Analysis, trail: _Trail, n: int) -> Key:
    return analysis.sources[trail.source[n]], int(trail.sequence[n]), int(trail.round[n])
