"""A brief's tables and lists. Each shows a few rows, so that the whole fits two pages, and counts those left out."""

import re
from collections.abc import Sequence
from datetime import datetime

from crosscurrent.dashboard.brief.blocks import Cell, Column, Line, Phrase, Section, clipped, named
from crosscurrent.dashboard.brief.facts import Facts, dates, movers
from crosscurrent.dashboard.brief.summary import left_out, shift
from crosscurrent.dashboard.formatting import day, moment, number, percent, stretch, web_link
from crosscurrent.logs import counted
from crosscurrent.query import coverage, stories, trends, turns, typical
from crosscurrent.query.documents import Document
from crosscurrent.query.topics import Topic
from crosscurrent.query.watches import follow_watches

_SUBJECTS, _NEWS_SUBJECTS = 7, 5
_SOURCES, _NEWS_SOURCES = 8, 4
_CHANGES, _BURSTS, _WATCHES = 4, 2, 5
_SOURCE_SUBJECTS = 3
_QUOTED_SOURCES = 3
_STRESSED_SHARE = 0.03
_QUOTE_WIDTH = 160
_ADDRESSEES = re.compile(r"\A(?:@\w+\s+)+(?=\S)")
_VERBS = {"rose": "rose", "fell": "fell", "came": "rose", "went": "all but vanished"}


def story_section(facts: Facts) -> Section:
    analysis, shown = facts.analysis, facts.stories
    since = analysis.axis.read(analysis.focus.since)
    new_turns = (
        turns.list_turns(analysis, [story.story for story in shown], stories.front_start(analysis)) if shown else {}
    )
    rows: list[Sequence[Cell]] = []
    for story in shown:
        is_new = isinstance(since, datetime) and story.announced is not None and story.announced >= since
        when = moment(story.first_time)
        origin = Phrase(
            f"{'New. ' * is_new}{clipped(story.first_claim, 90)}, {when}", "quiet", web_link(story.first_report.url)
        )
        lines = [[named(story.headline, 95)], [origin], *_turn_lines(new_turns[story.story])]
        rows.append([lines, [[number(story.matching_sources)]], [[number(story.matching)]]])
    note = ""
    if shown:
        note = f"The {len(shown)} most widely covered of {stories.count_stories(analysis):,} stories"
        note += f", of which {stories.count_stories(analysis, only_new=True):,} broke in this period." if since else "."
        if any(story.matching != story.documents for story in shown):
            note += " The counts are of this brief's documents. Headlines and firsts are those of the whole story."
    columns = [Column("Story"), Column("Sources", "count"), Column("Reports", "count")]
    return Section("Leading stories", columns=columns, rows=rows, note=note)


def subject_section(facts: Facts) -> Section:
    analysis, breakdown = facts.analysis, facts.breakdown
    shown = facts.topics[: _NEWS_SUBJECTS if facts.stories else _SUBJECTS]
    examples = typical.typical_documents(analysis, [topic.topic for topic in shown], 2, most_sources=_QUOTED_SOURCES)
    columns = [Column("Subject, and a typical document"), Column("Documents", "count"), Column("Share", "count")]
    columns += [Column("Before", "count")] * (facts.shares_before is not None)
    columns += [Column(breakdown.name, "mix")] if breakdown else []
    rows = []
    for topic in shown:
        candidates = [document for own in examples[topic.topic].values() for document in own]
        row: list[Cell] = [[[named(topic.name, 70)], *_quotation(topic, candidates)]]
        row += [[[number(topic.documents)]], [[percent(topic.documents / analysis.size)]]]
        if (before := facts.shares_before) is not None:
            row.append([[percent(before[topic.topic])]])
        if breakdown:
            own = breakdown.topics.get(topic.topic)
            row.append(breakdown.mix(own.values, own.mean.value if own.mean else None) if own else [])
        rows.append(row)
    notes = []
    if analysis.snapshot.has_mentions:
        notes.append("A document may raise several subjects, so the shares do not add up.")
    elif rest := analysis.size - sum(topic.documents for topic in shown):
        others = len(facts.topics) - len(shown)
        where = f"in {counted(others, 'more subject')} or in none" if others else "in no listed subject"
        notes.append(f"The other {percent(rest / analysis.size)} of the documents are {where}.")
    return Section("Main subjects", columns=columns, rows=rows, note=" ".join(notes))


