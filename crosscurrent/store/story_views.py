"""The views `stories` and `turns`: what the tracker stored of each story, with what its documents say."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd

from crosscurrent.store.catalogue import Edit, Redirects
from crosscurrent.store.first_reports import arrivals
from crosscurrent.store.headlines import with_headline
from crosscurrent.store.schema import WORD_SEPARATOR

_LEAD_CHARACTERS, _STEM_LETTERS = 200, 5
_STORED_TURNS = '[{"time": "DOUBLE", "first_report": "BIGINT", "headline": "BIGINT", "announced": "DOUBLE"}]'

# A column of the view `documents`, which joins `stored.turn_starts`.
TURN = """if(document.story IS NULL, NULL, coalesce(
    len(list_filter(turn_starts.starts, lambda start: start <= document.time)), 0)) AS turn"""


def _in_lead(word: str) -> str:
    """Return SQL for whether `lead` has some form of a word. In Latin letters, it must start a word there."""
    return f"contains(lead, if(unicode({word}) < 768, ' ', '') || {word}[:{_STEM_LETTERS}])"


def stories_of(documents: str, first_reports: str, tracked: str = "stored.story_rows") -> str:
    """Return a query for the stories of a relation like the view `documents`, given its `first_reports.arrivals`.

    If the document that `tracked` names as the headline is not there, the story's earliest takes its place.
    `main_topic` has most of a story's documents. It is the story's `topic` only if it has half of them and is about
    the story: it is mostly this story, or the headline or the lead has its first key word and a word of its name.
    """
    return f"""
    WITH tracked AS (FROM {tracked}),
    counted AS (
        SELECT story, count(*) AS documents, count(DISTINCT source) AS sources, max(time) AS last_time,
               1 + count(DISTINCT turn) FILTER (turn > 0) AS turn_count,
               min({{'other': number IS DISTINCT FROM headline, 'time': time, 'number': number}}) AS central
        FROM {documents} LEFT JOIN tracked USING (story) WHERE story IS NOT NULL GROUP BY story),
    filed AS (
        SELECT story, topic AS main_topic, count(*) AS held, sum(held) OVER (PARTITION BY topic) AS topic_size
        FROM {documents} WHERE topic IS NOT NULL
        GROUP BY story, topic QUALIFY row_number() OVER (PARTITION BY story ORDER BY held DESC, topic) = 1),
    subjects AS (
        SELECT topic AS main_topic, split_part(lower(words), '{WORD_SEPARATOR}', 1) AS key_word,
               regexp_extract_all(lower(coalesce(found_name, words)), '[\\pL\\pN]+') AS name_words
        FROM stored.catalogue LEFT JOIN (
            SELECT id AS topic, min(name) AS found_name FROM stored.names WHERE level = 'topic' GROUP BY id)
        USING (topic)),
    headlines AS (
        SELECT number, headline, regexp_replace(
                   lower(concat(' ', headline, ' ', left(text, {_LEAD_CHARACTERS}))), '\\pP', ' ', 'g') AS lead
        FROM ({with_headline("(FROM stored.all_documents SEMI JOIN counted ON number = central.number)")})),
    relations AS (
        SELECT story, list(earlier ORDER BY place) AS related
        FROM (SELECT link.story, coalesce(map.story, link.earlier) AS earlier, min(place) AS place
              FROM (SELECT story, unnest(ids)::BIGINT AS earlier, generate_subscripts(ids, 1) AS place
                    FROM (SELECT story, string_split(related, ',') AS ids FROM tracked WHERE related <> '')) AS link
              LEFT JOIN stored.story_map AS map ON map.stored_story = link.earlier GROUP BY ALL)
        WHERE earlier <> story AND earlier IN (SELECT story FROM counted) GROUP BY story)
    SELECT story,
           if(2 * held >= documents
              AND (2 * held > topic_size
                   OR {_in_lead("key_word")} AND list_bool_or([{_in_lead("w")} FOR w IN name_words])),
              main_topic, NULL) AS topic,
           headlines.headline, documents, sources, first.source AS first_source, first.time AS first_time,
           last_time, announced, central.number AS headline_number, first.number AS first_report,
           coalesce(related.related, []) AS related, coalesce(open, false) AS open,
           first.standing AS first_standing, main_topic, turn_count AS turns,
           nullif(coalesce(origin, split_from), story) AS split_from
    FROM counted LEFT JOIN tracked USING (story) LEFT JOIN filed USING (story) LEFT JOIN subjects USING (main_topic)
    JOIN (FROM {first_reports} WHERE place = 1) AS first USING (story)
    LEFT JOIN (SELECT stored_story AS split_from, story AS origin FROM stored.story_map) USING (split_from)
    LEFT JOIN relations AS related USING (story) LEFT JOIN headlines ON headlines.number = central.number"""


def turns_of(documents: str, first_reports: str) -> str:
    """Return a query for the turns of the stories in a relation. The arguments are those of `stories_of`.

    A story's first turn has the story's first report.
    """
    return f"""
    WITH tracked AS (
        SELECT story, 0 AS turn, headline, announced FROM stored.story_rows WHERE turns IS NULL
        UNION ALL SELECT story, turn, headline, announced FROM stored.turn_rows),
    counted AS (
        SELECT story, turn, count(*) AS documents, count(DISTINCT source) AS sources, max(time) AS last_time,
               any_value(announced) AS announced, min({{'time': time, 'number': number, 'source': source}}) AS earliest,
               min({{'other': number IS DISTINCT FROM headline, 'time': time, 'number': number}}) AS central
        FROM {documents} LEFT JOIN tracked USING (story, turn) WHERE story IS NOT NULL GROUP BY story, turn),
    firsts AS (
        SELECT story AS first_of, {{'time': time, 'number': number, 'source': source}} AS report
        FROM {first_reports} WHERE place = 1),
    headlines AS ({with_headline("(FROM stored.all_documents SEMI JOIN counted ON number = central.number)")})
    SELECT story, turn, first.time AS time, headline, documents, sources, last_time, first.source AS first_source,
           first.number AS first_report, central.number AS headline_number, announced
    FROM (SELECT counted.*, if(turn = 0 AND report.time <= last_time, report, earliest) AS first
          FROM counted LEFT JOIN firsts ON first_of = story)
    LEFT JOIN (SELECT number, headline FROM headlines) ON number = central.number"""


STORIES = stories_of("documents", f"({arrivals('documents')})")
TURNS = turns_of("documents", f"({arrivals('documents')})")


def add_story_tables(database: duckdb.DuckDBPyConnection, edits: Sequence[Edit]) -> None:
    """Add `story_rows`, the stories that were not merged away, `story_map`, which leads to them, and their turns."""
    merges = database.execute("SELECT story, merged_into FROM stored.ended_stories WHERE merged_into IS NOT NULL")
    merged, into = (np.asarray(column, np.int64) for column in merges.fetchnumpy().values())
    index = pd.Index(merged)
    while ((places := index.get_indexer(into)) >= 0).any():
        into = np.where(places >= 0, into[places], into)
    by_users = Redirects()
    for edit in edits:
        if edit.action == "merge_stories" and not edit.undone:
            pair = [id_ for id_ in (edit.story, edit.merged_into) if id_ is not None]
            by_users.merge(*(int(into[index.get_loc(id_)]) if id_ in index else id_ for id_ in pair))
    gone = np.array(list(by_users.target), np.int64)
    merged, into = np.concatenate([merged, gone]), np.concatenate([into, gone])
    for place in np.flatnonzero(np.isin(into, gone)):
        into[place] = by_users.resolve(int(into[place]))
    database.execute(
        f"""CREATE VIEW stored.story_rows AS FROM (
            SELECT *, true AS open FROM stored.open_stories
            UNION ALL SELECT *, false FROM stored.ended_stories WHERE merged_into IS NULL)
        WHERE NOT list_contains({gone.tolist()}::BIGINT[], story)"""
    )
    database.execute(
        f"""CREATE TABLE stored.turn_rows AS
        SELECT story, turn, own.headline, to_timestamp(own.announced) AS announced,
               to_timestamp(own.time - 0.0005) AS start  -- the tracker's times have been rounded
        FROM (SELECT story, unnest(listed) AS own, generate_subscripts(listed, 1) - 1 AS turn
              FROM (SELECT story, from_json(turns, '{_STORED_TURNS}') AS listed
                    FROM stored.story_rows WHERE turns IS NOT NULL));
        CREATE TABLE stored.turn_starts AS
        SELECT story AS turned_story, list(start) AS starts FROM stored.turn_rows WHERE turn > 0 GROUP BY story"""
    )
    database.execute("CREATE TABLE stored.story_map (stored_story BIGINT, story BIGINT)")
    database.from_df(pd.DataFrame({"stored_story": merged, "story": into})).insert_into("stored.story_map")
