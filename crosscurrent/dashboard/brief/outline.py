"""Puts a brief together."""

from datetime import datetime, timedelta

from crosscurrent.dashboard.brief import sections
from crosscurrent.dashboard.brief.blocks import Brief, Line, Phrase, clipped
from crosscurrent.dashboard.brief.breakdown import COLOURS, GREY, break_down
from crosscurrent.dashboard.brief.chart import BarChart, Layer
from crosscurrent.dashboard.brief.facts import Facts, chart_frame
from crosscurrent.dashboard.brief.feedback import feedback_sections, score_chart
from crosscurrent.dashboard.brief.score import tone_note
from crosscurrent.dashboard.brief.summary import summarise, summarise_feedback
from crosscurrent.dashboard.formatting import moment, stretch
from crosscurrent.logs import counted
from crosscurrent.query import timelines
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.feedback import Feedback, is_feedback
from crosscurrent.query.saved_watches import list_watches
from crosscurrent.query.splits import split_by
from crosscurrent.query.stories import leads_with_stories

_CHARTED_SOURCES = 6
_SECTIONS = (
    sections.story_section,
    sections.subject_section,
    sections.change_section,
    sections.source_section,
    sections.watch_section,
)


def compose(analysis: Analysis, by: str | None) -> Brief:
    title = _title(analysis)
    if not analysis.size:
        return Brief(title, _scope(analysis), [["No document matches."]], method=_method(analysis))
    if is_feedback(analysis):
        return _feedback_brief(Feedback(analysis, by))
    facts = Facts(analysis, break_down(analysis, by))
    made = [section for make in _SECTIONS if (section := make(facts)).items or section.rows]
    legend = (
        {clipped(value, 18): colour for value, colour in facts.breakdown.colours.items()} if facts.breakdown else {}
    )
    return Brief(title, _scope(analysis), summarise(facts), _chart(facts), made, legend, _method(analysis))


def _feedback_brief(feedback: Feedback) -> Brief:
    analysis, facts = feedback.analysis, Facts(feedback.analysis, None)
    made = [own for own in (*feedback_sections(feedback), sections.watch_section(facts)) if own.items or own.rows]
    summary, method = summarise_feedback(facts, feedback), f"{_method(analysis)} {tone_note(feedback.tone_check)}"
    return Brief(_title(analysis), _scope(analysis), summary, score_chart(feedback), made, method=method)


def _title(analysis: Analysis) -> str:
    """Name the brief after its watch or its filter."""
    if not (where := analysis.focus.where):
        return "News brief" if leads_with_stories(analysis) else "Feedback brief" if is_feedback(analysis) else "Brief"
    names = {watch.where: watch.name for watch in list_watches(analysis.snapshot)}
    return f"Brief: {clipped(names.get(where, where), 60)}"


def _scope(analysis: Analysis) -> Line:
    focus, span = analysis.focus, analysis.scans.span
    start, end = analysis.axis.read(focus.since), analysis.axis.read(focus.until, is_end=True)
    if span:
        start = start or _midnight(span.first.astimezone(analysis.zone))
        end = end or _midnight(span.last.astimezone(analysis.zone)) + timedelta(days=1)
    if isinstance(start, datetime) and isinstance(end, datetime) and start < end:
        period = f"{stretch(start, end)} ({analysis.zone.key})"
    else:
        bounds = [f"{word} {bound}" for word, bound in (("from", focus.since), ("until", focus.until)) if bound]
        period = " ".join(["Documents", *bounds]) if bounds else "The whole run"
    return [period, Phrase(f" · Filter: {clipped(focus.where, 200)}")] if focus.where else [period]


def _chart(facts: Facts) -> BarChart | None:
    if not facts.analysis.axis.is_calendar:
        return None
    (analysis, earlier, notes), breakdown = chart_frame(facts.analysis), facts.breakdown
    counts = split_by(analysis, breakdown.split.attribute).timeline if breakdown else {}
    # Over two periods, the rarer values or a number's ranges may be grouped differently.
    if breakdown and counts.keys() == breakdown.colours.keys():
        layers = [Layer(clipped(value, 18), colour, counts[value]) for value, colour in breakdown.colours.items()]
    else:
        own = timelines.timeline(analysis, most_sources=_CHARTED_SOURCES).sources
        layers = [
            Layer(clipped(each.source or "all others", 22), colour if each.source else GREY, each.documents)
            for each, colour in zip(own, COLOURS, strict=False)
        ]
    if (charted := sum(sum(layer.values) for layer in layers)) < analysis.size:
        notes.append(f"Not charted: {counted(analysis.size - charted, 'document')} with no time or a far-off one.")
    labels, unit = [period.label for period in analysis.axis.periods], analysis.axis.unit
    return BarChart(f"Documents by {unit}", labels, layers, " ".join(notes), earlier) if charted else None


def _method(analysis: Analysis) -> str:
    snapshot = analysis.snapshot
    committed = datetime.fromtimestamp(snapshot.manifest.progress.time, analysis.zone)
    damage = f" {counted(len(snapshot.damage), 'damaged file')} could not be read, so counts may be too low."
    damage *= bool(snapshot.damage)
    grouping = (
        "finds the subjects of each passage, and quotations are the most typical of their kind"
        if snapshot.has_mentions
        else "groups the documents into subjects, one each, and quotations are chosen by their key words"
    )
    return (
        f"Made by Crosscurrent from the run as of {moment(committed)}. A model {grouping}. A change is listed only if "
        f"its subject has 1% of a period's documents, and chance is unlikely to explain it.{damage}"
    )


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)
