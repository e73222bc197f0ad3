"""Kernels that change the stories: one begins, gains or loses a document, or takes in another."""

from math import sqrt
from typing import Any

import numpy as np

from crosscurrent.models.stories.evidence import cohesion
from crosscurrent.models.stories.hyperparameters import MEMBERS, RELATED, WINDOW, Tuning
from crosscurrent.models.stories.index import add_terms, centrality, merge_terms, remove_terms
from crosscurrent.models.stories.jit import bare_kernel, int64, part
from crosscurrent.models.stories.tables import MERGED, NONE, OPEN, PROBE, Tables

SURE = 0.6  # a document is surely about its story from this share of the usual centrality
HEADLINE_WORDS = 7  # a document with fewer may be central only because it says so little
MAX_DELAY_DAYS = 7.0  # a story found later than this is of a backlog, and is announced as of its own time


@part
def pose_as_story(tables: Tables, position: int) -> None:
    """Write the document at a position into the probe's row."""
    row, probe, member = position % WINDOW, tables.stories[PROBE], tables.members[PROBE, 0]
    document = tables.documents[row]
    probe.id, probe.size, probe.square, probe.words, probe.originals = NONE, 1, 1, document.words, document.original
    probe.time_sum, probe.time_square_sum, probe.last_time = document.time, document.time**2, document.time
    probe.first_position = probe.last_position = position
    probe.active = max(document.time, tables.totals[0].clock)
    for i in range(MEMBERS):
        tables.members[PROBE, i].position = NONE
    member.position, member.time, member.source = position, document.time, document.source
    member.sketch, member.second_sketch = document.sketch, document.second_sketch
    for i in range(tables.centroids.shape[1]):
        tables.centroids[PROBE, i] = tables.document_vectors[row, i]


@part
def begin_story(tables: Tables, document: Any) -> int:
    totals = tables.totals[0]
    row, story = totals.stories, tables.stories[totals.stories]
    story.id, story.status, story.founder = totals.next_id, OPEN, document.number
    story.first_link = story.merged_into = story.headline = story.first_report = NONE
    story.announced = story.first_report_time = np.inf
    story.headline_merit = story.last_time = story.active = -np.inf
    story.first_position = totals.read
    for i in range(RELATED):
        story.related[i] = NONE
    for i in range(MEMBERS):
        tables.members[row, i].position = NONE
    totals.stories, totals.next_id, totals.live_stories = row + 1, totals.next_id + 1, totals.live_stories + 1
    return int(row)


@part
def _add_sums(tables: Tables, piece: int, whole: int, sign: int) -> None:
    source, target = tables.stories[piece], tables.stories[whole]
    target.size += sign * source.size
    target.words += sign * source.words
    target.originals += sign * source.originals
    target.time_sum += sign * source.time_sum
    target.time_square_sum += sign * source.time_square_sum
    for i in range(tables.centroids.shape[1]):
        tables.centroids[whole, i] += np.float32(sign) * tables.centroids[piece, i]


@part
def _absorb(tables: Tables, piece: int, whole: int) -> None:
    _add_sums(tables, piece, whole, int64(1))
    source, target, members = tables.stories[piece], tables.stories[whole], tables.members
    target.first_position = min(target.first_position, source.first_position)
    target.last_position = max(target.last_position, source.last_position)
    target.last_time, target.active = max(target.last_time, source.last_time), max(target.active, source.active)
    for i in range(MEMBERS):
        if members[piece, i].position != NONE:
            oldest = 0
            for j in range(MEMBERS):
                if members[whole, j].position < members[whole, oldest].position:
                    oldest = j
            members[whole, oldest] = members[piece, i]


@part
def join(tables: Tables, row: int, story: int) -> None:
    """The document in this row of the window, which must be posing as the probe, joins a story."""
    _absorb(tables, int64(PROBE), story)
    add_terms(tables, row, story)
    tables.documents[row].story = story


@part
def leave(tables: Tables, row: int, story: int) -> None:
    """The reverse of `join`."""
    _add_sums(tables, int64(PROBE), story, int64(-1))
    remove_terms(tables, row, story)
    for i in range(MEMBERS):
        if tables.members[story, i].position == tables.members[PROBE, 0].position:
            tables.members[story, i].position = NONE
    if tables.stories[story].size == 0:
        tables.stories[story].square = 0


@part
def _usual_centrality(story: Any) -> float:
    others, alike = story.size - 1, cohesion(story.square, story.size)
    return alike * sqrt(others / (1 + max(others - 1, 0) * alike))


@part
def merge(tables: Tables, story: int, into: int, cosine: float) -> None:
    source, target = tables.stories[story], tables.stories[into]
    is_sure = source.size > 1 or cosine >= SURE * _usual_centrality(target)
    if is_sure and source.first_report_time < target.first_report_time:
        target.first_report, target.first_report_time = source.first_report, source.first_report_time
    if source.headline_merit > target.headline_merit:
        target.headline, target.headline_merit = source.headline, source.headline_merit
    merge_terms(tables, story, into)
    if source.size:
        _absorb(tables, story, into)
        for position in range(max(source.first_position, tables.totals[0].read - WINDOW), source.last_position + 1):
            if tables.documents[position % WINDOW].story == story:
                tables.documents[position % WINDOW].story = into
    target.changes += source.size
    target.announced = min(target.announced, source.announced)
    source.status, source.merged_into = MERGED, target.id
    tables.totals[0].live_stories = max(tables.totals[0].live_stories - 1, 0)


@part
def announce_if_due(story: Any, totals: Any, tuning: Tuning) -> None:
    needed = tuning.announce_at * (1.5 if story.rival_odds > tuning.doubt_odds else 1.0)
    if story.announced == np.inf and story.originals >= needed:
        is_current = story.last_time <= totals.now < story.last_time + MAX_DELAY_DAYS
        story.announced = totals.now if is_current else story.last_time


@part
def nominate(tables: Tables, row: int, story: Any) -> None:
    """Make a document of the window the headline or the first report of `story`, if it is a better one."""
    document, central = tables.documents[row], centrality(tables, row)
    informative = min(document.words / HEADLINE_WORDS, 1.0)
    # To be central among many says more than to be the twin of one, and a copy should yield to its original.
    merit = central * (1 - 0.5 / sqrt(story.size)) * informative + 1e-3 * document.original
    if merit > story.headline_merit + 1e-5:
        story.headline, story.headline_merit = document.number, merit
    if document.time < story.first_report_time and central >= SURE * _usual_centrality(story):
        story.first_report, story.first_report_time = document.number, document.time


@bare_kernel
def nominate_window(tables: Tables, stories: np.ndarray, places: np.ndarray) -> None:
    """`stories` is a copy of some stories. `places` gives the place in it of each document's story, or NONE."""
    read = tables.totals[0].read
    for position in range(max(read - WINDOW, 0), read):
        if places[position % WINDOW] != NONE:
            nominate(tables, position % WINDOW, stories[places[position % WINDOW]])
