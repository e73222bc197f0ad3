"""Theme ids: carried over from round to round, however the themes were rebuilt."""

from dataclasses import replace

import numpy as np

from crosscurrent.models.contract import Event
from crosscurrent.models.lift.prior import DOCUMENTS, LiftPrior


def assign_theme_ids(prior: LiftPrior, next_id: int) -> tuple[LiftPrior, list[Event], int]:
    """Give each id to the group that holds most of its theme. Return also the merges, and the next id."""
    is_grouped = prior.groups >= 0
    groups = np.full(prior.topic_count, -1)
    distinct, groups[is_grouped] = np.unique(prior.groups[is_grouped], return_inverse=True)
    documents = prior.size(DOCUMENTS) + 1e-9
    had_theme = is_grouped & (prior.themes >= 0)
    old_ids, olds = np.unique(prior.themes[had_theme], return_inverse=True)
    overlaps = np.zeros((len(old_ids), len(distinct)))
    np.add.at(overlaps, (olds, groups[had_theme]), documents[had_theme])

    ids, events = np.full(len(distinct), -1), []
    for old in np.argsort(-overlaps.max(axis=1, initial=0), kind="stable"):
        heir = overlaps[old].argmax()
        if ids[heir] < 0:
            ids[heir] = old_ids[old]
        else:
            events.append(Event("theme_merged", int(old_ids[old]), int(ids[heir])))
    for group in np.argsort(-np.bincount(groups[is_grouped], documents[is_grouped]), kind="stable"):
        if ids[group] < 0:
            ids[group], next_id = next_id, next_id + 1

    # A seed topic that has faded to nothing is in no group, and keeps its theme through any merge.
    themes = prior.themes.copy()
    for event in events:
        themes[themes == event.id] = event.into
    themes[is_grouped] = ids[groups[is_grouped]]
    return replace(prior, groups=groups, themes=themes), events, next_id
