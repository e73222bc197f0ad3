"""What is going on, and who covers it: themes, topics and sources."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

import pandas as pd

from crosscurrent.logs import counted
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.query.analysis import EVERYTHING, Analysis, NotFoundError
from crosscurrent.query.filters.conditions import mention_condition, words_condition
from crosscurrent.query.keeping import kept
from crosscurrent.query.question import frame, question
from crosscurrent.query.scans import in_full
from crosscurrent.store.folding import fold
from crosscurrent.store.schema import WORD_SEPARATOR

Reach = Literal["shared", "exclusive"]
_QUOTED_DOCUMENTS, _SENTENCE_CHARACTERS = 20, 200
_SMALL_TOPIC = 10  # documents: in a larger one, a single document from elsewhere is taken for a stray
_COVERING = 0.1  # of the documents that a source's size would give it, so that a stray or two do not share a topic


@dataclass(frozen=True)
class Topic:
    topic: int
    theme: int
    name: str
    words: list[str]
    state: str
    hidden: bool
    documents: int
    sources: dict[str, int]
    covered_by: list[str]
    one_off: bool
    sentence: str | None  # a typical one. Under a filter or a period, `with_sentences` finds it.
    summary: str | None  # by a language model


@dataclass(frozen=True)
class Theme:
    theme: int
    name: str
    words: list[str]
    documents: int
    sources: dict[str, int]
    covered_by: list[str]
    topics: list[Topic]
    sentence: str | None
    summary: str | None

    @property
    def lasting(self) -> list[Topic]:
        """The theme's topics that are not one-offs."""
        return [topic for topic in self.topics if not topic.one_off]


@dataclass(frozen=True)
class Source:
    source: str
    documents: int
    shared_topics: int
    exclusive_topics: int
    noise_words: list[str]


@dataclass(frozen=True)
class Boilerplate:
    """Repeated text, such as a footer, that stays in the documents but makes no topic."""

    text: str
    documents: int
    source: str | None  # None if several have it


@dataclass(frozen=True)
class Summary:
    documents: int
    unassigned: int
    sources: dict[str, int]
    themes: int
    topics: int
    shared_topics: int
    hidden_topics: int
    unmatched_seeds: list[str]
    committed: datetime
    one_off_topics: int  # which `topics` leaves out, as it does the hidden ones

    def __str__(self) -> str:
        held = f"{counted(self.documents, 'document')} from {counted(len(self.sources), 'source')}"
        one_offs = f" (and {counted(self.one_off_topics, 'one-off')})" if self.one_off_topics else ""
        return f"{held}, in {counted(self.topics, 'topic')} and {counted(self.themes, 'theme')}{one_offs}"


def describe_topic(analysis: Analysis, topic: int) -> Topic:
    entry = analysis.entry(topic)
    sources, words = analysis.totals.get(entry.topic, {}), entry.words.split(WORD_SEPARATOR) if entry.words else []
    sizes = sum(sources.values()), sources, _covering(analysis, sources)
    one_off = analysis.is_one_off(entry.topic)
    described = entry.name, words, entry.state, entry.hidden
    return Topic(entry.topic, entry.theme, *described, *sizes, one_off, *_quotations(analysis, entry))


def with_sentences(analysis: Analysis, topics: list[Topic]) -> list[Topic]:
    """Give each topic a sentence from the documents in focus: of its surest, the opening that has most key words."""
    if analysis.focus == EVERYTHING or not topics:
        return topics
    if analysis.snapshot.has_mentions:
        quoted = _quoted_mentions(analysis)
        return [replace(topic, sentence=quoted.get(topic.topic)) for topic in topics]
    surest = f"""(FROM {analysis.documents} WHERE {analysis.stored_as(topic.topic for topic in topics)}
        QUALIFY row_number() OVER (PARTITION BY topic ORDER BY confidence DESC, source, sequence)
                <= {_QUOTED_DOCUMENTS})"""
    query = rf"""SELECT topic, arg_max(line, (score, -length(line), line)) FROM (
        SELECT map.topic, coalesce(nullif(title, ''), regexp_extract(text, '\S[^\n]*')) AS whole,
               if(length(whole) <= {_SENTENCE_CHARACTERS}, whole, left(whole, {_SENTENCE_CHARACTERS}) || '…') AS line,
               len([word FOR word IN string_split(lower(words), ', ') IF contains(lower(line), word)]) AS score
        FROM {in_full(surest)} AS document JOIN stored.topic_map AS map ON map.stored_topic = document.topic
        JOIN stored.catalogue ON catalogue.topic = map.topic) GROUP BY topic"""
    sentences = dict(analysis.snapshot.execute(query).fetchall())
    return [replace(topic, sentence=sentences.get(topic.topic)) for topic in topics]


