"""What each topic was about while it was strong, so that a story that returns can have its id back."""

from dataclasses import dataclass, field

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.matching import similar_pairs
from crosscurrent.models.lift.prior import DOCUMENTS, PROVISIONAL, LiftPrior
from crosscurrent.models.lift.profiles import Profiles, TopicProfiles


@dataclass(frozen=True)
class TopicArchive:
    """The retired topics, in the order of their retirement, then the live ones."""

    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    peaks: np.ndarray = field(default_factory=lambda: np.empty(0))  # the most documents that each has had
    words: np.ndarray = field(default_factory=lambda: np.empty((0, hp.PROFILE_WORDS), np.uint64))
    scores: np.ndarray = field(default_factory=lambda: np.empty((0, hp.PROFILE_WORDS), np.float32))

    def take(self, rows: np.ndarray) -> "TopicArchive":
        return TopicArchive(self.ids[rows], self.peaks[rows], self.words[rows], self.scores[rows])

    def without(self, ids: np.ndarray) -> "TopicArchive":
        return self.take(~np.isin(self.ids, ids)) if len(ids) else self

    def key_words(self, topic: int, count: int) -> tuple[int, ...]:
        ranked = Profiles(self.words, self.scores).take(np.flatnonzero(self.ids == topic)).ranked(count)
        return tuple(ranked.words[ranked.scores > 0].tolist())

    def live_profiles(self, prior: LiftPrior) -> TopicProfiles:
        rows = np.flatnonzero(find(prior.labels, self.ids) >= 0)
        rows = rows[np.argsort(self.ids[rows])]
        return TopicProfiles(self.ids[rows], Profiles(self.words[rows], self.scores[rows]))

    def refreshed(self, prior: LiftPrior, profiles: Profiles) -> "TopicArchive":
        """Remember each live topic as it is now, unless it has faded to a fraction of its peak."""
        now = TopicArchive(prior.labels, prior.size(DOCUMENTS), profiles.words.copy(), profiles.scores.copy())
        columns = find(prior.labels, self.ids)
        rows = np.flatnonzero(columns >= 0)
        faded = rows[now.peaks[columns[rows]] < np.minimum(self.peaks[rows] / 2, hp.FADED_PROFILE_DOCUMENTS)]
        now.words[columns[faded]], now.scores[columns[faded]] = self.words[faded], self.scores[faded]
        now.peaks[columns[rows]] = np.maximum(now.peaks[columns[rows]], self.peaks[rows])
        parts = self.take(columns < 0).state(), now.take(prior.labels < PROVISIONAL).state()
        return TopicArchive.restore({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def trimmed(self, prior: LiftPrior, most_retired: int) -> "TopicArchive":
        is_live = find(prior.labels, self.ids) >= 0
        retired = np.flatnonzero(~is_live & (self.peaks >= hp.MIN_ARCHIVED_DOCUMENTS))
        return self.take(np.concatenate([retired[max(len(retired) - most_retired, 0) :], np.flatnonzero(is_live)]))

    def recognise(self, prior: LiftPrior, profiles: Profiles, changed: np.ndarray, least: float) -> np.ndarray:
        """Return the topics' labels, with a retired topic's id in place of the younger topic that is most like it.

        Only the `changed` topics are looked at. A protected topic that has faded away would have retired, and comes
        back in the same way.
        """
        is_dormant = prior.is_held & ~prior.is_defined & (prior.size(DOCUMENTS) < hp.MIN_LIVE_DOCUMENTS)
        labels, retired = prior.labels.copy(), self.take(find(prior.labels[~is_dormant], self.ids) < 0)
        is_younger = labels > retired.ids.min(initial=np.iinfo(np.int64).max)
        young = np.flatnonzero(is_younger & np.isin(labels, changed) & ~prior.is_held)
        if not len(young):
            return labels
        both = profiles.take(young).followed_by(Profiles(retired.words, retired.scores))
        pairs = similar_pairs(both, least, np.arange(len(both.words)) < len(young))
        pairs = pairs.take(pairs.seconds >= len(young)).best_first()
        for column, old_id in zip(young[pairs.firsts], retired.ids[pairs.seconds - len(young)], strict=True):
            if labels[column] == prior.labels[column] > old_id and old_id not in labels[~is_dormant]:
                labels[column] = old_id
        return labels

    def state(self) -> State:
        return {f"memory_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, state: State) -> "TopicArchive":
        return cls(*(state[name] for name in cls().state()))
