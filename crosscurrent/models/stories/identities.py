"""Gives ids to the groups that a step has made, so that an id keeps its meaning through splits and merges."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crosscurrent.models.stories.window import NONE

_FIXED = 1 << 20  # what a document that is stored for good counts for: its story's id must stay with it


class Naming(NamedTuple):
    stories: np.ndarray  # the id of each document
    merged: dict[int, int]  # the ids that end, and those that they lead to
    split_from: dict[int, int]  # new ids whose documents mostly had another
    next_id: int


def name_groups(
    roots: np.ndarray, formers: np.ndarray, is_fixed: np.ndarray, announced: Mapping[int, float], next_id: int
) -> Naming:
    """Pass each former id to its largest part. Where several meet, the first announced lives, or else the largest.

    The arrays give each document's group, its former id or NONE, and whether it is stored for good. A group's
    documents lie together.
    """
    group_of = np.cumsum(np.diff(roots, prepend=roots[:1]) != 0)
    groups = int(group_of[-1]) + 1
    known = formers != NONE
    parts, part_of = np.unique(formers[known] * groups + group_of[known], return_inverse=True)
    order = np.argsort(-np.bincount(part_of, np.where(is_fixed[known], _FIXED, 1)), kind="stable")
    ids, origins, heirs = [NONE] * groups, dict[int, int](), dict[int, int]()
    for former, group in zip(*(half.tolist() for half in np.divmod(parts[order], groups)), strict=True):
        origins.setdefault(group, former)
        if former not in heirs:
            heirs[former] = group
            if ids[group] == NONE or announced.get(former, np.inf) < announced.get(ids[group], np.inf):
                ids[group] = former
    split_from = {}
    for group in np.flatnonzero(np.array(ids) == NONE).tolist():
        ids[group], next_id = next_id, next_id + 1
        if group in origins:
            split_from[ids[group]] = origins[group]
    merged = {former: ids[group] for former, group in heirs.items() if ids[group] != former}
    return Naming(np.array(ids, np.int64)[group_of], merged, split_from, next_id)
