"""The attribute that a brief is split by."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from crosscurrent.dashboard.brief.blocks import Mix, clipped
from crosscurrent.dashboard.formatting import number, percent
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.attributes import count_values
from crosscurrent.query.splits import MISSING, OTHER, Split, TopicSplit, split_by
from crosscurrent.store.folding import fold

COLOURS = ("#2a86b8", "#e69a2e", "#3fa382", "#c65a8d", "#7d6bc4", "#d4603f", "#8fa03a", "#8a7563")
GREY, PALE = "#a3acb0", "#dfe2de"
_SCALE = ("#f0cf65", "#bfcb6b", "#8bc079", "#57b08b", "#339a98", "#2f7f9c", "#416396", "#54478a")
_MOODS = {"negative": "#d4603f", "neutral": "#c9cfd1", "positive": "#3fa382"}
_OPINIONS = ("sentiment", "star", "rating", "score", "nps", "satisfaction")
_MOST_VALUES, _MOST_RATINGS = 6, 11


@dataclass(frozen=True)
class Breakdown:
    split: Split

    @cached_property
    def name(self) -> str:
        return clipped(self.split.attribute, 20)

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each value's colour, in the order shown."""
        values = [value for value in self.split.values if value not in (OTHER, MISSING)]
        if self.split.numeric:
            step = (len(_SCALE) - 1) / max(len(values) - 1, 1)
            own = {value: _SCALE[round(place * step)] for place, value in enumerate(values)}
        elif set(map(fold, values)) <= _MOODS.keys():
            own = {value: _MOODS[fold(value)] for value in sorted(values, key=fold)}
        else:
            own = dict(zip(values, COLOURS, strict=False))
        return own | {value: colour for value, colour in ((OTHER, GREY), (MISSING, PALE)) if value in self.split.values}

    @cached_property
    def topics(self) -> dict[int, TopicSplit]:
        return {each.topic: each for each in self.split.topics}

    @property
    def lead(self) -> str:
        """The value whose share stands for a whole mix."""
        return next(iter(self.colours))

    def mix(self, values: Mapping[str, int], mean: float | None = None) -> Mix:
        whole = max(sum(values.values()), 1)
        shares = [values.get(value, 0) / whole for value in self.colours]
        lead = f"{percent(shares[0])} {self.label(self.lead)}"
        return Mix(shares, lead if mean is None else f"mean {number(mean)}")

    def label(self, value: str) -> str:
        return f"at {clipped(value, 18)}" if self.split.numeric and value != MISSING else clipped(value, 18)


def break_down(analysis: Analysis, by: str | None) -> Breakdown | None:
    """Return the chosen documents split by an attribute: the one named, or else one that tells them apart."""
    if by:
        return Breakdown(split_by(analysis, by))
    counts = count_values(analysis.snapshot)
    names = [name for name in counts if 1 < counts[name] <= (_MOST_RATINGS if _is_opinion(name) else _MOST_VALUES)]
    splits = (split_by(analysis, name) for name in sorted(names, key=lambda name: not _is_opinion(name)))
    return next((Breakdown(split) for split in splits if len(split.values) > 1), None)


def _is_opinion(name: str) -> bool:
    return any(word in fold(name) for word in _OPINIONS)
