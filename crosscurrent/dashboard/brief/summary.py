"""The sentences that a brief opens with."""

from collections.abc import Iterator

from crosscurrent.dashboard.brief.blocks import Line, Phrase, clipped, named, series
from crosscurrent.dashboard.brief.facts import FEWEST_DOCUMENTS, Facts, dates, is_fair, movers
from crosscurrent.dashboard.brief.feedback import feedback_lines
from crosscurrent.dashboard.brief.score import score_lines
from crosscurrent.dashboard.formatting import moment, number, percent, signed
from crosscurrent.logs import counted
from crosscurrent.query.changes import Comparison, TopicChange
from crosscurrent.query.feedback import Feedback
from crosscurrent.query.ratings import mixes_scales, rating_of

_NAMED = 3
_FEWEST_OF_A_SUBJECT = 3  # documents
_GAPS = {
    "begins": "'s data only begins on",
    "resumes": " has almost nothing before",
    "stops": " has almost nothing after",
}


def summarise(facts: Facts) -> list[Line]:
    """Return the opening lines. Any run with a rating says when that moved."""
    rating = rating_of(facts.analysis.snapshot)
    has_rating = rating is not None and not mixes_scales(facts.analysis.snapshot, rating)
    moves = list(score_lines(Feedback(facts.analysis)))[1:] if has_rating else []
    return [*_volume(facts), *_leaders(facts), *_changes(facts), *_split(facts), *moves]


def summarise_feedback(facts: Facts, feedback: Feedback) -> list[Line]:
    return [*_volume(facts), *feedback_lines(feedback), *_changes(facts)]


def shift(change: TopicChange) -> str:
    return f"{percent(change.share_before)} to {percent(change.share)}"


def left_out(comparison: Comparison) -> str:
    """Return the words for the sources that a fair comparison leaves out."""
    names = comparison.uneven_sources
    return clipped(names[0], 28) if len(names) == 1 else f"the {len(names)} sources that were not read throughout"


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
    elif comparison.gaps:
        yield ", but the two do not compare."
    elif is_fair(comparison):
        yield f", so volume is {_growth(now.documents, before.documents)}."
    else:
        yield "."
    for gap in comparison.gaps[:_NAMED]:
        yield from (" ", named(gap.source, 28), f"{_GAPS[gap.kind]} {moment(gap.time)}.")  # type: ignore[arg-type]
    if comparison.gaps and not short and (fair := facts.fair_comparison):
        yield f" Without {left_out(comparison)}, volume is {_growth(fair.now.documents, fair.before.documents)}."


def _growth(now: int, before: int) -> str:
    if now >= 2 * before:
        return f"{number(now / before, 2)} times as large"
    change = round(100 * (now / before - 1))
    return f"{'up' if change > 0 else 'down'} {abs(change)}%" if change else "level"


def _leaders(facts: Facts) -> Iterator[Line]:
    if facts.stories and (story := facts.stories[0]).matching_sources > 1:
        is_alone = all(other.matching_sources < story.matching_sources for other in facts.stories[1:])
        opening = "The most widely covered story is " if is_alone else "No story is more widely covered than "
        yield [opening, named(story.headline, 110), f" ({counted(story.matching_sources, 'source')})."]
    largest = [topic for topic in facts.topics[:_NAMED] if topic.documents >= _FEWEST_OF_A_SUBJECT]
    if facts.analysis.size < FEWEST_DOCUMENTS:
        yield ["These are too few documents to name their main subjects."]
    elif largest:
        shares: list[Line] = [
            [named(topic.name), f" ({percent(topic.documents / facts.analysis.size)})"] for topic in largest
        ]
        yield ["The main subjects are " if len(largest) > 1 else "The main subject is ", *series(shares), "."]


def _changes(facts: Facts) -> Iterator[Line]:
    if not (whole := facts.comparison):
        return
    if not (fair := facts.fair_comparison):
        yield ["Too few documents can be compared to say which subjects rose or fell."]
        return
    parts: list[Line] = []
    for verb, sign in (("rose", 1), ("fell", -1)):
        moves = {each.topic: sign * (each.share - each.share_before) for each in fair.topics}
        if change := next((each for each in movers(fair) if moves[each.topic] > 0), None):
            # A larger subject may have moved further, though not by more than chance allows.
            most = " most," * (moves[change.topic] == max(moves.values()))
            parts.append([named(change.name), f" {verb}{most} from {shift(change)} of documents"])
    opening = "Against the period before, " if facts.compares_whole_period else f"In {dates(whole.now)}, "
    scope = [Phrase(f"without {left_out(whole)}, ")] if whole.gaps else []
    yield [opening, *scope, *(series(parts, "; ") or ["no sizeable subject's share clearly changed"]), "."]


def _split(facts: Facts) -> Iterator[Line]:
    if not (breakdown := facts.breakdown):
        return
    split = breakdown.split
    line: list[str | Phrase] = ["By ", Phrase(breakdown.name), ": "]
    if split.mean:
        line.append(f"the mean is {number(split.mean.value)}.")
        pulls = [(each.pull, each.name) for each in split.topics if each.pull]
        pull, name = min(pulls, key=lambda pair: pair[0].value, default=(None, ""))
        if pull and pull.high < 0:
            line += [" ", named(name), f" pulls it down most ({signed(pull.value)})."]
        yield line
        return
    shares = zip(breakdown.colours, breakdown.mix(split.values).shares, strict=True)
    line.append(Phrase(", ".join(f"{percent(share)} {breakdown.label(value)}" for value, share in shares) + "."))
    sized = {source: own for source, own in split.sources.items() if sum(own.values()) >= FEWEST_DOCUMENTS}
    ranked = sorted((breakdown.mix(own).shares[0], source) for source, own in sized.items())
    if len(ranked) > 1 and percent(ranked[0][0]) != percent(ranked[-1][0]):
        (low, lowest), (high, highest) = ranked[0], ranked[-1]
        among = " of the largest sources" if len(facts.analysis.volume) > len(ranked) else ""
        line += [" The ", Phrase(breakdown.label(breakdown.lead)), f" share{among} runs from {percent(low)} for "]
        line += [named(lowest, 28), f" to {percent(high)} for ", named(highest, 28), "."]
    yield line
