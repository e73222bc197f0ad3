"""The commands that edit a run's topics. They are safe beside a live job."""

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.logs import log

_topics = click.argument("topics", nargs=-1, required=True, type=int, metavar="TOPIC...")


@click.command()
@run_directory
@click.argument("topic", type=int)
@click.argument("name", nargs=-1, required=True, metavar="NAME")
def rename(directory: str, topic: int, name: tuple[str, ...]) -> None:
    """Give a topic a name. An empty one, "", gives it back to its key words."""
    from crosscurrent.store import curation
    from crosscurrent.store.queries.analysis import Latest

    run = Latest(directory)
    curation.rename(run.analysis(), topic, " ".join(name))
    entry = run.analysis().entry(topic)
    log.info("Topic %s is now called: %s", entry.topic, entry.name)


@click.command()
@run_directory
@_topics
@click.option("--into", type=int, required=True, metavar="TOPIC", help="The topic that keeps its id.")
def merge(directory: str, topics: tuple[int, ...], into: int) -> None:
    """Merge topics into another. This cannot be undone."""
    from crosscurrent.store import curation
    from crosscurrent.store.queries.analysis import Latest

    run = Latest(directory)
    curation.merge(run.analysis(), topics, into)
    entry = run.analysis().entry(into)
    log.info("Merged into topic %s: %s", entry.topic, entry.name)


@click.command()
@run_directory
@_topics
@click.option("--undo", is_flag=True, help="Show them again.")
def hide(directory: str, topics: tuple[int, ...], undo: bool) -> None:
    """Leave topics out of the dashboard, the report and `topics`. Exports keep them."""
    from crosscurrent.store import curation
    from crosscurrent.store.queries.analysis import Latest

    analysis = Latest(directory).analysis()
    curation.hide(analysis, topics, hidden=not undo)
    for entry in map(analysis.entry, topics):
        log.info("Topic %s is %s: %s", entry.topic, "shown" if undo else "hidden", entry.name)
