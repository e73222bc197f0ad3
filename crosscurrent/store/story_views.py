"""The view `stories`: what the tracker stored of each story, with what its documents say."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd

from crosscurrent.store.catalogue import Edit, Redirects

_HEADLINE_CHARACTERS = 240
_FIRST_LINE = "coalesce(nullif(title, ''), regexp_extract(text, '\\S[^\\n]*'))"

# If the document that the tracker named has expired, or left the story, the story's earliest takes its place.
STORIES = f"""
    WITH tracked AS (FROM stored.story_rows),
    counted AS (
        SELECT story, count(*) AS documents, count(DISTINCT source) AS sources, max(time) AS last_time,
               min({{'other': number IS DISTINCT FROM headline, 'time': time, 'number': number}}) AS central,
               min({{'other': number IS DISTINCT FROM first_report, 'time': time, 'number': number, 'source': source}})
                   AS first
        FROM documents LEFT JOIN tracked USING (story) WHERE story IS NOT NULL GROUP BY story),
    filed AS (
        SELECT story, min({{'fewer': -documents, 'topic': topic}}).topic AS topic
        FROM (SELECT story, topic, count(*) AS documents FROM documents WHERE topic IS NOT NULL GROUP BY ALL)
        GROUP BY story),
    headlines AS (
        SELECT number, if(length(line) <= {_HEADLINE_CHARACTERS}, line,
                          regexp_replace(left(line, {_HEADLINE_CHARACTERS}), '\\s+\\S{{0,30}}$', '') || '…') AS headline
        FROM (SELECT number, {_FIRST_LINE} AS line
              FROM stored.all_documents SEMI JOIN counted ON number = central.number)),
    relations AS (
        SELECT story, list(earlier ORDER BY place) AS related
        FROM (SELECT link.story, coalesce(map.story, link.earlier) AS earlier, min(place) AS place
              FROM (SELECT story, unnest(ids)::BIGINT AS earlier, generate_subscripts(ids, 1) AS place
                    FROM (SELECT story, string_split(related, ',') AS ids FROM tracked WHERE related <> '')) AS link
              LEFT JOIN stored.story_map AS map ON map.stored_story = link.earlier GROUP BY ALL)
        WHERE earlier <> story AND earlier IN (SELECT story FROM counted) GROUP BY story)
    SELECT story, topic, headlines.headline, documents, sources, first.source AS first_source, first.time AS first_time,
           last_time, announced, central.number AS headline_number, first.number AS first_report,
           coalesce(related.related, []) AS related, coalesce(open, false) AS open
    FROM counted LEFT JOIN tracked USING (story) LEFT JOIN filed USING (story)
    LEFT JOIN relations AS related USING (story) LEFT JOIN headlines ON headlines.number = central.number"""


def add_story_tables(database: duckdb.DuckDBPyConnection, edits: Sequence[Edit]) -> None:
    """`story_rows` has the stories that were not merged away; `story_map` leads from the rest to one of those."""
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
    database.execute("CREATE TABLE stored.story_map (stored_story BIGINT, story BIGINT)")
    database.from_df(pd.DataFrame({"stored_story": merged, "story": into})).insert_into("stored.story_map")
