"""What is going on, and who covers it: themes, topics and sources."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from weakref import WeakKeyDictionary

from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.filters.conditions import words_condition
from crosscurrent.store.schema import WORD_SEPARATOR

Reach = Literal["shared", "exclusive"]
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
    sentence: str | None  # a typical one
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
        """Its topics but for the one-offs."""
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
    one_off_topics: int  # they are among `topics`


_LISTED: WeakKeyDictionary[Analysis, list[Topic]] = WeakKeyDictionary()  # most views ask several times


def describe_topic(analysis: Analysis, topic: int) -> Topic:
    entry = analysis.entry(topic)
    sources, words = analysis.totals.get(entry.topic, {}), entry.words.split(WORD_SEPARATOR) if entry.words else []
    sizes = sum(sources.values()), sources, _covering(analysis, sources)
    one_off = analysis.is_one_off(entry.topic)
    described = entry.name, words, entry.state, entry.hidden
    return Topic(entry.topic, entry.theme, *described, *sizes, one_off, entry.sentence, entry.summary)


def list_topics(
    analysis: Analysis,
    theme: int | None = None,
    source: str | None = None,
    reach: Reach | None = None,
    hidden: bool = False,
    one_offs: bool = True,
) -> list[Topic]:
    """Those that have documents, largest first. With `hidden`, the hidden ones instead of the rest."""
    if source is not None:
        analysis.require_source(source)
    members = set(analysis.members(theme=theme))
    if not one_offs:
        members -= {topic.topic for topic in _all_topics(analysis) if topic.one_off}
    topics = (topic for topic in _all_topics(analysis) if topic.topic in members and topic.hidden == hidden)
    return [topic for topic in topics if source in (None, *topic.covered_by) and reach in (None, _reach(topic))]


def search_topics(analysis: Analysis, search: str, **filters: Any) -> list[Topic]:
    """The topics whose name, or key words in any source, match the words of a filter."""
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
    """Largest first. Hidden topics count in none."""
    members = defaultdict(list)
    for topic in list_topics(analysis, only):
        members[topic.theme].append(topic)
    themes = []
    for theme, topics in members.items():
        entry = analysis.catalogue.theme(theme)
        words = entry.words.split(WORD_SEPARATOR) if entry.words else []
        sources: Counter[str] = Counter()
        for topic in topics:
            sources.update(topic.sources)
        # With its other topics hidden or empty, a theme goes by the one that is left.
        shown = topics[0] if len(topics) == 1 and not analysis.catalogue.given_theme_names.get(theme) else entry
        counts = dict(sorted(sources.items()))
        sizes = sources.total(), counts, _covering(analysis, counts)
        themes.append(Theme(theme, shown.name, words, *sizes, topics, shown.sentence, shown.summary))
    return sorted(themes, key=lambda theme: (-theme.documents, theme.theme))


def describe_theme(analysis: Analysis, theme: int) -> Theme:
    if found := list_themes(analysis, theme):
        return found[0]
    raise NotFoundError(f"every topic of theme {theme} is hidden or empty")


def list_sources(analysis: Analysis) -> list[Source]:
    query = "SELECT source, list(word ORDER BY rank)[:30] FROM stored.noise_words GROUP BY source"
    noise = dict(analysis.snapshot.execute(query).fetchall())
    reached = Counter((source, _reach(topic)) for topic in list_topics(analysis) for source in topic.covered_by)
    return [
        Source(source, documents, reached[source, "shared"], reached[source, "exclusive"], noise.get(source, []))
        for source, documents in analysis.volume.items()
    ]


def list_boilerplate(analysis: Analysis, source: str | None = None) -> list[Boilerplate]:
    """The most repeated first: all of it, or one source's own."""
    if not analysis.snapshot.manifest.tables.get("boilerplate"):
        return []
    query = """SELECT text, documents, source FROM boilerplate WHERE $source::VARCHAR IS NULL OR source = $source
        ORDER BY documents DESC, text"""
    return [Boilerplate(*row) for row in analysis.snapshot.execute(query, {"source": source}).fetchall()]


def summarise(analysis: Analysis) -> Summary:
    visible = list_topics(analysis)
    return Summary(
        documents=analysis.volume.total(),
        unassigned=sum(analysis.totals.get(NO_TOPIC, {}).values()),
        sources=dict(analysis.volume),
        themes=len({topic.theme for topic in visible}),
        topics=len(visible),
        shared_topics=sum(_reach(topic) == "shared" for topic in visible),
        hidden_topics=len(analysis.totals.keys() - {NO_TOPIC}) - len(visible),
        unmatched_seeds=unmatched_seeds(analysis),
        committed=datetime.fromtimestamp(analysis.snapshot.manifest.progress.time, UTC).astimezone(analysis.zone),
        one_off_topics=sum(topic.one_off for topic in visible),
    )


def unmatched_seeds(analysis: Analysis) -> list[str]:
    """The names of the job's seed topics that no document has joined."""
    grown = analysis.snapshot.execute("SELECT seed, topic FROM stored.live_topics WHERE seed IS NOT NULL").fetchall()
    matched = {seed for seed, topic in grown if analysis.catalogue.topics.resolve(topic) in analysis.whole_run.totals}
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


def _all_topics(analysis: Analysis) -> list[Topic]:
    if analysis not in _LISTED:
        topics = (describe_topic(analysis, topic) for topic in analysis.totals if topic != NO_TOPIC)
        _LISTED[analysis] = sorted(topics, key=lambda topic: (-topic.documents, topic.topic))
    return _LISTED[analysis]
