"""How a story spread: who had it first, who followed, and who has not."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import Arrival, story_arrivals, topic_arrivals
from crosscurrent.query.documents import Document, fetch_documents
from crosscurrent.query.question import frame, question
from crosscurrent.query.stories import Story, describe_story
from crosscurrent.query.story_tables import story_tables
from crosscurrent.query.turns import originals, story_turns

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
    arrivals: list[Arrival]  # from the first report on: anything earlier is not surely about the story
    activity: list[int]  # documents in LIFE_STEPS equal steps from its first report to its last
    absent: list[Absence]
    can_tell: bool  # whether enough stories are like it to say who is absent
    left_out: list[str]  # the sources that are not among the arrivals, since they have only a stray or a preview


@question("story")
def story_in_full(analysis: Analysis, story: int) -> dict[str, Any]:
    """Describe one story, with its sources in order of arrival and those that are absent."""
    about = {"arrivals": list_arrivals(analysis, story=story), "absent": absent_sources(analysis, story)}
    return vars(describe_story(analysis, story)) | about | {"turns": story_turns(analysis, story)}


@question("arrivals", lambda _, rows: frame(rows, list(rows[0]) if rows else [field.name for field in fields(Arrival)]))
def list_arrivals(analysis: Analysis, topic: int | None = None, *, story: int | None = None) -> list[dict[str, Any]]:
    """List who had a topic or a story first, and each later source's `delay` in seconds.

    A story's rows have `copy_of`, the source of an earlier report that this one repeats.
    """
    if topic is not None and story is None:
        return [vars(arrival) for arrival in topic_arrivals(analysis, [(analysis.topic_id(topic), None)])[0][0]]
    if topic is not None or story is None:
        raise UserError("name either a topic or a story")
    found = describe_story(analysis, story)
    copied = {copy: original.source for copy, original in originals(analysis, found.story).items()}
    return [
        vars(arrival)
        | {"id": document.id, "headline": document.headline, "url": document.url}
        | {"copy_of": copied.get((document.source, document.id))}
        for arrival, document in first_reports(analysis, found, found.sources)
    ]


@question("absent_sources")
def absent_sources(analysis: Analysis, story: int) -> list[Absence]:
    """List the sources that have nothing on a story, though they `covered` most of the `comparable` ones."""
    story = describe_story(analysis, story).story
    return _absent(analysis, (story,)).get(story, [])


def follow_stories(analysis: Analysis, stories: Sequence[Story]) -> dict[int, Spread]:
    """Return each story's spread by its id, up to the end of the period. No filter changes the answer."""
    if not (ids := tuple(story.story for story in stories)):
        return {}
    tables, arrivals = story_tables(analysis), story_arrivals(analysis, ids)
    activity, absent = _activity(analysis, ids), _absent(analysis, ids)
    left_out = analysis.snapshot.execute(
        f"""SELECT story, list(source ORDER BY source) FROM {tables.coverage} ANTI JOIN {tables.arrivals}
        USING (story, source) WHERE story IN {ids} GROUP BY story"""
    )
    strays = dict(left_out.fetchall())
    return {
        story: Spread(
            arrivals=[arrival for arrival, _ in arrivals[story]],
            activity=activity[story],
            absent=absent.get(story, []),
            can_tell=story in absent,
            left_out=strays.get(story, []),
        )
        for story in ids
    }


def first_reports(analysis: Analysis, story: Story, limit: int, offset: int = 0) -> list[tuple[Arrival, Document]]:
    """Return each source's first document on a story, in order of arrival."""
    shown = story_arrivals(analysis, [story.story])[story.story][offset : offset + limit]
    documents = fetch_documents(analysis, [key for _, key in shown])
    return [(arrival, document) for (arrival, _), document in zip(shown, documents, strict=True)]


def _activity(analysis: Analysis, stories: tuple[int, ...]) -> dict[int, list[int]]:
    tables = story_tables(analysis)
    rows = analysis.snapshot.execute(
        f"""SELECT story, step, count(*) FROM (
            SELECT story, floor({LIFE_STEPS} * delay / (max(delay) OVER (PARTITION BY story) + 1))::INT AS step
            FROM (SELECT story, greatest(epoch(time) - epoch(first_time), 0) AS delay
                  FROM {tables.documents} JOIN (SELECT story, first_time FROM {tables.stories}) USING (story)
                  WHERE story IN {stories} AND {analysis.plausibly_dated})) GROUP BY ALL"""
    ).fetchall()
    activity = {story: [0] * LIFE_STEPS for story in stories}
    for story, step, documents in rows:
        activity[story][step] = documents
    return activity


def _absent(analysis: Analysis, stories: tuple[int, ...]) -> dict[int, list[Absence]]:
    """Return the absences from each story that has enough others like it.

    A source counts only if it was being read at the time, and writes about the story's topic at other times. One
    that reported a related story meanwhile may have covered this in it, and is not named.
    """
    tables = story_tables(analysis)
    coverage = tables.coverage
    rows = analysis.snapshot.execute(
        f"""WITH spread AS (
            SELECT story, topic, theme, sources, first_time, last_time
            FROM (SELECT * REPLACE (main_topic AS topic) FROM {tables.stories} WHERE sources >= {_FEWEST_SOURCES})
            LEFT JOIN (SELECT topic, theme FROM stored.catalogue) USING (topic)),
        peers AS (
            SELECT own.story, own.topic, peer.story AS peer, own.first_time, own.last_time
            FROM spread AS own JOIN spread AS peer
              ON peer.sources BETWEEN own.sources / 4 AND own.sources * {_LARGEST_PEER} AND peer.story <> own.story
            WHERE own.story IN {stories}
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
            FROM {coverage} AS theirs
            JOIN (SELECT story, main_topic AS topic FROM {tables.stories}) AS head USING (story)
            GROUP BY head.topic, source),
        usual AS (
            SELECT peers.story, peers.topic, source, count(*) AS covered
            FROM peers JOIN {coverage} AS theirs ON theirs.story = peer JOIN lives USING (source)
            WHERE began <= peers.last_time AND ended >= peers.first_time - INTERVAL 1 DAY GROUP BY ALL),
        nearby AS (
            SELECT own.story, source FROM {tables.stories} AS own JOIN {tables.stories} AS other USING (main_topic)
            JOIN {coverage} AS theirs ON theirs.story = other.story
            WHERE own.story IN {stories} AND theirs.last_time >= own.first_time AND theirs.first_time <= own.last_time
              AND (list_contains(own.related, other.story) OR list_contains(other.related, own.story))),
        absent AS (
            SELECT story, source, covered FROM usual JOIN sizes USING (story)
            ANTI JOIN {coverage} USING (story, source) ANTI JOIN nearby USING (story, source)
            LEFT JOIN beats USING (topic, source)
            WHERE covered >= {_USUALLY} * comparable
              AND (share >= {_ON_ITS_BEAT} * size OR covered >= {_ALWAYS} * comparable))
        SELECT story, source, covered, comparable FROM sizes LEFT JOIN absent USING (story)
        WHERE comparable >= {_FEWEST_PEERS} ORDER BY covered DESC, source"""
    ).fetchall()
    absent: dict[int, list[Absence]] = {story: [] for story, *_ in rows}
    for story, *absence in rows:
        if absence[0] is not None:
            absent[story].append(Absence(*absence))
    return absent
