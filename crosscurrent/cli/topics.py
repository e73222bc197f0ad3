from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import click

from crosscurrent.cli.options import filter_options, open_analysis, run_directory, timezone
from crosscurrent.logs import counted, log, one_line

if TYPE_CHECKING:
    from crosscurrent.query.analysis import Analysis
    from crosscurrent.query.topics import Theme, Topic
    from crosscurrent.query.wording import Wording

_SHOWN_WORDS = 7
_SHOWN_SOURCES = 6
_SOURCES_UNDER_STORIES = 3
_WIDEST_SOURCE = 40


@click.command()
@run_directory
@click.option("--theme", type=int, metavar="ID", help="Show all the topics of this theme alone.")
@click.option(
    "--most", type=click.IntRange(min=1), default=8, show_default=True, help="Stories shown, and topics of each theme."
)
@filter_options
@timezone
def topics(directory: str, theme: int | None, most: int, **scope: str | None) -> None:
    """Print a run's leading stories, if it is news, then its themes and topics with each source's own words."""
    print_topics(open_analysis(directory, **scope), theme, most if theme is None else None)


def print_topics(analysis: "Analysis", theme: int | None = None, most: int | None = 8) -> None:
    from crosscurrent.query.stories import leads_with_stories
    from crosscurrent.query.topics import describe_theme, list_themes, summarise
    from crosscurrent.query.trends import risen_topics
    from crosscurrent.query.wording import topic_wordings

    if is_news := most is not None and leads_with_stories(analysis):
        click.echo("\n".join(_story_lines(analysis, most or 0)))
    themes = list_themes(analysis) if theme is None else [describe_theme(analysis, theme)]
    # A run so small that it has nothing but one-offs should still show what it found.
    is_folded = theme is None and any(each.lasting for each in themes)
    listed = [(each, each.lasting if is_folded else each.topics) for each in themes]
    wordings = topic_wordings(analysis, [topic.topic for _, own in listed for topic in own[:most]], _SHOWN_SOURCES)
    risen, sources = risen_topics(analysis), _SOURCES_UNDER_STORIES if is_news else _SHOWN_SOURCES
    for each, own in listed:
        if own:
            click.echo("\n".join(_theme_lines(each, own, wordings, risen, most, sources)))
    summary = summarise(analysis)
    if is_folded and summary.one_off_topics:
        click.echo(f"Not shown: {counted(summary.one_off_topics, 'one-off')} of one or two documents.")
    if summary.hidden_topics:
        hidden = ", ".join(str(entry.topic) for entry in analysis.catalogue.entries.values() if entry.hidden)
        click.echo(f"Hidden topics: {hidden}")
    elif not themes:
        click.echo("No document matches." if analysis.whole_run.size and not analysis.size else "No topics yet.")
    if summary.unmatched_seeds:
        log.warning("seed topics that have matched nothing: %s", one_line("; ".join(summary.unmatched_seeds)))


def _story_lines(analysis: "Analysis", most: int) -> Iterator[str]:
    from crosscurrent.dashboard.formatting import duration, moment
    from crosscurrent.query.spread import follow_stories
    from crosscurrent.query.stories import count_stories, front_order, list_stories

    shown = list_stories(analysis, order := front_order(analysis), limit=most)
    spreads, is_current = follow_stories(analysis, shown), order == "current"
    title = "Stories leading now" if is_current and analysis.focus.until is None else "The leading stories"
    yield (
        click.style(title, bold=True) + f"  ({len(shown)} of {count_stories(analysis):,}; times in {analysis.zone.key})"
    )
    for story in shown:
        spread = spreads[story.story]
        sizes = f"{counted(story.sources, 'source')}, {counted(story.documents, 'report')}"
        if is_current:
            sizes = f"{counted(story.recent_sources, 'source')} in the last 24 hours; in all, {sizes}"
        elif story.matching != story.documents:
            sizes = f"{counted(story.matching_sources, 'source')} here; in all, {sizes}"
        yield one_line(f"  Story {story.story}: {story.headline}  ({sizes})")
        firsts = ", ".join([story.first_source, *story.tied_with])
        doubt = {"sure": "", "tied": " (tied)", "unsure": " (not sure)"}[story.first_standing]
        yield one_line(f"    first    {firsts}{doubt}, {moment(story.first_time)}  {story.first_report.url or ''}")
        later = (arrival for arrival in spread.arrivals if not arrival.is_first)
        if delays := [f"{one.source} ({'time in doubt' if one.doubt else '+' + duration(one.delay)})" for one in later]:
            yield one_line(f"    then     {_few(delays)}")
        if spread.absent:
            yield one_line(f"    not in   {_few([absence.source for absence in spread.absent])}")
    yield ""


def _theme_lines(
    theme: "Theme",
    listed: list["Topic"],
    wordings: Mapping[int, "Wording"],
    risen: Mapping[int, str],
    most: int | None,
    most_sources: int,
) -> Iterator[str]:
    shown = listed[:most]
    sizes = f"{counted(theme.documents, 'document')}, {counted(len(listed), 'topic')}"
    yield click.style(one_line(f"Theme {theme.theme}: {theme.name}"), bold=True) + f"  ({sizes})"
    ranked = {topic.topic: sorted(topic.sources.items(), key=lambda pair: -pair[1]) for topic in shown}
    width = min(max(len(source) for own in ranked.values() for source, _ in own[:most_sources]), _WIDEST_SOURCE)
    for topic in shown:
        notes = [counted(topic.documents, "document"), risen.get(topic.topic), topic.state]
        about = ", ".join(note for note in notes if note and note != "established")
        yield one_line(f"  Topic {topic.topic}: {topic.name}  ({about})")
        for source, documents in ranked[topic.topic][:most_sources]:
            words = ", ".join(wordings[topic.topic].sources.get(source, [])[:_SHOWN_WORDS])
            yield one_line(f"    {source:<{width}} {documents:>6,}  {words}")
        if rest := ranked[topic.topic][most_sources:]:
            yield f"    {counted(len(rest), 'other'):<{width}} {sum(documents for _, documents in rest):>6,}"
    if smaller := len(listed) - len(shown):
        yield click.style(f"  and {smaller:,} smaller: see --theme {theme.theme}", dim=True)
    yield ""


def _few(names: list[str]) -> str:
    rest = len(names) - _SOURCES_UNDER_STORIES
    return ", ".join(names[:_SOURCES_UNDER_STORIES]) + (f" and {rest:,} more" if rest > 0 else "")
