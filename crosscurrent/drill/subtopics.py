"""Finds the subtopics of some stored documents, as tables to be stored with the run."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crosscurrent.config import Job, overridden
from crosscurrent.drill.scope import Reading, Scope, read
from crosscurrent.errors import UserError
from crosscurrent.models.contract import NO_TOPIC, KeyWords
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.method import Fit
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.catalogue import name_from
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_frame
from crosscurrent.store.schema import WORD_SEPARATOR

Tables = dict[str, pd.DataFrame]

# Perplexity would go on falling, but nobody reads forty subtopics.
_CANDIDATES = (2, 3, 4, 5, 6, 8, 10, 12)
_LISTED_WORDS = 10
# The run's values for these were meant for its own model.
_NOT_INHERITED = ("mentions", "tone_model", "topics", "themes", "resolution", "seed_topics", "embeddings")


def drill_job(analysis: Analysis, chosen: Mapping[str, Any], overrides: Iterable[str] = ()) -> Job:
    """Return the run's settings, so that words are read as the run read them, with these changes."""
    stored = Job.from_stored(analysis.snapshot.manifest.settings).model_dump(exclude=set(_NOT_INHERITED))
    for model in ("lda", "blda"):
        stored[model]["candidates"] = stored[model]["candidates"] or _CANDIDATES
    return Job.from_stored(overridden({**stored, "model": stored["drill"]["model"], **chosen}, overrides))


def find_subtopics(analysis: Analysis, scope: Scope, job: Job, periodic: bool = False) -> Tables:
    model = job.build_model()
    if not isinstance(model, PooledModel):
        raise UserError(f"a drill-down runs lda, blda or rhdp, not {job.model}")
    reading = read(analysis, scope, job)
    fit = model.fit(reading.tokens, None, np.random.default_rng(job.seed))
    if not fit.findings.topics:
        raise UserError("none of the documents has a usable word")
    subtopics = _subtopics(reading, fit)
    summary = {
        "time": pd.Timestamp.now("UTC").as_unit("us"),
        "model": job.model,
        "theme": None if scope.theme is None else analysis.catalogue.themes.resolve(scope.theme),
        "topic": None if scope.topic is None else analysis.entry(scope.topic).topic,
        "sources": WORD_SEPARATOR.join(scope.sources),
        "since": scope.since or "",
        "until": scope.until or "",
        "documents": len(reading.documents),
        "subtopics": len(subtopics),
        "periodic": periodic,
        "where": (scope.where or "").strip(),
    }
    tables = {
        "drills": pd.DataFrame([summary]).astype({"theme": "Int64", "topic": "Int64"}),
        "subtopics": subtopics,
        "subtopic_documents": _ranked_documents(reading, fit),
    }
    if "perplexity" in fit.findings.tables:
        tables["drill_perplexity"] = pd.DataFrame(fit.findings.tables["perplexity"])
    # Random, since a counter would have to be agreed with a live job's own drill-downs.
    name = secrets.token_hex(4)
    for table in tables.values():
        table.insert(0, "drill", name)
    return tables


def store_drills(store: Store, drills: Sequence[Tables]) -> None:
    """Store the drills' tables in one commit."""
    names = {name for tables in drills for name in tables}
    joined = {name: pd.concat([tables[name] for tables in drills if name in tables]) for name in names}
    store.append({name: encode_frame(table) for name, table in joined.items()})


def _subtopics(reading: Reading, fit: Fit) -> pd.DataFrame:
    """List the subtopics that lead a document. Those with one `aspect` are one dish of rHDP, under several parents."""
    spelling = dict(zip(reading.tokens.words.tolist(), reading.tokens.spellings, strict=True))

    def spelled(lists: Sequence[KeyWords]) -> dict[int, str]:
        pooled = ((each.id, each.words[:_LISTED_WORDS].tolist()) for each in lists if each.source is None)
        return {group: WORD_SEPARATOR.join(map(spelling.__getitem__, words)) for group, words in pooled}

    words, parent_words = spelled(fit.findings.topic_words), spelled(fit.findings.theme_words)
    hierarchy = fit.findings.tables.get("hierarchy")
    aspects = dict(zip(hierarchy["topic"].tolist(), hierarchy["subtopic"].tolist(), strict=True)) if hierarchy else {}
    rows = [
        {
            "subtopic": topic.id,
            "parent": topic.theme,
            "parent_name": name_from(parent_words.get(topic.theme, "")),
            "aspect": aspects.get(topic.id, topic.id),
            "name": name_from(words.get(topic.id, "")),
            "words": words.get(topic.id, ""),
            "documents": int(topic.weight),
        }
        for topic in fit.findings.topics
        if topic.weight
    ]
    return pd.DataFrame(rows)


def _ranked_documents(reading: Reading, fit: Fit) -> pd.DataFrame:
    """Rank each subtopic's documents by confidence and by key words, lest a two-word post come first."""
    topics, confidence, _ = fit.assignments
    corpus = Corpus.encode(reading.tokens, fit.parameters["vocabulary"])
    hits = np.zeros(len(topics))
    for each in fit.findings.topic_words:
        if each.source is None:
            members = np.flatnonzero(topics == each.id)
            hits[members] = corpus.counts[members].sign() @ np.isin(corpus.vocabulary, each.words)
    table = reading.documents[["source", "id"]].assign(subtopic=topics, confidence=confidence.astype(float))
    fitness = pd.Series(confidence * hits / (1 + reading.tokens.lengths) ** 0.25)
    table["rank"] = fitness.groupby(topics).rank(method="first", ascending=False).astype(np.int64)
    table = table[topics != NO_TOPIC].sort_values(["subtopic", "rank"])
    return table[["subtopic", "rank", "source", "id", "confidence"]]
