from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.logs import counted, log, printable

if TYPE_CHECKING:
    from crosscurrent.store.queries.topics import Theme
    from crosscurrent.store.queries.wording import Wording

_SHOWN_WORDS = 7


@click.command()
@run_directory
@click.option("--theme", type=int, metavar="ID", help="Show all the topics of this theme alone.")
@click.option("--most", type=click.IntRange(min=1), default=8, show_default=True, help="Topics shown for each theme.")
def topics(directory: str, theme: int | None, most: int) -> None:
    """Print a run's themes and topics, with each source's count and own words."""
    print_topics(directory, theme, most if theme is None else None)


def print_topics(directory: str, theme: int | None = None, most: int | None = 8) -> None:
    from crosscurrent.store.queries.analysis import Latest
    from crosscurrent.store.queries.topics import describe_theme, list_themes, summarise
    from crosscurrent.store.queries.trends import risen_lately
    from crosscurrent.store.queries.wording import topic_wordings

    analysis = Latest(directory).analysis()
    themes = list_themes(analysis) if theme is None else [describe_theme(analysis, theme)]
    wordings = topic_wordings(analysis, [topic.topic for each in themes for topic in each.topics[:most]])
    risen = risen_lately(analysis)
    for each in themes:
        for line in _theme_lines(each, wordings, risen, most):
            click.echo(line)
    summary = summarise(analysis)
    if summary.hidden_topics:
        hidden = ", ".join(str(entry.topic) for entry in analysis.catalogue.entries.values() if entry.hidden)
        click.echo(f"Hidden topics: {hidden}")
    elif not themes:
        click.echo("No topics yet.")
    if summary.unmatched_seeds:
        log.warning("seed topics that have matched nothing: %s", "; ".join(summary.unmatched_seeds))


def _theme_lines(
    theme: "Theme", wordings: Mapping[int, "Wording"], risen: Mapping[int, str], most: int | None
) -> Iterator[str]:
    shown = theme.topics[:most]
    sizes = f"{counted(theme.documents, 'document')}, {counted(len(theme.topics), 'topic')}"
    yield click.style(printable(f"Theme {theme.theme}: {theme.name}"), bold=True) + f"  ({sizes})"
    width = max(len(source) for topic in shown for source in topic.sources)
    for topic in shown:
        notes = [counted(topic.documents, "document"), risen.get(topic.topic), topic.state]
        about = ", ".join(note for note in notes if note and note != "established")
        yield printable(f"  Topic {topic.topic}: {topic.name}  ({about})")
        for source, documents in sorted(topic.sources.items(), key=lambda pair: -pair[1]):
            words = ", ".join(wordings[topic.topic].sources.get(source, [])[:_SHOWN_WORDS])
            yield printable(f"    {source:<{width}} {documents:>6,}  {words}".rstrip())
    if smaller := len(theme.topics) - len(shown):
        yield click.style(f"  and {smaller:,} smaller: see --theme {theme.theme}", dim=True)
    yield ""
