"""A story's turns, and which of its reports are copies."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import KEY, Document, fetch_documents
from crosscurrent.query.question import question
from crosscurrent.query.stories import describe_story
from crosscurrent.query.story_tables import story_tables


@dataclass(frozen=True)
class Turn:
    story: int
    turn: int  # from 0, in order of time
    time: datetime  # of its first report
    headline: str
    documents: int
    sources: int
    first_source: str
    announced: datetime | None  # the stream's time when it became sure


@question("turns")
def story_turns(analysis: Analysis, story: int) -> list[Turn]:
    """List a story's developments in order of time, each with its headline and the source of its first report."""
    found = describe_story(analysis, story).story
    return list_turns(analysis, [found])[found]


def list_turns(analysis: Analysis, stories: Sequence[int], since: datetime | None = None) -> dict[int, list[Turn]]:
    """Return the stories' turns up to the end of the period. With `since`, only the later turns found from then on."""
    rows = analysis.snapshot.execute(
        f"""SELECT story, turn, time, headline, documents, sources, first_source, announced
        FROM {story_tables(analysis).turns} WHERE story IN {tuple(stories) or "(NULL)"}
          AND ($since::TIMESTAMPTZ IS NULL OR turn > 0 AND announced >= $since) ORDER BY turn""",
        {"since": since},
    ).fetchall()
    turns = defaultdict(list)
    for story, turn, time, headline, documents, sources, first_source, announced in rows:
        time, announced = time.astimezone(analysis.zone), announced and announced.astimezone(analysis.zone)
        turns[story].append(Turn(story, turn, time, headline, documents, sources, first_source, announced))
    return {story: turns[story] for story in stories}


def turn_reports(analysis: Analysis, story: int) -> list[Document]:
    """Return the first report of each of a story's turns."""
    keys = analysis.snapshot.execute(
        f"""SELECT {KEY} FROM stored.all_documents JOIN {story_tables(analysis).turns} AS turns ON number = first_report
        WHERE turns.story = {story:d} ORDER BY turn"""
    ).fetchall()
    return fetch_documents(analysis, keys)


def originals(analysis: Analysis, story: int) -> dict[tuple[str, str], Document]:
    """Return, by source and id, the earliest report of a story that each of its copies repeats nearly word for word."""
    rows = analysis.snapshot.execute(
        f"""WITH reports AS (FROM {story_tables(analysis).documents} WHERE story = {story:d})
        SELECT copy.source, copy.id, original.source, original.sequence, original.round
        FROM reports AS copy JOIN (
            SELECT number, first(number) OVER (PARTITION BY coalesce(fingerprint, number) ORDER BY time, number) AS twin
            FROM reports) AS twins USING (number)
        JOIN reports AS original ON original.number = coalesce(copy.copy_of, twin) AND original.number <> copy.number"""
    ).fetchall()
    return dict(zip((row[:2] for row in rows), fetch_documents(analysis, [row[2:] for row in rows]), strict=True))
