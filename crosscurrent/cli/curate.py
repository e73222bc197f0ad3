"""The commands that edit a run. They are safe beside a live job, and `undo` takes any of them back."""

from typing import Any

import click

from crosscurrent.cli.options import open_analysis, overrides, run_directory
from crosscurrent.logs import log, one_line

_topics = click.argument("topics", nargs=-1, required=True, metavar="TOPIC...")
_name = click.argument("name", nargs=-1, required=True, metavar="NAME")
_where = click.option(
    "--where", required=True, metavar="FILTER", help="The documents, such as id:17 or 'lost AND bag'."
)
_dry_run = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


def _edit(action: str, directory: str, *arguments: Any, dry_run: bool) -> None:
    """Call that function of `curation`, and report the change."""
    from crosscurrent import curation

    analysis = open_analysis(directory)
    change = getattr(curation, action)(analysis, *arguments, dry_run=dry_run)
    if dry_run:
        log.info("Not done: %s", change.description)
    elif action == "undo":
        log.info("%s", change.description)
    else:
        if action in ("move", "split", "cut_themes"):
            from crosscurrent.naming import name_unnamed

            name_unnamed(analysis.snapshot.store)
        log.info("Edit %d: %s", change.edit, change.description)


@click.command()
@run_directory
@click.argument("topic")
@_name
@_dry_run
def rename(directory: str, topic: str, name: tuple[str, ...], dry_run: bool) -> None:
    """Give a topic a name. An empty one, "", restores its automatic name.

    In every edit, a TOPIC is an id or a name.
    """
    _edit("rename", directory, topic, " ".join(name), dry_run=dry_run)


@click.command()
@run_directory
@_topics
@click.option("--into", required=True, metavar="TOPIC", help="The topic that keeps its id.")
@_dry_run
def merge(directory: str, topics: tuple[str, ...], into: str, dry_run: bool) -> None:
    """Merge topics into another."""
    _edit("merge", directory, topics, into, dry_run=dry_run)


@click.command()
@run_directory
@_topics
@click.option("--undo", is_flag=True, help="Show them again.")
@_dry_run
def hide(directory: str, topics: tuple[str, ...], undo: bool, dry_run: bool) -> None:
    """Leave topics out of the dashboard, the report and `topics`. Exports keep them."""
    _edit("hide", directory, topics, not undo, dry_run=dry_run)


@click.command()
@run_directory
@_where
@click.option("--into", metavar="TOPIC", help="A topic's id or name.")
@click.option("--new", metavar="NAME", help="Make a topic of this name.")
@_dry_run
def move(directory: str, where: str, into: str | None, new: str | None, dry_run: bool) -> None:
    """Move documents to another topic, or a new one. The model learns from them."""
    if (into is None) == (new is None):
        raise click.UsageError("give either --into TOPIC or --new NAME")
    _edit("move", directory, where, into, new, dry_run=dry_run)


@click.command()
@run_directory
@_where
@click.option("--from", "topic", required=True, metavar="TOPIC", help="The topic that they are not about.")
@_dry_run
def exclude(directory: str, where: str, topic: str, dry_run: bool) -> None:
    """Say that documents are not about a topic. The model learns from them."""
    _edit("exclude", directory, where, topic, dry_run=dry_run)


@click.command()
@run_directory
@click.argument("value", type=click.Choice(["negative", "neutral", "positive"]))
@_where
@click.option("--topic", metavar="TOPIC", help="Only their passages on this topic.")
@_dry_run
def tone(directory: str, value: str, where: str, topic: str | None, dry_run: bool) -> None:
    """Correct the tone of documents' passages."""
    _edit("set_tone", directory, where, value, topic, dry_run=dry_run)


@click.command()
@run_directory
@click.argument("topic")
@click.option("--parts", type=int, default=2, show_default=True, help="The largest keeps the topic's id.")
@_dry_run
def split(directory: str, topic: str, parts: int, dry_run: bool) -> None:
    """Divide a topic by its documents' words."""
    _edit("split", directory, topic, parts, dry_run=dry_run)