def _quoted_mentions(analysis: Analysis) -> dict[int, str]:
    """Return a passage for each topic: of those in focus that are short enough, the one with most key words."""
    condition = mention_condition(analysis.snapshot, analysis.focus.where, topics=False)
    query = f"""SELECT topic, arg_max(text, (score, -length(text), text)) FROM (
        SELECT topic, text, len([word FOR word IN string_split(lower(words), ', ') IF word IN lower(text)]) AS score
        FROM mentions SEMI JOIN {analysis.documents} USING (number) JOIN stored.catalogue USING (topic)
        WHERE length(text) <= {_SENTENCE_CHARACTERS} AND {condition.sql}) GROUP BY topic"""
    return dict(analysis.snapshot.execute(query).fetchall())


def _quotations(analysis: Analysis, described: Any) -> tuple[str | None, str | None]:
    """Return the stored sentence and summary, unless they may come from documents that are out of focus."""
    return (described.sentence, described.summary) if analysis.focus == EVERYTHING else (None, None)


def list_topics(
    analysis: Analysis,
    theme: int | None = None,
    source: str | None = None,
    reach: Reach | None = None,
    hidden: bool = False,
    one_offs: bool = True,
) -> list[Topic]:
    """Return the topics that have documents, largest first. With `hidden`, return the hidden ones instead."""
    if source is not None:
        analysis.require_source(source)
    members = set(analysis.members(theme=theme))
    if not one_offs:
        members -= {topic.topic for topic in _all_topics(analysis) if topic.one_off}
    topics = (topic for topic in _all_topics(analysis) if topic.topic in members and topic.hidden == hidden)
    return [topic for topic in topics if source in (None, *topic.covered_by) and reach in (None, _reach(topic))]


def _topic_rows(analysis: Analysis, listed: list[Topic]) -> pd.DataFrame:
    themes = {theme.theme: theme.name for theme in list_themes(analysis.so_far)}
    rows = (
        vars(topic)
        | {"theme_name": themes.get(topic.theme), "share": topic.documents / analysis.size}
        | {"sources": len(topic.sources), "words": ", ".join(topic.words)}
        for topic in listed
    )
    return frame(rows, "topic name documents share sources theme theme_name sentence words state one_off")


