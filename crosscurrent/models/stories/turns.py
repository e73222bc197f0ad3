"""Finds a story's turns as they come: the moment from which its reports share words that the earlier ones lacked."""

from math import log

import numpy as np

from crosscurrent.models.jit import kernel, kernel_part
from crosscurrent.models.stories.terms import WORD_BIT
from crosscurrent.models.stories.window import NONE, Window

FEWEST_BEFORE, FEWEST = 4, 3  # reports that are not copies: in the turn before; and with a new word
RECALLED, MOST_AFTER = 300, 100  # of a story's latest reports: those that are compared; and those that may begin a turn
WORDS = 20  # of a report, the first
LEAST_SHARE, LEAST_RISE = 0.3, 3.0  # a new word is in this share of the turn's reports, so many times its former share
SURE = 12.0  # the log likelihood ratio of the three best new words together
MOST_FOR_RUSH = 6.0  # of that, which can come from a rush of reports after a silence
HOUR = 1 / 24
_SLOTS = 1 << 14


@kernel_part
def _log_likelihood(count: float, total: float) -> float:
    share = count / total
    return total * (share * log(share) + (1 - share) * log(1 - share)) if 0 < count < total else 0.0


@kernel_part
def _rise(after: int, reports_after: int, before: int, reports_before: int) -> float:
    """Return the log likelihood ratio of a word's share having risen, or 0 if it has not risen much."""
    if after * reports_before < LEAST_RISE * before * reports_after:
        return 0.0
    apart = _log_likelihood(after, reports_after) + _log_likelihood(before, reports_before)
    return apart - _log_likelihood(after + before, reports_after + reports_before)


@kernel_part
def _list_words(window: Window, row: int, words: np.ndarray) -> int:
    """Write the slots of a report's first words to `words`. Returns how many."""
    document, count = window.documents[row], 0
    for posting in window.postings[document.start : document.start + document.terms]:
        if posting.key & WORD_BIT and count < WORDS:
            words[count], count = posting.key % _SLOTS, count + 1
    return count


@kernel_part
def _best_cut(window: Window, rows: np.ndarray, start: int, counts: np.ndarray, words: np.ndarray) -> int:
    """Return the place from which `rows` surely make a new turn, or NONE. The present turn began at `start`.

    A word must be new both to that turn and to the story, or one development would be found again and again.
    `counts` is zero, and takes the reports with each word: in the story, in the turn, and after the cut.
    """
    documents, end = window.documents, len(rows)
    is_confirmed = True  # by a second source, if the story has one
    for i in range(end):
        is_confirmed &= documents[rows[i]].source == documents[rows[0]].source
        for word in words[: _list_words(window, rows[i], words)]:
            counts[0, word] += 1
            counts[1, word] += i >= start
    best, best_score, common = NONE, SURE, WORDS
    for cut in range(end - 1, max(start + FEWEST_BEFORE, end - MOST_AFTER) - 1, -1):
        is_confirmed |= documents[rows[cut]].source != documents[rows[end - 1]].source
        for word in words[: _list_words(window, rows[cut], words)]:
            counts[2, word] += 1
            if counts[2, word] == FEWEST:
                words[common], common = word, common + 1
        first = second = third = 0.0
        for word in words[WORDS:common]:
            after = counts[2, word]
            if after >= LEAST_SHARE * (end - cut):
                rise = _rise(after, end - cut, counts[1, word] - after, cut - start)
                rise = min(rise, _rise(after, end - cut, counts[0, word] - after, cut)) if rise > third else 0.0
                first, second, third = max(first, rise), max(second, min(first, rise)), max(third, min(second, rise))
        before, at = documents[rows[cut - 1]].time, documents[rows[cut]].time
        rush = documents[rows[min(cut + FEWEST - 1, end - 1)]].time - at
        score = first + second + third + min(max(2 * log((at - before + HOUR) / (rush + HOUR)), 0.0), MOST_FOR_RUSH)
        if score > best_score and is_confirmed and at > before:
            best, best_score = cut, score
    for row in rows:
        for word in words[: _list_words(window, row, words)]:
            counts[0, word] = counts[1, word] = counts[2, word] = 0
    return best


@kernel
def mark_turns(window: Window, rows: np.ndarray, spans: np.ndarray, now: float) -> None:
    """Mark the first report of any new turn. A story has `rows[start:end]`, in order of time, for each of `spans`."""
    counts, words = np.zeros((3, _SLOTS), np.int16), np.empty(WORDS * (MOST_AFTER + 1), np.int64)
    recalled = np.empty(RECALLED, np.int64)
    for story in range(len(spans)):
        first, start = RECALLED, 0
        for i in range(spans[story, 1] - 1, spans[story, 0] - 1, -1):
            document = window.documents[rows[i]]
            if first and (document.copy_of == NONE or document.turn_found):
                first -= 1
                recalled[first] = rows[i]
                start = first if document.turn_found and not start else start
        cut = _best_cut(window, recalled[first:], max(start - first, 0), counts, words)
        if cut != NONE:
            window.documents[recalled[first + cut]].turn_found = max(window.documents[recalled[-1]].time, now)
