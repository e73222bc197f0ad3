"""Stores a run whose assignments are given, with no model: for timing and testing what reads one."""

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import pandas as pd

from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Progress
from crosscurrent.store.parquet import encode_rows, encode_table
from crosscurrent.store.schema import SCHEMAS

_FILE_ROWS = 25_000  # about what compaction leaves

Words = Mapping[tuple[int, str | None], Sequence[str]]  # by topic and source; None is all sources


def store_run(
    path: str | os.PathLike[str],
    documents: pd.DataFrame,
    words: Words,
    themes: Mapping[int, int],
    settings: Mapping[str, Any] | None = None,
    stories: Sequence[tuple[Any, ...]] = (),
) -> Store:
    """`documents` has `source`, `text`, `topic` and any other stored columns, with times in seconds.

    They are added to those that the run already has. `stories` are rows of the table `ended_stories`.
    """
    store = Store(path)
    counts = Counter(store.latest().progress.documents)
    sequence = documents.groupby("source").cumcount() + documents["source"].map(counts)
    defaults = {"id": sequence.astype(str), "sequence": sequence, "round": 0, "confidence": 1.0}
    defaults["number"] = range(counts.total(), counts.total() + len(documents))
    rows = documents.assign(**{name: defaults.get(name) for name in SCHEMAS["documents"] if name not in documents})
    for start in range(0, len(rows), _FILE_ROWS):
        part = rows.iloc[start : start + _FILE_ROWS].reset_index(drop=True).astype(object)
        store.append({"documents": encode_table("documents", dict(part.where(part.notna(), None).items()))})
    ranked = [
        (*key, rank, word, 1 / rank, crc32(word.removesuffix("s").encode()))
        for key, own in words.items()
        for rank, word in enumerate(own, 1)
    ]
    first_topics = {theme: topic for topic, theme in sorted(themes.items(), reverse=True)}
    leaders = {topic: theme for theme, topic in first_topics.items()}  # a theme has its first topic's words
    store.replace(
        {
            "live_topics": encode_rows("live_topics", [(*pair, 1.0, True, None) for pair in themes.items()]),
            "topic_words": encode_rows("topic_words", ranked),
            "theme_words": encode_rows("theme_words", [(leaders[t], *rest) for t, *rest in ranked if t in leaders]),
        }
    )
    if stories:
        store.append({"ended_stories": encode_rows("ended_stories", stories)})
    counts.update(rows["source"])
    progress = Progress(serial=1, time=time.time(), rounds=int(rows["round"].max()) + 1, documents=counts)
    store.commit(lambda manifest: manifest.replace(progress=progress, settings=dict(settings or {})))
    return store
