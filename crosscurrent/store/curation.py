"""Users' edits. Each is a row of the `edits` table, which readers lay over the model's results."""

import time
from collections.abc import Sequence

from crosscurrent.errors import UserError
from crosscurrent.store.catalogue import Edit
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.queries.analysis import Analysis

LONGEST_NAME = 200


def rename(analysis: Analysis, topic: int, name: str) -> None:
    """An empty name gives the topic back to its key words."""
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    if len(name) > LONGEST_NAME:
        raise UserError(f"a name is at most {LONGEST_NAME} characters long")
    _record(analysis, [Edit("rename", analysis.entry(topic).topic, None, name or None)])


def merge(analysis: Analysis, topics: Sequence[int], into: int) -> None:
    survivor = analysis.entry(into).topic
    merged = {analysis.entry(topic).topic for topic in topics} - {survivor}
    if not merged:
        raise UserError(f"there is nothing to merge: that is topic {survivor} already")
    _record(analysis, [Edit("merge", topic, survivor, None) for topic in sorted(merged)])


def hide(analysis: Analysis, topics: Sequence[int], hidden: bool = True) -> None:
    _record(analysis, [Edit("hide" if hidden else "show", analysis.entry(topic).topic, None, None) for topic in topics])


def _record(analysis: Analysis, edits: Sequence[Edit]) -> None:
    # Edits apply in the order of their times, which another machine's clock must not upset.
    [(latest,)] = analysis.snapshot.execute("SELECT coalesce(epoch(max(time)), 0) FROM edits").fetchall()
    now = max(time.time(), latest + 0.001)
    analysis.snapshot.store.append({"edits": encode_rows("edits", [(now, *edit) for edit in edits])})
