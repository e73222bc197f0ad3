"""Takes the traces of deleted documents out of all that was made from them: tables, checkpoints, spools and alerts."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
import pandas as pd

from crosscurrent.actors.checkpoint import SavedState
from crosscurrent.actors.lexicon import Lexicon
from crosscurrent.filesystem import Folder
from crosscurrent.ingest.pushed import POSITION
from crosscurrent.ingest.spool import Segments
from crosscurrent.models.contract import State
from crosscurrent.models.group import SamplerKey
from crosscurrent.pipeline.deletion.vocabulary import Forgotten
from crosscurrent.store.checkpoints import States
from crosscurrent.store.manifest import Progress
from crosscurrent.store.schema import WORD_SEPARATOR

_QUOTING_COLUMNS = ("word", "text")  # a row goes with its cell
_QUOTING_KEYS = ("headline", "title", "text", "name", "sentence", "summary", "url", "words")  # of an alert
_LOST_DESCRIPTION = "An edit of documents that have since been deleted."


@dataclass
class Gone:
    """What a deletion takes away."""

    words: Forgotten
    documents: set[tuple[str, str]] = field(default_factory=set)  # by source and id
    subjects: set[tuple[str, int]] = field(default_factory=set)  # the topics and themes that lose a document
    kept_subjects: set[tuple[str, int]] = field(default_factory=set)  # and those that keep one
    samplers: set[SamplerKey] = field(default_factory=set)  # whose windows are closed


def cleaned_table(table: str, frame: pd.DataFrame, gone: Gone) -> pd.DataFrame:
    """Return the rows without their traces, or the frame itself if it has none."""

    def shows(column: str) -> pd.Series:
        traces = [cell for cell in frame[column].unique() if isinstance(cell, str) and gone.words.shows_in(cell)]
        return frame[column].isin(traces)

    is_gone, changes = pd.Series(False, frame.index), {}
    for column in frame.columns.intersection(_QUOTING_COLUMNS):
        is_gone |= shows(column)
    if {"source", "id"} <= set(frame):
        is_gone |= pd.Series(
            [key in gone.documents for key in zip(frame["source"], frame["id"], strict=True)], dtype=bool
        )
    if "words" in frame and shows("words").any():
        changes["words"] = frame["words"].map(lambda words: _kept_words(words, gone), na_action="ignore")
    if table == "edits" and "description" in frame and shows("description").any():
        changes["description"] = frame["description"].mask(shows("description"), _LOST_DESCRIPTION)
    if table == "names":
        subjects = pd.Series(zip(frame["level"], frame["id"], strict=True), dtype=object)
        is_gone |= shows("name") | (subjects.isin(gone.subjects) & ~subjects.isin(gone.kept_subjects))
        # A sentence may be of a document that has since changed topic, so all go. With no size, each is named again.
        changes |= {"sentence": pd.Series(None, frame.index, object), "documents": 0}
        is_stale = subjects.isin(gone.subjects) | shows("generated_name") | shows("summary")
        changes |= {name: frame[name].mask(is_stale, None) for name in ("generated_name", "summary", "generated_by")}
    return frame.assign(**changes)[~is_gone] if changes or is_gone.any() else frame


def cleaned_state(parts: States, gone: Gone) -> States:
    """Return a checkpoint's parts without their traces."""
    saved = SavedState.from_parts(parts)
    lexicon = Lexicon(saved.lexicon)
    lexicon.forget(gone.words.shows_in)
    texts = {
        shard: replace(memory, passages={k: p for k, p in memory.passages.items() if not gone.words.shows_in(p.text)})
        for shard, memory in saved.texts.items()
    }
    if saved.coordinator and "vocabulary" in saved.coordinator:
        parts[json.dumps(["coordinator"])] = _cleaned_sample(saved.coordinator, gone)
    closed = {json.dumps(["sampler", *key]) for key in gone.samplers}
    kept = {name: state for name, state in parts.items() if name not in closed}
    return kept | SavedState(lexicon=lexicon.states(), texts=texts).parts()


def _cleaned_sample(state: State, gone: Gone) -> State:
    """Return the state of the model of mentions, without the sampled documents that have a forgotten word."""
    from crosscurrent.models.mentions.passages import Passages  # slow to load

    sample = Passages.from_state(state)
    columns = [column for column, word in enumerate(sample.vocabulary) if gone.words.shows_in(word.form)]
    kept = np.setdiff1d(np.arange(sample.document_count), sample.documents[sample.words[:, columns].sum(axis=1) > 0])
    return state | sample.take(kept).state() | {"sources": state["sources"][kept]}


def clean_spools(folder: Folder, progress: Progress) -> None:
    """Blank the committed records in every spool. The newest file of each stays, since it says how to go on."""
    for name, positions in progress.positions.items():
        spool = Folder(folder.url(f"spool/{quote(name, safe='')}"))
        for key, position in positions.items() if spool.names("") else ():
            segments = Segments(spool, "" if key == POSITION else key)
            for start in segments.starts() if isinstance(position, int) else ():
                with suppress(FileNotFoundError, ValueError):
                    content = segments.read(start)
                    records = content.get("items") or content.get("records") or []
                    read = records[: max(0, position - start)]
                    if read != (blanks := [dict.fromkeys(record) for record in read]):
                        records[: len(read)] = blanks
                        segments.overwrite(start, content)


def clean_alerts(folder: Folder, gone: Gone) -> None:
    """Take deleted documents out of the alerts that are still owed."""
    for receiver in folder.names("alerts"):
        segments = Segments(folder, f"alerts/{receiver}")
        for number in segments.starts():
            with suppress(FileNotFoundError, orjson.JSONDecodeError):
                content = segments.read(number)
                if (cleaned := _cleaned_json(content, gone)) != content:
                    segments.overwrite(number, cleaned)


def _cleaned_json(value: Any, gone: Gone, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _cleaned_json(each, gone, name) for name, each in value.items()}
    if isinstance(value, list):
        kept = (each for each in value if not (isinstance(each, dict) and _names_a_deleted_document(each, gone)))
        return [_cleaned_json(each, gone, key) for each in kept]
    return "" if isinstance(value, str) and key.endswith(_QUOTING_KEYS) and gone.words.shows_in(value) else value


def _names_a_deleted_document(example: dict[str, Any], gone: Gone) -> bool:
    return "text" in example and (example.get("source"), example.get("id")) in gone.documents


def _kept_words(words: str, gone: Gone) -> str:
    return WORD_SEPARATOR.join(word for word in words.split(WORD_SEPARATOR) if not gone.words.shows_in(word))
