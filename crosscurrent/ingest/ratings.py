"""Finds the rating among documents' attributes."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import orjson

from crosscurrent.ingest.numbers import read_number

HELD_OUT = 10  # tone never learns from a document whose number this divides, so that it can be measured on those

_RATING_NAME = re.compile(
    r"(?i:(?<![a-z])(?:stars?|ratings?|score|nps|csat|satisfaction|overall|bewertung|sterne|estrellas|étoiles|nota|puan"
    r"|valoraci[oó]n|calificaci[oó]n|puntuaci[oó]n|оценка|рейтинг)(?:[\s_-]*(?:value|\(.*\)))?)$"
    r"|[a-z](?:Rating|Score|Stars)$|评分|評分|星级|星級|打分|評価|평점|별점"
)
# Somebody else's opinion, or a machine's.
_OTHER_SCORE = re.compile(r"(?i)sentiment|helpful|vote|confidence|relevance|toxic|spam|risk|match|average|avg")
_HIGHEST = 10
_SAMPLED = 200


def rating_name(names: Iterable[str]) -> str | None:
    """Return the name that is most plainly a rating's, such as "stars" or "Overall rating"."""
    found = [name for name in names if _RATING_NAME.search(name) and not _OTHER_SCORE.search(name)]
    return min(
        found, key=lambda name: ("overall" not in name.lower(), "score" in name.lower(), len(name)), default=None
    )


def read_ratings(attributes: Sequence[str | None], name: str | None = None) -> np.ndarray:
    """Return each document's rating, or NaN, from its attributes as JSON.

    Unless its `name` is given, the attribute must be named like a rating and have only values of 0, or from 0.5 to
    10. That leaves out a post's votes and a model's probability, which are also called a score.
    """
    records: list[dict] = [orjson.loads(each) if each else {} for each in attributes]
    wanted = {key for key in set().union(*records) if key == name or rating_name([key])}
    numbers = [
        {key: n for key in each if key in wanted and (n := read_number(each[key])) is not None} for each in records
    ]
    if name is None:
        names = {key: None for each in numbers for key in each}
        on_a_scale = (key for key in names if rating_name([key]) and all(_fits(each.get(key, 0)) for each in numbers))
        name = rating_name(on_a_scale)
    return np.array([each.get(name, np.nan) for each in numbers], np.float64)


def rated_count(attributes: Sequence[str | None], name: str | None = None) -> float:
    """Return about how many of these documents have a rating."""
    stride = len(attributes) // _SAMPLED + 1
    return stride * int(np.count_nonzero(~np.isnan(read_ratings(attributes[::stride], name))))


def _fits(value: float) -> bool:
    return value in (0, 0.5) or 1 <= value <= _HIGHEST