@click.command()
@run_directory
@click.argument("topic")
@click.option("--limit", type=int, default=10, show_default=True, help="How many documents to ask about.")
def review(directory: str, topic: str, limit: int) -> None:
    """Teach a topic with a quick yes or no on the documents that matter most."""
    from crosscurrent import curation

    analysis = open_analysis(directory)
    entry = analysis.entry(curation.find_topic(analysis, topic))
    answers: dict[str, list[tuple[str, str]]] = {"y": [], "n": [], "s": []}
    for question in curation.questions(analysis, entry.topic, limit):
        click.echo("\n" + one_line(f"{question.title or ''} {question.text[:500]}").strip())
        choice = click.Choice([*answers, "q"], case_sensitive=False)
        answer = click.prompt(f'About "{one_line(entry.name)}"? Yes, no, skip or quit', type=choice, default="s")
        if answer == "q":
            break
        answers[answer].append((question.source, question.id))
    if answers["y"]:
        _edit("move", directory, answers["y"], entry.topic, dry_run=False)
    if answers["n"]:
        _edit("exclude", directory, answers["n"], entry.topic, dry_run=False)


@click.group()
def theme() -> None:
    """Rename themes, move topics between them, or choose how many there are."""


@theme.command("rename")
@run_directory
@click.argument("theme")
@_name
@_dry_run
def rename_theme(directory: str, theme: str, name: tuple[str, ...], dry_run: bool) -> None:
    """Give a theme a name. An empty one, "", restores its automatic name."""
    _edit("rename_theme", directory, theme, " ".join(name), dry_run=dry_run)


@theme.command("move")
@run_directory
@_topics
@click.option("--into", required=True, metavar="THEME", help="A theme's id or name.")
@_dry_run
def move_to_theme(directory: str, topics: tuple[str, ...], into: str, dry_run: bool) -> None:
    """Move topics to another theme."""
    _edit("move_to_theme", directory, topics, into, dry_run=dry_run)


@theme.command("cut")
@run_directory
@click.argument("count", type=int)
@_dry_run
def cut_themes(directory: str, count: int, dry_run: bool) -> None:
    """Group the topics into COUNT themes, without fitting again."""
    _edit("cut_themes", directory, count, dry_run=dry_run)


@click.group()
def story() -> None:
    """Merge and split stories."""


@story.command("merge")
@run_directory
@click.argument("stories", nargs=-1, required=True, type=int, metavar="STORY...")
@click.option("--into", type=int, required=True, metavar="STORY", help="The story that keeps its id.")
@_dry_run
def merge_stories(directory: str, stories: tuple[int, ...], into: int, dry_run: bool) -> None:
    """Merge stories into another."""
    _edit("merge_stories", directory, stories, into, dry_run=dry_run)


@story.command("split")
@run_directory
@_where
@_dry_run
def split_story(directory: str, where: str, dry_run: bool) -> None:
    """Make a story of their own of some documents."""
    _edit("split_story", directory, where, dry_run=dry_run)


@click.command()
@run_directory
def history(directory: str) -> None:
    """List the edits, the newest first."""
    from crosscurrent import curation

    changes = curation.history(open_analysis(directory))
    for change in changes:
        line = " ".join(filter(None, ["(undone)" * change.undone, change.description, change.notice]))
        click.echo(f"{change.edit:>4}  {change.time:%Y-%m-%d %H:%M}  {one_line(line)}")
    if not changes:
        log.info("This run has no edits.")


@click.command()
@run_directory
@click.argument("edit", type=int, required=False)
@_dry_run
def undo(directory: str, edit: int | None, dry_run: bool) -> None:
    """Undo an edit, by its number in `history`. By default, the latest that still stands."""
    _edit("undo", directory, edit, dry_run=dry_run)


@click.command("name")
@run_directory
@overrides
def name(directory: str, overrides: tuple[str, ...]) -> None:
    """Bring the automatic names up to date, as a job does.

    With --set naming.url=URL --set naming.model=MODEL, a language model names and summarises the largest topics.
    """
    from crosscurrent import config, naming

    naming.refresh(
        open_analysis(directory).snapshot, config.validated(config.Job, config.overridden({}, overrides)).naming
    )
    log.info("The names are up to date. `crosscurrent topics` shows them.")
