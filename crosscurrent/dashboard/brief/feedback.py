"""A brief's parts for reviews and tickets: why the rating moved, complaints, compliments and subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crosscurrent.dashboard.brief.blocks import Cell, Column, Line, Phrase, Section, clipped, named, series
from crosscurrent.dashboard.brief.chart import LineChart
from crosscurrent.dashboard.brief.facts import FEWEST_DOCUMENTS, chart_frame, dates, is_fair
from crosscurrent.dashboard.brief.score import dates as side_dates
from crosscurrent.dashboard.brief.score import noun, score_lines
from crosscurrent.dashboard.formatting import number, percent, score
from crosscurrent.logs import counted
from crosscurrent.query.feedback import Feedback, Group, illustration
from crosscurrent.query.issues import Issue
from crosscurrent.query.mentions import Quotation
from crosscurrent.query.scores import FEWEST_SCORED, score_timeline
from crosscurrent.query.splits import TopicSplit

_EFFECTS, _SUBJECTS, _NAMED = 4, 6, 3
_QUOTE_WIDTH, _LEAD_IN = 100, 32
_TRENDS = {"rose": "up", "came": "up", "fell": "down", "went": "down", "steady": "steady"}


def feedback_lines(feedback: Feedback) -> Iterator[Line]:
    yield from score_lines(feedback)
    if feedback.analysis.size < FEWEST_DOCUMENTS:
        yield ["These are too few documents to name their main subjects."]
        return
    for tone, opening in (("negative", "Most complained of: "), ("positive", "Most praised: ")):
        ranked = sorted(feedback.tones.topics, key=lambda topic: -topic.values[tone])[:_NAMED]
        parts: list[Line] = [[named(own.name, 32), f" ({own.values[tone]:,})"] for own in ranked if own.values[tone]]
        if parts:
            yield [opening, *series(parts), "."]


def score_chart(feedback: Feedback) -> LineChart | None:
    analysis, earlier, notes = chart_frame(feedback.analysis)
    whole, unit = score_timeline(analysis, feedback.score.by), analysis.axis.unit
    if not analysis.axis.is_calendar or sum(mean is not None for mean in whole.means) < 2:
        return None
    notes += [f"A {unit} with fewer than {FEWEST_SCORED} documents has no point."] * (None in whole.means)
    labels = [period.label for period in whole.periods]
    return LineChart(f"Mean {noun(whole.by)} by {unit}", labels, whole.means, " ".join(notes), earlier)


def feedback_sections(feedback: Feedback) -> list[Section]:
    return [
        _effect_section(feedback),
        _issue_section(feedback, "Complaints", feedback.complaints),
        replace(_issue_section(feedback, "Compliments", feedback.compliments), note=""),
        _subject_section(feedback),
    ]


def _effect_section(feedback: Feedback) -> Section:
    if not (move := feedback.move):
        return Section("")
    shown, word = [*move.topics[:-1][:_EFFECTS], move.topics[-1]], noun(move.by)
    rows: list[Sequence[Cell]] = [
        [
            [[Phrase(clipped(each.name, 48))]],
            [[f"{percent(each.share_against)} → {percent(each.share)}"]],
            [[f"{score(each.mean_against)} → {score(each.mean)}"]],
            [[Phrase(score(each.effect, True, 3), "strong" if each.is_sure else "plain")]],
            [[Phrase(score((each.high or 0) - each.effect, decimals=3), "quiet")]],
        ]
        for each in shown
    ]
    if rest := move.topics[_EFFECTS:-1]:
        effect = score(sum(each.effect for each in rest), True, 3)
        rows.insert(-1, [[[counted(len(rest), "other subject")]], [], [], [[effect]], []])
    titles = ("Share", f"Mean {word}", "Effect", "±")
    return Section(
        f"Why the {word} {'fell' if move.difference < 0 else 'rose'} in {side_dates(move.chosen)}",
        columns=[Column("Subject"), *(Column(title, "count") for title in titles)],
        rows=rows,
        note=f"Against {side_dates(move.against)}. The effects add up to {score(move.difference, signed=True)}, but "
        "for rounding. Each counts how often a subject comes up and how it is rated. Bold is beyond the 95% margin.",
    )


def _issue_section(feedback: Feedback, title: str, issues: Sequence[Issue]) -> Section:
    comparison = feedback.comparison if feedback.comparison and is_fair(feedback.comparison) else None
    columns = [Column("As one customer put it, and another"), Column("Documents", "count")]
    rows: list[Sequence[Cell]] = []
    for issue in issues:
        row: list[Cell] = [[[named(issue.name, 90)], _quotation(illustration(issue))]]
        row.append([[number(issue.documents)]])
        if comparison:
            shares = issue.before / comparison.before.documents, issue.latest / comparison.now.documents
            trend = Phrase(_TRENDS[issue.trend], "quiet" if issue.trend == "steady" else "strong")
            row.append([[" → ".join(map(percent, shares))], [trend]])
        rows.append(row)
    note = "Each counts the documents that say it in much the same words."
    if comparison:
        columns.append(Column("Trend", "count"))
        note += f" The trend is its share of {dates(comparison.before)}, then of {dates(comparison.now)}."
    return Section(title, columns=columns, rows=rows, note=note)


def _quotation(quotation: Quotation) -> Line:
    """Return a passage, marked, with as much of its review as fits on a line."""
    text = clipped(quotation.text, _QUOTE_WIDTH)
    room = _QUOTE_WIDTH - len(text.encode())
    before = _context(quotation.before[::-1], min(room // 2, _LEAD_IN))[::-1]
    after = _context(quotation.after, room - len(before))
    return [Phrase(f"“{before}", "quiet"), Phrase(text, "marked"), Phrase(f"{after}”", "quiet")]


def _context(text: str, width: int) -> str:
    """Return the start of a text, with its leading space."""
    if not text.strip():
        return ""
    return " " * text[0].isspace() + (clipped(text, width) if width >= _LEAD_IN // 4 else "…")


def _subject_section(feedback: Feedback) -> Section:
    tones, groups, (grouping, offered) = feedback.tones, feedback.groups, feedback.grouping
    titles = ["Documents", "Share", "Negative", "Positive", *(clipped(group.name, 16) for group in groups)]
    rows: list[Sequence[Cell]] = []
    for topic in tones.topics[:_SUBJECTS]:
        shares = [
            topic.documents / tones.documents,
            *(topic.values[t] / topic.documents for t in ("negative", "positive")),
        ]
        own: list[Cell] = [[[named(topic.name)]], [[number(topic.documents)]], *([[percent(s)]] for s in shares)]
        rows.append([*own, *(_group_cell(group, group.subjects.get(topic.topic)) for group in groups)])
    notes = ["A document counts under each subject that it raises, and may be both negative and positive about one."]
    if rows and groups:
        means: list[Cell] = [[[score(own.score)], [Phrase(f"of {own.documents:,}", "quiet")]] for own in groups]
        rows.append([[[f"Mean {noun(feedback.score.by)}"]], [], [], [], [], *means])
        notes.append(f"Under each {clipped(grouping, 20)} is the subject's share of its documents.")
        notes += [f"The {len(groups)} largest are shown."] * (len(offered) > len(groups))
    if others := len(tones.topics[_SUBJECTS:]):
        notes.append(f"Not listed: {counted(others, 'smaller subject')}.")
    title = f"Subjects by {clipped(grouping, 20)}" if groups else "Subjects"
    columns = [Column("Subject"), *(Column(title, "count") for title in titles)]
    return Section(title, columns=columns, rows=rows, note=" ".join(notes))


def _group_cell(group: Group, own: TopicSplit | None) -> Cell:
    if own is None:
        return [["0%"]]
    negative = Phrase(f"{percent(own.values['negative'] / own.documents)} negative", "quiet")
    return [[percent(own.documents / group.documents)], [negative]]
