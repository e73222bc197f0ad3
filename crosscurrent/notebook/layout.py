"""Where things go in a plot."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_OTHER_THEME_DISTANCE = 1.5  # added to 1 - cosine
_STRESS_STEPS = 200


class Join(NamedTuple):
    """The bracket that joins two branches."""

    heights: list[float]
    places: list[float]
    topic: int | None  # one of its topics, if they all have one theme


class _Branch(NamedTuple):
    topics: list[int]
    height: float = 0
    halves: tuple["_Branch", ...] = ()


def dendrogram(theme_of: Mapping[int, int], joins: Iterable[tuple[int, int]]) -> tuple[list[int], list[Join]]:
    """Return the topics in their order down the page, and the brackets. A join goes by its left topic."""
    branches, height = {topic: _Branch([topic]) for topic in theme_of}, 0
    # What the stored joins leave apart, or a model without them, is joined by theme and then across themes.
    by_theme = sorted(theme_of, key=lambda topic: theme_of[topic])
    for left, right in joins:
        if halves := tuple(branches.pop(name) for name in (left, right) if name in branches):
            height += len(halves) - 1
            branches[left] = _joined(halves, height) if halves[1:] else halves[0]
    rest = sorted(branches.values(), key=lambda branch: by_theme.index(branch.topics[0]))
    themes: dict[int, list[_Branch]] = {}
    for branch in rest:
        themes.setdefault(theme_of[branch.topics[0]], []).append(branch)
    root = _joined(tuple(_joined(tuple(own), height + 1) for own in themes.values()), height + 2)

    brackets: list[Join] = []

    def place(branch: _Branch) -> float:
        if not branch.halves:
            return root.topics.index(branch.topics[0])
        places = [place(half) for half in branch.halves]
        topic = branch.topics[0] if len({theme_of[each] for each in branch.topics}) == 1 else None
        for (first, a), (second, b) in pairwise(zip(branch.halves, places, strict=True)):
            brackets.append(Join([first.height, branch.height, branch.height, second.height], [a, a, b, b], topic))
        return (places[0] + places[-1]) / 2

    place(root)
    return root.topics, brackets


def _joined(halves: tuple[_Branch, ...], height: float) -> _Branch:
    return _Branch([topic for half in halves for topic in half.topics], height, halves) if halves[1:] else halves[0]


def plane(word_weights: np.ndarray, themes: np.ndarray) -> np.ndarray:
    """Return a point for each row, by weighted multidimensional scaling, which keeps near neighbours near."""
    unit = word_weights / np.maximum(np.linalg.norm(word_weights, axis=1, keepdims=True), 1e-12)
    wanted = np.maximum(1 - np.sqrt(unit @ unit.T), 0.1) + _OTHER_THEME_DISTANCE * (themes[:, None] != themes)
    weights = wanted**-2 * (1 - np.eye(len(themes)))
    laplacian = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    centring = np.eye(len(themes)) - 1 / len(themes)
    axes = np.linalg.eigh(-centring @ wanted**2 @ centring)[1]  # classical scaling gives the start
    points = axes[:, [-1, -min(2, len(themes))]] + np.random.default_rng(0).normal(0, 0.01, (len(themes), 2))
    for _ in range(_STRESS_STEPS):  # SMACOF
        pull = weights * wanted / np.maximum(np.linalg.norm(points[:, None] - points, axis=2), 1e-9)
        points = laplacian @ (np.diag(pull.sum(1)) - pull) @ points
    return points
