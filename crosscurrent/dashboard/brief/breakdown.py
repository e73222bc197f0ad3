"""The attribute that a brief is split by."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from crosscurrent.dashboard.brief.blocks import Mix, clipped
from crosscurrent.dashboard.formatting import number, percent
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.attributes import attribute_types, attribute_value
from crosscurrent.query.filters.matching import fold
from crosscurrent.query.filters.syntax import without_name
from crosscurrent.query.splits import MISSING, OTHER, Split, TopicSplit, split_by

COLOURS = ("#2a86b8", "#e69a2e", "#3fa382", "#c65a8d", "#7d6bc4", "#d4603f", "#8fa03a", "#8a7563")
GREY, PALE = "#a3acb0", "#dfe2de"
_SCALE = ("#f0cf65", "#bfcb6b", "#8bc079", "#57b08b", "#339a98", "#2f7f9c", "#416396", "#54478a")
_MOODS = {"negative": "#d4603f", "neutral": "#c9cfd1", "positive": "#3fa382"}
_OPINIONS = ("sentiment", "star", "rating", "score", "nps", "satisfaction")
_SAMPLED_DOCUMENTS = 5_000
_MOST_VALUES, _MOST_RATINGS = 6, 11


@dataclass(frozen=True)
class Breakdown:
    split: Split
    is_wider: bool  # than the brief: the filter's own test of the attribute was left out

    @cached_property
    def name(self) -> str:
        return clipped(self.split.attribute, 20)

    @cached_property
    def colours(self) -> dict[str, str]:
        """By value, in the order shown."""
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
    """A brief on `sentiment:negative` would split into one part, so that test is left out of the split."""
    if (attribute := by or _telling_attribute(analysis)) is None:
        return None
    split = split_by(analysis, attribute)
    if (where := analysis.focus.where) and (wider := without_name(where, split.attribute)) != where:
        return Breakdown(split_by(analysis.refocused(where=wider or None), attribute), is_wider=True)
    return Breakdown(split, is_wider=False) if by or len(split.values) > 1 else None


def _telling_attribute(analysis: Analysis) -> str | None:
    """One that most documents have, with few values. Opinions come first."""
    names = sorted(attribute_types(analysis.snapshot), key=lambda name: not _is_opinion(name))
    if not names:
        return None
    measures = (f"[count(DISTINCT {value}), count({value}), count(*)]" for value in map(attribute_value, names))
    stride = 1 + sum(analysis.snapshot.manifest.progress.documents.values()) // _SAMPLED_DOCUMENTS
    sample = f"FROM stored.all_documents WHERE attributes IS NOT NULL AND hash(source, sequence) % {stride} = 0"
    [counts] = analysis.snapshot.execute(f"SELECT {', '.join(measures)} {sample}").fetchall()
    for name, (values, filled, documents) in zip(names, counts, strict=True):
        if 1 < values <= (_MOST_RATINGS if _is_opinion(name) else _MOST_VALUES) and filled > max(documents / 2, values):
            return name
    return None


def _is_opinion(name: str) -> bool:
    return any(word in fold(name) for word in _OPINIONS)
