"""Keeps the tables bounded: which stories to close, and dropping what no story needs."""

import numpy as np

from crosscurrent.models.stories.hyperparameters import (
    MAX_CLOSED_STORIES,
    MAX_IDLE_TERMS,
    MAX_OPEN_STORIES,
    MAX_POSTINGS,
    RATE_MEMORY,
)
from crosscurrent.models.stories.storage import in_use, trimmed
from crosscurrent.models.stories.tables import CLOSED, LINK, NONE, OPEN, PROBE, Tables

MIN_INTERVAL = 8_192  # documents between compactions
MIN_TERM_SHARE = 1 / 2_000  # of a story's documents: a story that never ends must not grow for ever
MIN_CLOSED_WEIGHT = 0.12  # of a closed story's length: it keeps at most 69 terms


def is_due(tables: Tables) -> bool:
    """Seldom enough that its cost for each document does not grow with the number of stories."""
    totals = tables.totals[0]
    return bool(totals["read"] - totals["compacted"] >= max(MIN_INTERVAL, totals["stories"] // 3))


def surplus_stories(tables: Tables) -> np.ndarray:
    """The rows of the open stories that do not fit: those longest without a document, allowing more for the large."""
    tables = trimmed(tables)
    rows = np.flatnonzero(tables.stories["status"] == OPEN)
    idle = (tables.totals["read"] - tables.stories["last_position"][rows]) / np.sqrt(tables.stories["size"][rows])
    rows = rows[np.argsort(idle, kind="stable")]
    postings = np.bincount(tables.postings["story"][_live_postings(tables.terms)[1]], minlength=len(tables.stories))
    return np.sort(rows[min(MAX_OPEN_STORIES, np.searchsorted(postings[rows].cumsum(), MAX_POSTINGS) + 1) :])


def compacted(tables: Tables) -> Tables:
    """Uses up `tables`. The result has no free rows, and no `slots` until `with_room` has made some."""
    tables = trimmed(tables)
    kept_stories = _stories_to_keep(tables.stories)
    owners, postings = _postings_to_keep(tables, kept_stories)
    window = in_use(tables.documents)
    kept_terms = _terms_to_keep(tables.terms, np.concatenate([owners, tables.document_terms[window]]))

    story_rows, term_rows = np.cumsum(kept_stories) - 1, np.cumsum(kept_terms) - 1
    stories, terms, owners = tables.stories[kept_stories], tables.terms[kept_terms], term_rows[owners]
    postings["story"] = story_rows[postings["story"]]
    tables.document_terms[window] = term_rows[tables.document_terms[window]]
    tables.documents["story"] = np.append(story_rows, NONE)[tables.documents["story"]]
    lengths = np.bincount(owners, minlength=len(terms))
    terms["start"], terms["length"], terms["capacity"] = lengths.cumsum() - lengths, lengths, lengths

    totals = tables.totals
    totals["terms"], totals["stories"], totals["compacted"] = len(terms), len(stories), totals["read"]
    totals["postings"] = totals["links"] = len(postings)
    _fade(terms, totals)
    return tables._replace(
        terms=terms,
        postings=postings,
        links=_link(stories, postings, owners),
        stories=stories,
        members=tables.members[kept_stories],
        centroids=tables.centroids[kept_stories],
    )


def _live_postings(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The term and the place of each."""
    lengths = terms["length"].astype(np.int64)
    owners = np.repeat(np.arange(len(terms)), lengths)
    return owners, np.repeat(terms["start"] - (lengths.cumsum() - lengths), lengths) + np.arange(len(owners))


def _stories_to_keep(stories: np.ndarray) -> np.ndarray:
    kept, closed = stories["status"] == OPEN, np.flatnonzero(stories["status"] == CLOSED)
    kept[closed[np.argsort(stories["last_position"][closed], kind="stable")[-MAX_CLOSED_STORIES:]]] = True
    kept[PROBE] = True
    return kept


def _postings_to_keep(tables: Tables, kept_stories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    owners, places = _live_postings(tables.terms)
    stories, postings = tables.stories, tables.postings.take(places)
    least_count = np.where(kept_stories, MIN_TERM_SHARE * stories["size"], np.inf)
    least_weight = (stories["status"] == CLOSED) * MIN_CLOSED_WEIGHT * np.sqrt(stories["square"].clip(0))
    kept = (postings["count"] > least_count[postings["story"]]) & (
        postings["weight"] >= least_weight[postings["story"]]
    )
    return owners[kept], postings.compress(kept)


def _terms_to_keep(terms: np.ndarray, needed: np.ndarray) -> np.ndarray:
    kept = np.zeros(len(terms), bool)
    kept[needed] = True
    idle = np.flatnonzero(~kept)
    kept[idle[np.argsort(terms["documents"][idle], kind="stable")[-MAX_IDLE_TERMS:]]] = True
    return kept


def _link(stories: np.ndarray, postings: np.ndarray, owners: np.ndarray) -> np.ndarray:
    links, lengths = np.zeros(len(postings), LINK), np.bincount(postings["story"], minlength=len(stories))
    links["term"], links["next"] = owners[np.argsort(postings["story"], kind="stable")], np.arange(1, len(links) + 1)
    ends = lengths.cumsum()
    stories["first_link"], stories["last_link"] = np.where(lengths, ends - lengths, NONE), ends - 1
    links["next"][ends[lengths > 0] - 1] = NONE
    return links


def _fade(terms: np.ndarray, totals: np.ndarray) -> None:
    factor = min(RATE_MEMORY / totals["documents"][0], 1.0)
    for field in ("documents", "stories", "capitals", "lower_case"):
        terms[field] *= factor
    terms["documents"] = terms["documents"].clip(0.5)
    totals["documents"] *= factor
    totals["live_stories"] *= factor