def change_section(facts: Facts) -> Section:
    analysis, comparison = facts.analysis, facts.fair_comparison
    moved, items = movers(comparison) if comparison else [], list[Line]()
    for each in moved[:_CHANGES]:
        verb = _VERBS[each.kind] if each.before else "appeared"
        items.append(
            [named(each.name), f" {verb}: {shift(each)} of documents ({each.before:,} to {each.documents:,})."]
        )
    found = trends.list_bursts(analysis) if analysis.axis.is_calendar else []
    until = analysis.axis.read(analysis.focus.until, is_end=True)
    for rise in sorted(found, key=lambda rise: rise.expected - rise.documents)[:_BURSTS]:
        place: Line = [" at ", Phrase(clipped(rise.source, 28))] if rise.source else []
        when = stretch(rise.start.start, min(rise.last.end, until or rise.last.end))  # type: ignore[arg-type]
        usual = f"about {rise.expected:,.0f}" if rise.expected >= 1 else "almost none"
        items.append(
            [named(rise.name), " took off", *place, f", {when}: {rise.documents:,}, where {usual} would be usual."]
        )
    notes = []
    if comparison and facts.comparison and moved:
        scope = f", without {left_out(facts.comparison)}" if facts.comparison.gaps else ""
        sides = (f"{dates(period)} ({period.documents:,})" for period in (comparison.now, comparison.before))
        notes.append(f"Shares of {' against '.join(sides)}{scope}.")
    more = {"change": len(moved) - _CHANGES, "burst": len(found) - _BURSTS}
    if unlisted := [counted(count, f"more {noun}") for noun, count in more.items() if count > 0]:
        notes.append(f"Not listed: {' and '.join(unlisted)}.")
    return Section("What changed", items, note=" ".join(notes))


def source_section(facts: Facts) -> Section:
    analysis, breakdown = facts.analysis, facts.breakdown
    shown = (
        analysis.volume.most_common(_NEWS_SOURCES if facts.stories else _SOURCES) if len(analysis.volume) > 1 else []
    )
    columns = [
        Column("Source", "name"),
        Column("Its main subjects", "list"),
        Column("What stands out"),
        Column("Documents", "count"),
    ]
    columns += [Column(breakdown.name, "mix")] if breakdown else []
    rows = []
    for source, documents in shown:
        counts: list[Line] = [[number(documents)]]
        if facts.compares_whole_period:
            counts.append([Phrase(f"was {facts.volume_before.get(source, 0):,}", "quiet")])
        row: list[Cell] = [[[named(source, 28)]], *_source_subjects(facts, source), counts]
        if breakdown:
            row.append(breakdown.mix(own) if (own := breakdown.split.sources.get(source)) else [])
        rows.append(row)
    note = ""
    if others := len(analysis.volume) - len(shown):
        rest = analysis.size - sum(documents for _, documents in shown)
        note = f"Not listed: {counted(others, 'more source')}, with {percent(rest / analysis.size)} of the documents."
    return Section("By source", columns=columns, rows=rows, note=note)


def watch_section(facts: Facts) -> Section:
    found = follow_watches(facts.analysis)
    items = []
    for watch in sorted(found, key=lambda watch: -watch.documents)[:_WATCHES]:
        line: list[str | Phrase] = [named(watch.name, 32), f": {counted(watch.documents, 'document')}"]
        if facts.comparison and watch.latest + watch.before:
            lately = "" if facts.compares_whole_period else f"{watch.latest:,} in {dates(facts.comparison.now)}, "
            line.append(f" ({lately}{watch.before:,} before)")
        if watch.topics and watch.topics[0].documents > 2:
            line += [", most often in ", Phrase(clipped(watch.topics[0].name, 36))]
        if watch.bursts and isinstance(start := watch.bursts[0].start.start, datetime):
            line.append(f"; took off on {day(start)}")
        items.append([*line, "."])
    note = f"Not listed: {len(found) - _WATCHES} more, with no more documents than these." * (len(found) > _WATCHES)
    return Section("Watches", items, note=note)


def _turn_lines(new: Sequence[turns.Turn]) -> list[Line]:
    """Return a line on a story's new turns. The latest has the story's own headline."""
    if not new:
        return []
    line = f"This turn came on {moment(new[-1].time)}."
    return [[Phrase(line + (f" Before it: {clipped(new[-2].headline, 70)}" if new[1:] else ""), "quiet")]]


def _source_subjects(facts: Facts, source: str) -> list[Cell]:
    """Return a cell with a source's main subjects, and one with those that stand out."""
    found = coverage.source_coverage(facts.analysis, source)
    largest: list[Line] = [
        [f"{percent(each.share)} ", Phrase(clipped(each.name, 32))]
        for each in found[:_SOURCE_SUBJECTS]
        if each.documents > 2
    ]
    notes = []
    if stressed := [each for each in found if each.kind == "stresses" and each.share >= _STRESSED_SHARE]:
        top = max(stressed, key=lambda each: each.share - (each.share_elsewhere or 0))
        notes.append(f"{clipped(top.name, 32)}: {percent(top.share)}, against {percent(top.share_elsewhere)} elsewhere")
    for change in facts.changes_in(source)[:1]:
        notes.append(
            f"{clipped(change.name, 32)}: {'up' if change.share > change.share_before else 'down'} from {shift(change)}"
        )
    return [largest, [[Phrase(note, "quiet")] for note in notes]]


def _quotation(topic: Topic, candidates: Sequence[Document]) -> list[Line]:
    if not candidates:
        return []
    best = max(candidates, key=lambda document: typical.key_word_weight(document, topic.words))
    origin = clipped(best.source, 28) + (f", {day(best.time)}" if best.time else "")
    text = clipped(_ADDRESSEES.sub("", best.headline), _QUOTE_WIDTH)
    return [[Phrase(f"“{text}”"), " ", Phrase(origin, "quiet", web_link(best.url))]]
