"""How a story spread: who had it first, who followed, and who has not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import Arrival
from crosscurrent.query.documents import KEY, Document, Key, fetch_documents
from crosscurrent.query.stories import Story

LIFE_STEPS = 36
_PEERS, _FEWEST_PEERS = 20, 5
_FEWEST_SOURCES = 2  # a story with fewer has not spread, so nobody is missing from it
_USUALLY = 0.5  # of its peers: a source that covered so many is expected to cover the story
_ON_ITS_BEAT = 0.5  # of the documents on a topic that a source's size would give it
_ALWAYS = 0.9  # of its peers: a source that covered so many is expected whatever the topic
_LARGEST_PEER = 1.5  # times the story's sources. Everyone covers the largest stories, which says little.
# How much less alike two stories are for being under different topics, and themes, in units of log size.
_OTHER_TOPIC, _OTHER_THEME = 0.3, 1.0


@dataclass(frozen=True)
class Absence:
    """A source that has nothing on a story, though it covered `covered` of the `comparable` most like it."""

    source: str
    covered: int
    comparable: int


@dataclass(frozen=True)
class Spread:
    first_report: Document
    arrivals: list[Arrival]  # from the first report on: anything earlier is not surely about the story
    activity: list[int]  # documents in LIFE_STEPS equal steps from its first report to its last
    absent: list[Absence]


def follow_stories(analysis: Analysis, stories: Sequence[Story]) -> dict[int, Spread]:
    """By id. No filter, period or zone changes the answer."""
    if not stories:
        return {}
    arrivals, activity, absent = _arrivals(analysis, stories), _activity(analysis, stories), _absent(analysis, stories)
    firsts = fetch_documents(analysis, [arrivals[story.story][0][1] for story in stories])
    return {
        story.story: Spread(
            first, [arrival for arrival, _ in arrivals[story.story]], activity[story.story], absent[story.story]
        )
        for story, first in zip(stories, firsts, strict=True)
    }


def first_documents(analysis: Analysis, stories: Sequence[Story]) -> list[Document]:
    """Each story's first report."""
    if not stories:
        return []
    rows = analysis.snapshot.execute(
        f"""SELECT head.story, {KEY} FROM stored.all_documents JOIN {analysis.scans.stories} AS head
        ON number = first_report WHERE head.story IN {tuple(story.story for story in stories)}"""
    ).fetchall()
    keys = {row[0]: row[1:] for row in rows}
    return fetch_documents(analysis, [keys[story.story] for story in stories])


def first_reports(analysis: Analysis, story: Story, limit: int, offset: int = 0) -> list[tuple[Arrival, Document]]:
    """Each source's first document on a story, in order of arrival."""
    shown = _arrivals(analysis, [story])[story.story][offset : offset + limit]
    documents = fetch_documents(analysis, [key for _, key in shown])
    return [(arrival, document) for (arrival, _), document in zip(shown, documents, strict=True)]


def _reports(analysis: Analysis, stories: Sequence[Story]) -> str:
    """An SQL relation of the stories' documents, from their first reports on."""
    is_theirs = analysis.stored_as_stories(story.story for story in stories)
    return f"""(
        SELECT head.story, {KEY}, time, number <> first_report AS is_later, number,
               epoch(time) - epoch(first_time) AS delay
        FROM (FROM stored.all_documents WHERE {is_theirs}) AS document
        LEFT JOIN stored.story_map AS map ON map.stored_story = document.story
        JOIN {analysis.scans.stories} AS head ON head.story = coalesce(map.story, document.story)
        WHERE number = first_report OR (time >= first_time AND {analysis.plausibly_dated}))"""


