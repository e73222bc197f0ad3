"""Reads the checkpoint of format 2, whose tracker kept each story's summed terms and not its documents."""

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.stories.terms import word_keys
from crosscurrent.models.stories.window import CAPACITY, KEPT_TERMS, NEIGHBOURS, NONE, SLOTS, empty_window, save_window

_OPEN, _WORD = 0, 0  # as format 2 numbered them
_STAND_INS = 3


def upgraded(state: State) -> State:
    """Return the state in today's form. An open story becomes up to three documents that have its heaviest words.

    They bear the numbers of its first report and its headline. Its stored documents keep their story.
    """
    if "totals.read" not in state:
        return state
    window, keys = empty_window(state["centroids"].shape[1]), word_keys(state["terms.key"])
    old = np.flatnonzero((state["stories.status"] == _OPEN) & (state["stories.size"] > 0))
    old = old[np.argsort(state["stories.last_position"][old], kind="stable")][-CAPACITY:]
    counts = state["stories.size"][old].clip(max=_STAND_INS if _STAND_INS * len(old) < CAPACITY else 1)
    owners, firsts, is_word = old.repeat(counts), counts.cumsum() - counts, state["terms.kind"] == _WORD

    window.habits["documents"], window.habits["counted"] = len(owners), state["totals.documents"]
    window.habits["log_gap"] = state["totals.usual_log_gap"]
    for field, former in (("documents", "terms.documents"), ("novel", "terms.stories")):
        window.rates[field][keys[is_word] % SLOTS] = state[former][is_word].clip(1, 65_535)

    documents, headlines = window.held, state["stories.headline"][owners]
    documents["number"] = np.where(headlines == NONE, state["stories.founder"][owners], headlines)
    documents["time"] = state["stories.last_time"][owners]
    has_first = firsts[state["stories.first_report"][old] != NONE]
    documents["number"][has_first] = state["stories.first_report"][owners[has_first]]
    documents["time"][has_first] = state["stories.first_report_time"][owners[has_first]]
    documents["story"], documents["is_fixed"], documents["copy_of"] = state["stories.id"][owners], True, NONE
    documents["words"] = state["stories.words"][owners] / state["stories.size"][owners]
    documents["words"][firsts[counts > 1]] //= 2  # so that the headline stays the same
    documents["root"], documents["next"], documents["degree"] = firsts.repeat(counts), np.arange(len(owners)) + 1, 1
    documents["next"][firsts + counts - 1] = NONE
    window.edges["document"][: len(owners) * NEIGHBOURS] = NONE
    window.vectors[: len(owners)] = np.rint(127 * _unit(state["centroids"][owners]))

    lengths = state["terms.length"].astype(np.int64) * is_word
    terms = np.repeat(np.arange(len(lengths)), lengths)
    places = np.repeat(state["terms.start"] - (lengths.cumsum() - lengths), lengths) + np.arange(len(terms))
    order = np.lexsort((-state["postings.weight"][places], state["postings.story"][places]))
    stories, weights, terms = (
        state["postings.story"][places[order]],
        state["postings.weight"][places[order]],
        terms[order],
    )
    used = 1
    for row, start, end in zip(range(len(owners)), *np.searchsorted(stories, [owners, owners + 1]), strict=True):
        count = int(np.count_nonzero(weights[start:end][:KEPT_TERMS] > 0))
        own = window.postings[used : used + count]
        own["key"], own["weight"] = keys[terms[start : start + count]], _unit(weights[start : start + count])
        documents["start"][row], documents["terms"][row], used = used, count, used + count
    window.habits["postings"] = used

    announced = old[np.isfinite(state["stories.announced"][old])]
    return save_window(window) | {
        "next_id": state["totals.next_id"][0],
        "swept": np.array(-np.inf),
        "announced": state["stories.id"][announced],
        "announced_at": state["stories.announced"][announced],
        "split_from": np.zeros((0, 2), np.int64),
    }


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
