"""The views of mentions, which each document stores in one cell.

The cell is JSON: a list of [start, end, topic, tone], with null for no topic or no tone.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import orjson

from crosscurrent.store.catalogue import Edit
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.overlays import MOVING_ACTIONS

SET_TONE = "set_tone"  # the edit
NEUTRAL = 0.2  # a tone nearer to 0 than this is neither positive nor negative

_STORED = """
    SELECT * EXCLUDE (mention), mention[1]::BIGINT AS start, mention[2]::BIGINT AS "end", mention[3]::BIGINT AS topic,
           mention[4] AS tone
    FROM (SELECT source, id, title, text, number, sequence, time, topic AS main_topic,
                 unnest(from_json(mentions, '[["DOUBLE"]]')) AS mention
          FROM stored.modelled_documents)"""

# Moving a document moves the mentions of its main topic, or all its passages if it has no topic.
_MOVED = f"""
    SELECT * REPLACE (if(list_contains(kept_out_of, topic), NULL, topic) AS topic)
    FROM (SELECT * REPLACE (if(topic IS NOT DISTINCT FROM main_topic, coalesce(put_in, topic), topic) AS topic)
          FROM ({_STORED}) LEFT JOIN stored.moved USING (source, sequence))"""


def has_mentions(manifest: Manifest) -> bool:
    return bool(manifest.settings.get("mentions"))


def mention_views(manifest: Manifest, edits: Sequence[Edit]) -> dict[str, str]:
    """Return the SQL of `mentions` and `topic_documents`."""
    has_moves = any(edit.action in MOVING_ACTIONS and not edit.undone for edit in edits)
    stored = _MOVED if has_moves else _STORED
    if corrections := tuple(edit.edit for edit in edits if edit.action == SET_TONE and not edit.undone):
        stored = f"""SELECT * REPLACE (coalesce(given, tone) AS tone) FROM ({stored}) LEFT JOIN (
            SELECT source, sequence, start, "end", arg_max(tone, edit) AS given FROM stored.moves
            WHERE edit IN {corrections} GROUP BY ALL) USING (source, sequence, start, "end")"""
    rows = f"""
        SELECT source, id, start, "end", map.topic, tone, title, text, number, sequence, time, map.theme
        FROM ({stored}) AS mention
        LEFT JOIN stored.topic_map AS map ON map.stored_topic = mention.topic
        {"" if has_mentions(manifest) else "WHERE false"}"""
    passage = 'if("end" = 0, title, substring(text, start + 1, "end" - start))'
    # A merge or a move may give a passage the same topic twice.
    once = """QUALIFY row_number() OVER (PARTITION BY number, start, "end", topic) = 1
        AND (topic IS NOT NULL OR count(topic) OVER (PARTITION BY number, start, "end") = 0)"""
    mentions = f"SELECT * EXCLUDE (title) REPLACE ({passage} AS text) FROM ({rows}) {once}"
    by_topic = f"""
        SELECT document.* REPLACE (raised.topic AS topic, raised.theme AS theme), raised.tone
        FROM documents AS document LEFT JOIN (
            SELECT number, topic, theme, avg(tone) AS tone FROM ({rows}) GROUP BY number, topic, theme
            QUALIFY topic IS NOT NULL OR count(*) OVER (PARTITION BY number) = 1) AS raised USING (number)"""
    whole = "SELECT *, NULL::DOUBLE AS tone FROM documents"
    return {"mentions": mentions, "topic_documents": by_topic if has_mentions(manifest) else whole}


def encode_mentions(mentions: Mapping[str, np.ndarray], documents: int) -> np.ndarray:
    """Return the cell of each of so many documents, from mentions that lie in their documents' order."""
    offsets = np.searchsorted(mentions["document"], np.arange(documents + 1)).tolist()
    start, end, topic, tone = (mentions[name] for name in ("start", "end", "topic", "tone"))
    topics, tones = np.where(topic < 0, None, topic), tone.astype(np.float64).round(3) + 0.0  # type: ignore[call-overload]
    rows = list(zip(start.tolist(), end.tolist(), topics.tolist(), tones.tolist(), strict=True))
    return np.array([orjson.dumps(rows[a:b]).decode() for a, b in pairwise(offsets)], object)