def _arrivals(analysis: Analysis, stories: Sequence[Story]) -> dict[int, list[tuple[Arrival, Key]]]:
    rows = analysis.snapshot.execute(
        f"""SELECT story, {KEY}, epoch_us(time), delay FROM {_reports(analysis, stories)}
        QUALIFY row_number() OVER (PARTITION BY story, source ORDER BY is_later, time, number) = 1
        ORDER BY is_later, time, number"""
    ).fetchall()
    arrivals = defaultdict(list)
    for story, source, sequence, round_, time, delay in rows:
        arrivals[story].append((Arrival(source, analysis.axis.position_of(time), delay), (source, sequence, round_)))
    return arrivals


def _activity(analysis: Analysis, stories: Sequence[Story]) -> dict[int, list[int]]:
    rows = analysis.snapshot.execute(
        f"""SELECT story, step, count(*) FROM (
            SELECT story, floor({LIFE_STEPS} * delay / (max(delay) OVER (PARTITION BY story) + 1))::INT AS step
            FROM {_reports(analysis, stories)}) GROUP BY ALL"""
    ).fetchall()
    activity = {story.story: [0] * LIFE_STEPS for story in stories}
    for story, step, documents in rows:
        activity[story][step] = documents
    return activity


def _absent(analysis: Analysis, stories: Sequence[Story]) -> dict[int, list[Absence]]:
    """A source counts only if it was being read at the time, and writes about the story's topic at other times."""
    coverage = analysis.scans.coverage
    rows = analysis.snapshot.execute(
        f"""WITH spread AS (
            SELECT story, topic, theme, sources, first_time, last_time
            FROM (FROM {analysis.scans.stories} WHERE sources >= {_FEWEST_SOURCES})
            LEFT JOIN (SELECT topic, theme FROM stored.catalogue) USING (topic)),
        peers AS (
            SELECT own.story, own.topic, peer.story AS peer, own.first_time, own.last_time
            FROM spread AS own JOIN spread AS peer
              ON peer.sources BETWEEN own.sources / 4 AND own.sources * {_LARGEST_PEER} AND peer.story <> own.story
            WHERE own.story IN {tuple(story.story for story in stories)}
            QUALIFY row_number() OVER (PARTITION BY own.story ORDER BY
                abs(ln(peer.sources / own.sources)) + {_OTHER_TOPIC} * (peer.topic IS DISTINCT FROM own.topic)::INT
                + {_OTHER_THEME} * (peer.theme IS DISTINCT FROM own.theme)::INT,
                abs(peer.story - own.story), peer.story) <= {_PEERS}),
        sizes AS (SELECT story, count(*) AS comparable FROM peers GROUP BY story),
        lives AS (SELECT source, min(first_time) AS began, max(last_time) AS ended FROM {coverage} GROUP BY source),
        beats AS (
            SELECT head.topic, source,
                   sum(theirs.documents) / sum(sum(theirs.documents)) OVER (PARTITION BY head.topic) AS share,
                   sum(sum(theirs.documents)) OVER (PARTITION BY source) / sum(sum(theirs.documents)) OVER () AS size
            FROM {coverage} AS theirs JOIN {analysis.scans.stories} AS head USING (story)
            GROUP BY head.topic, source),
        usual AS (
            SELECT peers.story, peers.topic, source, count(*) AS covered
            FROM peers JOIN {coverage} AS theirs ON theirs.story = peer JOIN lives USING (source)
            WHERE began <= peers.last_time AND ended >= peers.first_time - INTERVAL 1 DAY GROUP BY ALL)
        SELECT story, source, covered, comparable FROM usual JOIN sizes USING (story)
        ANTI JOIN {coverage} USING (story, source) LEFT JOIN beats USING (topic, source)
        WHERE comparable >= {_FEWEST_PEERS} AND covered >= {_USUALLY} * comparable
          AND (share >= {_ON_ITS_BEAT} * size OR covered >= {_ALWAYS} * comparable)
        ORDER BY covered DESC, source"""
    ).fetchall()
    absent = defaultdict(list)
    for story, *absence in rows:
        absent[story].append(Absence(*absence))
    return absent
