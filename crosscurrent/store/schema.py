"""The columns of the stored tables, as DuckDB types.

A new column goes at the end of its table. Older files read with nulls there, so nothing is migrated.
"""

_DOCUMENT = {
    "source": "VARCHAR",
    "id": "VARCHAR",
    "time": "TIMESTAMPTZ",
    "title": "VARCHAR",
    "text": "VARCHAR",
    "url": "VARCHAR",
    "topic": "BIGINT",
    "first_topic": "BIGINT",
    "confidence": "DOUBLE",
    "reason": "VARCHAR",
    "label": "VARCHAR",
    "time_origin": "VARCHAR",
    "round": "BIGINT",
    "sequence": "BIGINT",
    "attributes": "VARCHAR",
    "language": "VARCHAR",
    "story": "BIGINT",
    "first_story": "BIGINT",
    "number": "BIGINT",
    "fingerprint": "BIGINT",
    "mentions": "VARCHAR",
    "copy_of": "BIGINT",
}
_WORD = {"source": "VARCHAR", "rank": "BIGINT", "word": "VARCHAR", "weight": "DOUBLE", "hash": "UBIGINT"}
_STORY = {
    "story": "BIGINT",
    "merged_into": "BIGINT",
    "announced": "TIMESTAMPTZ",
    "headline": "BIGINT",
    "first_report": "BIGINT",
    "related": "VARCHAR",
    "split_from": "BIGINT",
    "turns": "VARCHAR",  # JSON, if it has more than one
}

SCHEMAS: dict[str, dict[str, str]] = {
    "documents": _DOCUMENT,
    "window": _DOCUMENT | {"shard": "BIGINT", "tokens": "BLOB", "sampler": "VARCHAR"},
    "rejects": {
        "source": "VARCHAR",
        "id": "VARCHAR",
        "position": "VARCHAR",
        "reason": "VARCHAR",
        "detail": "VARCHAR",
        "record": "VARCHAR",
    },
    "events": {
        "round": "BIGINT",
        "kind": "VARCHAR",
        "id": "BIGINT",
        "merged_into": "BIGINT",
        "theme": "BIGINT",
        "words": "VARCHAR",
    },
    "live_topics": {
        "topic": "BIGINT",
        "theme": "BIGINT",
        "weight": "DOUBLE",
        "established": "BOOLEAN",
        "seed": "VARCHAR",
    },
    "topic_words": {"topic": "BIGINT"} | _WORD,
    "theme_words": {"theme": "BIGINT"} | _WORD,
    "noise_words": _WORD,
    "open_stories": _STORY,
    "ended_stories": _STORY,
    "metrics": {"time": "TIMESTAMPTZ", "round": "BIGINT", "source": "VARCHAR", "metric": "VARCHAR", "value": "DOUBLE"},
    "watch_edits": {"time": "TIMESTAMPTZ", "name": "VARCHAR", "where": "VARCHAR"},  # a null filter deletes the watch
    "edits": {
        "time": "TIMESTAMPTZ",
        "action": "VARCHAR",
        "topic": "BIGINT",
        "merged_into": "BIGINT",
        "name": "VARCHAR",
        "edit": "BIGINT",
        "theme": "BIGINT",
        "story": "BIGINT",
        "undoes": "BIGINT",
        "documents": "BIGINT",
        "description": "VARCHAR",
    },
    "boilerplate": {"text": "VARCHAR", "documents": "BIGINT", "source": "VARCHAR"},
    "moves": {
        "edit": "BIGINT",
        "source": "VARCHAR",
        "sequence": "BIGINT",
        "topic": "BIGINT",
        "story": "BIGINT",
        "was": "BIGINT",
        "start": "BIGINT",  # these three, of a passage whose tone was corrected
        "end": "BIGINT",
        "tone": "DOUBLE",
    },
    "erasures": {"source": "VARCHAR", "sequence": "BIGINT"},
    "erased_rejects": {"digest": "UBIGINT"},  # of the record
    "lessons": {"source": "VARCHAR", "sequence": "BIGINT", "language": "VARCHAR", "words": "BLOB", "pieces": "BLOB"},
    "names": {
        "level": "VARCHAR",
        "id": "BIGINT",
        "name": "VARCHAR",
        "sentence": "VARCHAR",
        "words": "VARCHAR",
        "documents": "BIGINT",
        "generated_name": "VARCHAR",
        "summary": "VARCHAR",
        "generated_by": "VARCHAR",
    },
    "text_index": {"key": "VARCHAR", "word": "VARCHAR", "block": "BIGINT", "places": "BLOB"},
    "spellings": {"level": "VARCHAR", "id": "BIGINT", "source": "VARCHAR", "hash": "UBIGINT", "word": "VARCHAR"},
}

# Between the words of a list that is kept in one cell.
WORD_SEPARATOR = ", "
