from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.logs import printable

if TYPE_CHECKING:
    from crosscurrent.store.run import Snapshot

_SHOWN_WORDS = 7


@click.command()
@run_directory
@click.option("--theme", type=int, metavar="ID", help="Show all the topics of this theme alone.")
@click.option("--most", type=click.IntRange(min=1), default=8, show_default=True, help="Topics shown for each theme.")
def topics(directory: str, theme: int | None, most: int) -> None:
    """Print a run's themes and topics, with each source's count and own words."""
    print_topics(directory, theme, most)


def print_topics(directory: str, theme: int | None = None, most: int = 8) -> None:
    from crosscurrent.errors import UserError
    from crosscurrent.store.commits import Store
    from crosscurrent.store.run import Snapshot

    snapshot = Snapshot(Store(directory))
    themes = [row for row in snapshot.records(snapshot.select("themes")) if row["documents"]]
    if theme is not None:
        themes = [row for row in themes if row["theme"] == snapshot.catalogue.themes.resolve(theme)]
        if not themes:
            raise UserError(f"there is no theme {theme}")
    if not themes:
        click.echo("No topics yet.")
    topics_of = _grouped(snapshot, "topics", "theme")
    sources_of = _grouped(snapshot, "topic_sources", "topic")
    for row in themes:
        shown = [topic for topic in topics_of[row["theme"]] if not topic["hidden"]]
        for line in _theme_lines(row, shown, sources_of, most if theme is None else len(shown)):
            click.echo(line)


def _grouped(snapshot: "Snapshot", table: str, key: str) -> dict[int, list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in snapshot.records(snapshot.select(table)):
        if row["documents"]:
            groups[row[key]].append(row)
    return groups


def _theme_lines(
    theme: dict[str, Any], topics: list[dict[str, Any]], sources_of: dict[int, list[dict[str, Any]]], most: int
) -> Iterator[str]:
    from crosscurrent.cli.progress import counted

    if not topics:
        return
    sizes = f"{counted(theme['documents'], 'document')}, {counted(theme['topics'], 'topic')}"
    yield click.style(printable(f"Theme {theme['theme']}: {theme['name']}"), bold=True) + f"  ({sizes})"
    width = max(len(source["source"]) for topic in topics[:most] for source in sources_of[topic["topic"]])
    for topic in topics[:most]:
        state = "" if topic["state"] == "established" else f", {topic['state']}"
        yield printable(
            f"  Topic {topic['topic']}: {topic['name']}  ({counted(topic['documents'], 'document')}{state})"
        )
        for source in sorted(sources_of[topic["topic"]], key=lambda source: -source["documents"]):
            words = ", ".join((source["words"] or "").split(", ")[:_SHOWN_WORDS])
            yield printable(f"    {source['source']:<{width}} {source['documents']:>6,}  {words}".rstrip())
    if len(topics) > most:
        yield click.style(f"  and {len(topics) - most:,} smaller: see --theme {theme['theme']}", dim=True)
    yield ""
