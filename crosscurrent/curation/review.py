"""Picks the documents about which a yes or a no would teach the model most."""

from dataclasses import dataclass

import numpy as np

from crosscurrent.curation.likeness import word_vectors
from crosscurrent.curation.lookup import find_topic
from crosscurrent.errors import UserError
from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis

MOST_QUESTIONS = 100
_EXAMPLES_SHARE = 0.5  # of what a topic is taken to be about, where users have put documents in it


@dataclass(frozen=True)
class Question:
    """A document to review: is it about the topic? `move` says yes, and `exclude` says no."""

    source: str
    id: str
    title: str | None
    text: str
    member: bool  # whether it is in the topic now


def questions(analysis: Analysis, topic: int | str, limit: int = 10) -> list[Question]:
    """Choose documents to review: by turns, one outside the topic that is much like it, and one inside that is not.

    Each stands for many others and differs from those before it. None has been answered already.
    """
    if not 1 <= limit <= MOST_QUESTIONS:
        raise UserError(f"ask for 1 to {MOST_QUESTIONS} questions, not {limit}")
    rows = corrections.review_candidates(analysis.snapshot, find_topic(analysis, topic))
    is_member, is_answered = (np.array([row[column] for row in rows], bool) for column in (4, 5))
    if not is_member.any():
        return []
    vectors, _ = word_vectors(analysis, [row[6] for row in rows])
    centre = vectors[is_member].mean(axis=0)
    if (is_example := is_member & is_answered).any():
        centre += _EXAMPLES_SHARE * (vectors[is_example].mean(axis=0) - centre)
    likeness = vectors @ centre
    likeness /= max(likeness.max(), 1e-9)
    # A doubtful member teaches little if no other member shares its words.
    doubt = 1 - likeness
    company = vectors @ (vectors[is_member].T @ doubt[is_member]) - doubt
    worth = np.where(is_member, doubt**2 * np.sqrt(np.maximum(company, 0)), likeness) * ~is_answered
    asked: list[int] = []
    while len(asked) < limit and (worth > 1e-9).any():
        turn = worth * (is_member == bool(len(asked) % 2))
        asked.append(int((turn if (turn > 1e-9).any() else worth).argmax()))
        worth *= np.clip(1 - vectors @ vectors[[asked[-1]]].toarray()[0], 0, 1) ** 2
    return [Question(*rows[index][:5]) for index in asked]
