"""Questions about topics, themes and the sources that cover them."""

from typing import Any, Literal

import pandas as pd

from crosscurrent.query import topics as listing
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import arrivals_of, first_documents
from crosscurrent.query.coverage import Coverage, source_coverage
from crosscurrent.query.question import frame, question
from crosscurrent.query.subtopics import Drill, DrillHeader, describe_drill, latest_drill, list_drills
from crosscurrent.query.topics import Boilerplate, Reach, Source, Topic
from crosscurrent.query.tree import filtered_tree, filtered_trees, trees
from crosscurrent.query.wording import topic_wordings
from crosscurrent.store.folding import fold

Row = dict[str, Any]

_WORDED_SOURCES = 500


def _topic_rows(analysis: Analysis, listed: list[Topic]) -> pd.DataFrame:
    themes = {theme.theme: theme.name for theme in listing.list_themes(analysis.whole_run)}
    rows = (
        vars(topic)
        | {"theme_name": themes.get(topic.theme), "share": topic.documents / analysis.size}
        | {"sources": len(topic.sources), "words": ", ".join(topic.words)}
        for topic in listed
    )
    return frame(rows, "topic name documents share sources theme theme_name sentence words state one_off")


@question(_topic_rows)
def topics(
    analysis: Analysis,
    *,
    theme: int | None = None,
    source: str | None = None,
    reach: Reach | None = None,
    hidden: bool = False,
    one_offs: bool | Literal["only"] = False,
) -> list[Topic]:
    """List the topics, largest first, counting only the documents that match.

    Args:
        source: Only the topics that this source covers.
        reach: Only the topics that several sources cover (`shared`), or one alone (`exclusive`).
        hidden: List the hidden topics instead.
        one_offs: List the topics of one or two documents too, or `only` those.
    """
    listed = listing.list_topics(analysis, theme, source, reach, hidden, one_offs=bool(one_offs or hidden))
    return listing.with_sentences(analysis, [topic for topic in listed if topic.one_off or one_offs != "only"])


@question()
def topic(analysis: Analysis, topic: int) -> Row:
    """Describe one topic, with each source's wording and who had it first."""
    [found] = listing.with_sentences(analysis, [listing.describe_topic(analysis, topic)])
    return vars(found) | {
        "wording": topic_wordings(analysis, [found.topic], _WORDED_SOURCES)[found.topic],
        "arrivals": arrivals_of(analysis, [(found.topic, None)])[0],
        "first_document": first_documents(analysis, [(found.topic, None)])[0],
    }


def _theme_rows(analysis: Analysis, listed: list[Row]) -> pd.DataFrame:
    rows = (row | {"sources": len(row["sources"]), "words": ", ".join(row["words"])} for row in listed)
    return frame(rows, "theme name documents sources topics sentence words")


@question(_theme_rows)
def themes(analysis: Analysis) -> list[Row]:
    """List the themes, largest first, with their topics' ids. Those that have only one-offs are left out."""
    listed = (theme for theme in listing.list_themes(analysis) if theme.lasting)
    return [vars(theme) | {"topics": [topic.topic for topic in theme.topics]} for theme in listed]


@question()
def sources(analysis: Analysis, *, name: str | None = None) -> list[Source]:
    """List the sources, largest first, with their shared and exclusive topics and their noise words.

    Args:
        name: Only the sources with this in their name.
    """
    listed = (each for each in listing.list_sources(analysis) if fold((name or "").strip()) in fold(each.source))
    return sorted(listed, key=lambda source: -source.documents)


@question()
def coverage(
    analysis: Analysis, source: str | None = None, *, theme: int | None = None, reach: Reach | None = None
) -> list[Coverage]:
    """List a source's topics beside the other sources': `kind` says which it `stresses` and which it `ignores`.

    Args:
        source: A source's name. Without one, every topic has a row for each source that has it.
        reach: Only `shared` or `exclusive` topics.
    """
    return source_coverage(analysis, source, listing.list_topics(analysis, theme, reach=reach, one_offs=False))


@question()
def boilerplate(analysis: Analysis, *, source: str | None = None) -> list[Boilerplate]:
    """List the repeated text that makes no topic, the most repeated first."""
    return listing.list_boilerplate(analysis, source)


@question()
def tree(analysis: Analysis) -> Row:
    """Give the topics as nested branches, under `themes` and, if stored, `hierarchy`, `dendrogram` and `filtered`."""
    filtered = {words: filtered_tree(analysis, tree) for tree, words in filtered_trees(analysis).items()}
    return trees(analysis) | ({"filtered": filtered} if filtered else {})


@question()
def drills(analysis: Analysis, *, topic: int | None = None, theme: int | None = None) -> list[DrillHeader]:
    """List the stored drill-downs."""
    return list_drills(analysis, topic, theme)


@question()
def subtopics(
    analysis: Analysis, *, topic: int | None = None, theme: int | None = None, drill: str | None = None
) -> Drill | None:
    """Give a stored drill-down by its id, or the latest one of a topic or a theme."""
    return describe_drill(analysis, drill) if drill else latest_drill(analysis, topic, theme)
