"""The stretch of time that a run is about, leaving out dates that are plainly wrong."""

import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from crosscurrent.store.snapshot import Snapshot

_HOUR = 3_600_000_000  # in microseconds
_CLOCK_SKEW_SECONDS = 3600
_LIVE_SECONDS = 7 * 86_400  # documents this near the clock are a live job's newest, however long it was away
_STRAY_GAP = 3  # times the length of the rest: documents beyond so long a gap are not part of it
_SHORTEST_STRAY_GAP = 30 * 24 * _HOUR
_MOST_STRAYS = 0.1  # of the dated documents, at either end
_MOST_PLACEHOLDERS = 0.5  # dated 1970 or earlier
_END_OF_1970 = 365 * 24 * _HOUR
_FEW_STRAYS = 50
_THIN_START = 0.02
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)


class Span(NamedTuple):
    first: datetime
    start: datetime  # where a chart starts by default: `first`, unless the run begins with a long, thin tail
    last: datetime


def find_span(snapshot: Snapshot) -> Span | None:
    """Return the time that a run's documents cover, or None if at least half of them have no time."""
    rows = snapshot.execute(
        f"""SELECT count(*), min(epoch_us(time)) AS low, max(epoch_us(time)),
            if(min(source) = max(source), hash(min(source)) >> 2, 0) FROM stored.all_documents
        GROUP BY epoch_us(time) // {_HOUR} ORDER BY low"""
    ).fetchall()
    hours = np.array([row for row in rows if row[1] is not None], np.int64).reshape(-1, 4)
    if 2 * hours[:, 0].sum() <= sum(row[0] for row in rows):
        return None
    is_past = hours[:, 1] < (time.time() + _CLOCK_SKEW_SECONDS) * 1e6
    counts, lows, highs = _without_strays(_without_one_sources_strays(hours[is_past] if is_past.any() else hours)).T
    first, last = lows[0], highs[-1]
    early = lows[np.searchsorted(counts.cumsum(), _THIN_START * counts.sum())]
    start = first if last - first < 2 * (last - early) else early
    return Span(*(EPOCH + int(number) * MICROSECOND for number in (first, start, last)))


def _without_one_sources_strays(hours: np.ndarray) -> np.ndarray:
    """Leave out a few documents at either end that are all of one source, and lie far beyond every other source.

    `hours` has a row for each hour: its documents, first and last time, and a hash of its only source, or else 0.
    """
    counts, lows, highs, sources = hours.T
    gaps, start, end = lows[1:] - highs[:-1], 0, len(hours)
    few = min(_FEW_STRAYS, _MOST_STRAYS * counts.sum())
    is_live = highs[-1] > (time.time() - _LIVE_SECONDS) * 1e6
    for cut in (np.flatnonzero(gaps >= _SHORTEST_STRAY_GAP) + 1).tolist():
        for own, rest in ((slice(cut), slice(cut, None)), (slice(cut, None), slice(cut))):
            is_apart = gaps[cut - 1] > _STRAY_GAP * (lows[rest][1:] - highs[rest][:-1]).max(initial=0)
            is_alone = sources[own][0] and (sources[own] == sources[own][0]).all()
            if is_apart and is_alone and counts[own].sum() <= few and (sources[rest] != sources[own][0]).any():
                start, end = (max(start, cut), end) if own.stop else (start, end if is_live else min(end, cut))
    return hours[start:end, :3]


def _without_strays(hours: np.ndarray) -> np.ndarray:
    """Return the shortest run of hours that holds most documents, and is far from all the others.

    A missing date often becomes 1970 or 1900, and a two-digit year lands a century off.
    """
    counts, lows, highs = hours.T
    totals = np.concatenate([[0], counts.cumsum()]) / counts.sum()
    gaps = np.concatenate([[np.inf], lows[1:] - highs[:-1], [np.inf]])  # before each hour, and after the last
    cuts = np.flatnonzero(gaps >= _SHORTEST_STRAY_GAP).tolist()
    is_live = highs[-1] > (time.time() - _LIVE_SECONDS) * 1e6
    starts = [
        cut for cut in cuts if totals[cut] < (_MOST_PLACEHOLDERS if highs[cut - 1] < _END_OF_1970 else _MOST_STRAYS)
    ]
    ends = cuts[-1:] if is_live else [cut for cut in cuts if totals[cut] > 1 - _MOST_STRAYS]
    stretches = sorted((highs[end - 1] - lows[start], start, end) for start in starts for end in ends)
    return next(hours[start:end] for length, start, end in stretches if min(gaps[[start, end]]) > _STRAY_GAP * length)
