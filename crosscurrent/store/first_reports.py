"""The one rule for who had a story first, as SQL.

The first report is the earliest that is surely about the story, is no preview, and has a time that can be believed.
"""

DOUBT_SECONDS = 86_400  # a report whose time is in doubt counts as this much later
_PACK_SECONDS = 5400  # within which three sources take up a story that has broken
_LARGEST_OFFSET_SECONDS = 14 * 3600  # of any time zone
_CHANCE_LEADS, _CHANCE_SHARE, _LEAST_SHARE = 3, 0.12, 0.18  # of the packs that a source is near: more are no luck
_PREVIEW_SECONDS = 12 * 3600  # the least silence after a preview...
_PREVIEW_GAP = 3  # ...which is also this many times as long as half of the other reports then took
_MOST_PREVIEWS = 1 / 3  # of a story's reports
_SECOND_SECONDS, _THIRD_SECONDS = 3 * 3600, 8 * 3600  # a report that was followed later may be of something else

# The end of a run's first 300 documents, unless it is small. A story that starts among them may be older than the run.
_OPENING = "if(count(time) >= 1000, min(time, 300)[300], NULL)"

# A date with no hour is stored as midnight, in UTC or in the run's zone. The first test spares most rows the second.
LACKS_HOUR = """CASE WHEN epoch_us(time) % 900000000 <> 0 THEN false
    ELSE epoch_us(time) % 86400000000 = 0 OR timezone(run_zone(), time)::TIME = TIME '00:00' END"""


def wrong_clocks(documents: str) -> str:
    """Return a query for the sources that time and again lead, by hours, stories that the others then have at once."""
    return f"""
        WITH takes AS (
            SELECT story, source, epoch(time) AS second FROM {documents} WHERE story IS NOT NULL
            QUALIFY coalesce(second - lag(second) OVER (PARTITION BY story, source ORDER BY second) > 86400, true)),
        packs AS (
            SELECT story, second AS broke FROM (
                FROM takes
                QUALIFY lead(second, 2) OVER (PARTITION BY story ORDER BY second) - second <= {_PACK_SECONDS})
            QUALIFY coalesce(second - lag(second) OVER (PARTITION BY story ORDER BY second) > 86400, true)),
        leads AS (
            SELECT source, broke - second BETWEEN {_PACK_SECONDS} AND {_LARGEST_OFFSET_SECONDS} AND count_if(
                       broke - second BETWEEN 1 AND {_LARGEST_OFFSET_SECONDS}) OVER (PARTITION BY story, broke) <= 2
                       AS led
            FROM takes JOIN packs USING (story) WHERE abs(broke - second) < 86400)
        SELECT source FROM leads GROUP BY source
        HAVING count_if(led) >= greatest({_CHANCE_LEADS} + {_CHANCE_SHARE} * count(*), {_LEAST_SHARE} * count(*))"""


def arrivals(documents: str) -> str:
    """Return a query for each source's first report of each story, from a relation like the view `documents`.

    `place` counts from 1. `doubt` is null, "date" (it has no hour) or "clock" (its source's is wrong). `standing` is
    that of the story's first report: "sure", "tied" (to the minute, with those in `tied_with`) or "unsure".
    """
    return f"""
        WITH nominated AS (
            SELECT first_report AS number FROM stored.open_stories
            UNION SELECT first_report FROM stored.ended_stories WHERE merged_into IS NULL),
        surely AS (
            SELECT story, min(time) AS since FROM {documents} SEMI JOIN nominated USING (number) GROUP BY story),
        reports AS MATERIALIZED (
            SELECT *, epoch(time) + if(doubt IS NULL, 0, {DOUBT_SECONDS}) AS second FROM (
                SELECT story, source, sequence, round, number, time,
                       CASE WHEN {LACKS_HOUR} THEN 'date'
                            WHEN source IN ({wrong_clocks(documents)}) THEN 'clock' END AS doubt
                FROM {documents} LEFT JOIN surely USING (story)
                WHERE story IS NOT NULL AND time >= coalesce(since, time))),
        starts AS (
            SELECT story, previews, seconds[previews + 1] AS start
            FROM (SELECT story, seconds, coalesce(list_max([
                      n FOR n IN range(1, floor({_MOST_PREVIEWS} * len(seconds))::BIGINT + 1)
                      IF seconds[n + 1] - seconds[n] > greatest(
                          {_PREVIEW_SECONDS}, {_PREVIEW_GAP} * (seconds[(n + 2 + len(seconds)) // 2] - seconds[n + 1]))
                      ]), 0) AS previews
                  FROM (SELECT story, list_sort(list(epoch(time))) AS seconds FROM reports GROUP BY story))),
        firsts AS (
            FROM reports JOIN starts USING (story) WHERE second >= start
            QUALIFY row_number() OVER (PARTITION BY story, source ORDER BY second, number) = 1),
        placed AS (
            SELECT *, row_number() OVER (PARTITION BY story ORDER BY second, number) AS place,
                   min(second) OVER (PARTITION BY story) AS won, floor(second / 60) = floor(won / 60) AS is_first
            FROM firsts),
        judged AS (
            SELECT story, CASE
                WHEN any_value(previews) > 0 OR min(time) <= (SELECT {_OPENING} FROM {documents})
                  OR bool_or(doubt = 'date' AND second > won AND epoch(time) <= won)
                  OR bool_or(doubt IS NULL AND (place = 2 AND second - won > {_SECOND_SECONDS}
                                                OR place = 3 AND second - won > {_THIRD_SECONDS})) THEN 'unsure'
                WHEN count_if(is_first) > 1 THEN 'tied' ELSE 'sure' END AS standing,
                coalesce(list(source ORDER BY place) FILTER (is_first AND place > 1), []) AS tied_with
            FROM placed GROUP BY story)
        SELECT story, source, sequence, round, number, time, doubt, place, is_first, standing, tied_with
        FROM placed JOIN judged USING (story)"""
