"""The sentences that a brief opens with."""

from collections.abc import Iterator

from crosscurrent.dashboard.brief.blocks import Line, Phrase, clipped, named, series
from crosscurrent.dashboard.brief.facts import Facts, dates, movers
from crosscurrent.dashboard.formatting import number, percent, signed
from crosscurrent.logs import counted
from crosscurrent.query.changes import Comparison, TopicChange

_NAMED = 3
_FEWEST_DOCUMENTS = 30  # for a source to be called the highest or lowest


def summarise(facts: Facts) -> list[Line]:
    return [*_volume(facts), *_leaders(facts), *_changes(facts), *_split(facts)]


def shift(change: TopicChange) -> str:
    return f"{percent(change.share_before)} to {percent(change.share)}"


def _volume(facts: Facts) -> Iterator[Line]:
    analysis, comparison = facts.analysis, facts.comparison
    line: list[str | Phrase] = [named(counted(analysis.size, "document"))]
    line.append(f" from {counted(len(analysis.volume), 'source')}")
    if analysis.focus.has_filter:
        whole = analysis.refocused(where=None).size
        line.append(f" match, {percent(analysis.size / whole)} of all {whole:,}")
    line.append(".")
    if comparison:
        line += _against_before(facts, comparison)
    elif analysis.focus.since is not None and analysis.axis.is_calendar:
        line.append(" The period before has none to compare them with.")
    yield line


def _against_before(facts: Facts, comparison: Comparison) -> Iterator[str | Phrase]:
    now, before = comparison.now, comparison.before
    if facts.compares_whole_period:
        yield f" The period before, {dates(before)}, had {before.documents:,}"
    else:
        yield f" {dates(now)} had {now.documents:,}, and {dates(before)} had {before.documents:,}"
    if short := [dates(period) for period in (before, now) if period.partial]:
        yield f", but the data covers only part of {' and '.join(short)}."
    else:
        yield f", so volume is {_growth(now.documents, before.documents)}."
    # A source that starts or stops moves every total, and the reader must know.
    for source in comparison.uneven_sources[:1]:
        own, own_before = (facts.within(period).volume[source] for period in (now, before))
        yield from (" ", named(source, 28), f" alone went from {own_before:,} to {own:,}")
        rest, rest_before = now.documents - own, before.documents - own_before
        yield f"; without it, volume is {_growth(rest, rest_before)}." if rest_before and not short else "."


def _growth(now: int, before: int) -> str:
    if now >= 2 * before:
        return f"{number(now / before, 2)} times as large"
    change = round(100 * (now / before - 1))
    return f"{'up' if change > 0 else 'down'} {abs(change)}%" if change else "level"


def _leaders(facts: Facts) -> Iterator[Line]:
    if facts.stories:
        story = facts.stories[0]
        reach = f"{counted(story.sources, 'source')}, first at "
        yield [
            "The largest story is ",
            named(story.headline, 110),
            f" ({reach}",
            Phrase(clipped(story.first_source, 28)),
            ").",
        ]
    if largest := facts.topics[:_NAMED]:
        shares: list[Line] = [
            [named(topic.name), f" ({percent(topic.documents / facts.analysis.size)})"] for topic in largest
        ]
        yield ["The main subjects are " if len(largest) > 1 else "The main subject is ", *series(shares), "."]


def _changes(facts: Facts) -> Iterator[Line]:
    if not facts.comparison:
        return
    moved = movers(facts.comparison)
    parts: list[Line] = []
    for verb, is_up in (("rose", True), ("fell", False)):
        if change := next((each for each in moved if (each.share > each.share_before) == is_up), None):
            parts.append([named(change.name), f" {verb} most, from {shift(change)} of documents"])
    opening = "Against the period before, " if facts.compares_whole_period else f"In {dates(facts.comparison.now)}, "
    yield [opening, *(series(parts, "; ") or ["no subject's share changed by more than chance allows"]), "."]


def _split(facts: Facts) -> Iterator[Line]:
    if not (breakdown := facts.breakdown):
        return
    split = breakdown.split
    name = Phrase(breakdown.name)
    line: list[str | Phrase] = [
        f"Of all {split.documents:,}, whatever their " if breakdown.is_wider else "By ",
        name,
        ": ",
    ]
    if split.mean:
        line.append(f"the mean is {number(split.mean.value)}.")
        pulls = [(each.pull.value, each.name) for each in split.topics if each.pull and each.pull.high < 0]
        if pulls:
            line += [" ", named(min(pulls)[1]), f" pulls it down most ({signed(min(pulls)[0])})."]
        yield line
        return
    shares = zip(breakdown.colours, breakdown.mix(split.values).shares, strict=True)
    line.append(Phrase(", ".join(f"{percent(share)} {breakdown.label(value)}" for value, share in shares) + "."))
    sized = {source: own for source, own in split.sources.items() if sum(own.values()) >= _FEWEST_DOCUMENTS}
    ranked = sorted((breakdown.mix(own).shares[0], source) for source, own in sized.items())
    if len(ranked) > 1 and percent(ranked[0][0]) != percent(ranked[-1][0]):
        (low, lowest), (high, highest) = ranked[0], ranked[-1]
        among = " of the largest sources" if len(facts.analysis.volume) > len(ranked) else ""
        line += [" The ", Phrase(breakdown.label(breakdown.lead)), f" share{among} runs from {percent(low)} for "]
        line += [named(lowest, 28), f" to {percent(high)} for ", named(highest, 28), "."]
    yield line