@question("topics", _topic_rows)
def quoted_topics(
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
    listed = list_topics(analysis, theme, source, reach, hidden, one_offs=bool(one_offs or hidden))
    return with_sentences(analysis, [topic for topic in listed if topic.one_off or one_offs != "only"])


def search_topics(analysis: Analysis, search: str, **filters: Any) -> list[Topic]:
    """Return the topics whose name, or key words in any source, match the words of a filter."""
    condition = words_condition(search, "words")
    query = f"""
        SELECT topic FROM (
            SELECT topic, string_agg(word, ', ') AS words
            FROM (SELECT topic, word FROM topic_words
                  UNION ALL SELECT topic, name || ', ' || words FROM stored.catalogue)
            GROUP BY topic)
        WHERE {condition.sql}"""
    found = {topic for (topic,) in analysis.snapshot.execute(query, condition.parameters).fetchall()}
    return [topic for topic in list_topics(analysis, **filters) if topic.topic in found] if found else []


def list_themes(analysis: Analysis, only: int | None = None) -> list[Theme]:
    """Return the themes, largest first. Hidden topics count in none."""
    members = defaultdict(list)
    for topic in list_topics(analysis, only):
        members[topic.theme].append(topic)
    themes = []
    for theme, topics in members.items():
        entry = analysis.theme(theme)
        words = entry.words.split(WORD_SEPARATOR) if entry.words else []
        sources: Counter[str] = Counter()
        for topic in topics:
            sources.update(topic.sources)
        # With its other topics hidden or empty, a theme goes by the one that is left.
        shown = topics[0] if len(topics) == 1 and not analysis.catalogue.given_theme_names.get(theme) else entry
        counts = dict(sorted(sources.items()))
        sizes = sources.total(), counts, _covering(analysis, counts)
        themes.append(Theme(theme, shown.name, words, *sizes, topics, *_quotations(analysis, shown)))
    return sorted(themes, key=lambda theme: (-theme.documents, theme.theme))


def _theme_rows(analysis: Analysis, listed: list[dict[str, Any]]) -> pd.DataFrame:
    rows = (row | {"sources": len(row["sources"]), "words": ", ".join(row["words"])} for row in listed)
    return frame(rows, "theme name documents sources topics sentence words")


@question("themes", _theme_rows)
def lasting_themes(analysis: Analysis) -> list[dict[str, Any]]:
    """List the themes, largest first, with their topics' ids. Those that have only one-offs are left out."""
    listed = (theme for theme in list_themes(analysis) if theme.lasting)
    return [vars(theme) | {"topics": [topic.topic for topic in theme.topics]} for theme in listed]


def describe_theme(analysis: Analysis, theme: int) -> Theme:
    if found := list_themes(analysis, theme):
        return found[0]
    raise NotFoundError(f"every topic of theme {theme} is hidden or empty")


@question("sources")
def list_sources(analysis: Analysis, *, name: str | None = None) -> list[Source]:
    """List the sources, largest first, with their shared and exclusive topics and their noise words.

    Args:
        name: Only the sources with this in their name.
    """
    query = "SELECT source, list(word ORDER BY rank)[:30] FROM stored.noise_words GROUP BY source"
    noise = dict(analysis.snapshot.execute(query).fetchall())
    reached = Counter(
        (source, _reach(topic)) for topic in list_topics(analysis, one_offs=False) for source in topic.covered_by
    )
    return [
        Source(source, documents, reached[source, "shared"], reached[source, "exclusive"], noise.get(source, []))
        for source, documents in analysis.volume.most_common()
        if not name or fold(name.strip()) in fold(source)
    ]


@question("boilerplate")
def list_boilerplate(analysis: Analysis, *, source: str | None = None) -> list[Boilerplate]:
    """List the repeated text that makes no topic, the most repeated first."""
    if not analysis.snapshot.manifest.tables.get("boilerplate"):
        return []
    query = """SELECT text, documents, source FROM boilerplate WHERE $source::VARCHAR IS NULL OR source = $source
        ORDER BY documents DESC, text"""
    return [Boilerplate(*row) for row in analysis.snapshot.execute(query, {"source": source}).fetchall()]


def summarise(analysis: Analysis) -> Summary:
    visible, lasting = list_topics(analysis), list_topics(analysis, one_offs=False)
    return Summary(
        documents=analysis.volume.total(),
        unassigned=sum(analysis.totals.get(NO_TOPIC, {}).values()),
        sources=dict(analysis.volume),
        themes=len({topic.theme for topic in lasting}),
        topics=len(lasting),
        shared_topics=sum(_reach(topic) == "shared" for topic in lasting),
        hidden_topics=len(analysis.totals.keys() - {NO_TOPIC}) - len(visible),
        unmatched_seeds=unmatched_seeds(analysis),
        committed=datetime.fromtimestamp(analysis.snapshot.manifest.progress.time, UTC).astimezone(analysis.zone),
        one_off_topics=sum(topic.one_off for topic in visible),
    )


def unmatched_seeds(analysis: Analysis) -> list[str]:
    """Return the names of the job's seed topics that no document has joined."""
    grown = analysis.snapshot.execute("SELECT seed, topic FROM stored.live_topics WHERE seed IS NOT NULL").fetchall()
    resolve = analysis.catalogue.topics.resolve
    matched = {seed for seed, topic in grown if analysis.whole_run.topic_sizes[resolve(topic)]}
    seeds = analysis.snapshot.manifest.settings.get("seed_topics", [])
    return [seed["name"] for seed in seeds if seed["name"] not in matched]


def _reach(topic: Topic) -> str:
    return "shared" if len(topic.covered_by) > 1 else "exclusive"


def _covering(analysis: Analysis, sources: dict[str, int]) -> list[str]:
    volume, size = analysis.volume, sum(sources.values())
    if size > _SMALL_TOPIC and max(sources.values()) == size - 1:
        return [max(sources, key=sources.__getitem__)]
    least = _COVERING * size / max(analysis.size, 1)
    return [source for source, documents in sources.items() if documents >= least * volume[source]]


@kept
def _all_topics(analysis: Analysis) -> list[Topic]:
    topics = (describe_topic(analysis, topic) for topic in analysis.totals if topic != NO_TOPIC)
    return sorted(topics, key=lambda topic: (-topic.documents, topic.topic))
