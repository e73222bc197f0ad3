"""How each source, and each language, words a topic or theme."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, Literal

import pandas as pd

from crosscurrent.ingest.language.scripts import count_letters, main_script
from crosscurrent.ingest.language.table import LANGUAGES
from crosscurrent.query.analysis import EVERYTHING, Analysis
from crosscurrent.query.arrivals import topic_arrivals
from crosscurrent.query.documents import Selection
from crosscurrent.query.ids import stored_topics
from crosscurrent.query.question import question
from crosscurrent.query.topics import describe_topic, with_sentences
from crosscurrent.query.word_counts import Words, count_words
from crosscurrent.store.schema import WORD_SEPARATOR

Level = Literal["topic", "theme"]

FEWEST_FOR_WORDING = 4  # of a source's documents: the words of fewer are those documents', and not the source's
_LEAST_LANGUAGE_SHARE = 0.02  # of a topic's documents
_WORDS, _WORDED_SOURCES = 10, 500


@dataclass(frozen=True)
class Wording:
    common: list[str]
    sources: dict[str, list[str]]  # most telling first
    own: dict[str, list[str]]  # those of a source's words that no other source lists
    languages: dict[str, list[str]]  # by ISO 639 code, when sources in several have enough documents
    too_few: list[str]  # the sources whose words are left out, for want of documents


def _stored_words(analysis: Analysis, level: Level, ids: Sequence[int]) -> dict[int, dict[str | None, Words]]:
    """Return the model's words by id and source. Those of all sources together are under None."""
    query = f"""
        SELECT {level}, source, list((word, hash) ORDER BY rank) FROM stored.{level}_words
        WHERE rank <= {_WORDS} AND {level} IN (SELECT unnest(?::BIGINT[]))
        GROUP BY ALL ORDER BY source"""
    words: dict[int, dict[str | None, Words]] = defaultdict(dict)
    past = analysis.labels.topics if level == "topic" else analysis.labels.themes
    for id_, source, listed in analysis.snapshot.execute(query, [list(ids)]).fetchall():
        if label := past.get(analysis.topic_id(id_) if level == "topic" else id_):
            listed = [(word, key) for word, key in listed if word in label.words.split(WORD_SEPARATOR)]
        words[id_][source] = dict(listed)
    return words


@question("topic")
def topic_in_full(analysis: Analysis, topic: int) -> dict[str, Any]:
    """Describe one topic, with each source's wording and who had it first."""
    [found] = with_sentences(analysis, [describe_topic(analysis, topic)])
    [(arrivals, first)] = topic_arrivals(analysis, [(found.topic, None)])
    return vars(found) | {
        "wording": topic_wordings(analysis, [found.topic], _WORDED_SOURCES)[found.topic],
        "arrivals": arrivals,
        "first_document": first,
    }


def topic_wordings(analysis: Analysis, topics: Sequence[int], most_sources: int = 0) -> dict[int, Wording]:
    """Return how each topic is worded.

    The model's words describe all of a run, and it keeps none for small sources. Wherever they do not describe the
    documents in focus, words are counted in those documents.

    Args:
        most_sources: How many of a topic's largest sources to count words for. With 0, nothing is read, and the
            model's words are given as labels, but for those that a past period had yet to use.
    """
    redirects, merged = analysis.catalogue.topics, sorted(stored_topics(analysis.snapshot, topics) - set(topics))
    words = _stored_words(analysis, "topic", [*topics, *merged])
    for topic in merged:  # a source that came by a merge keeps the words of the topic that it was in
        survivor = redirects.resolve(topic)
        words[survivor] = words[topic] | words[survivor]
    for topic in topics:  # a retired topic has only its last words
        words[topic].setdefault(None, {w: hash(w) for w in analysis.entry(topic).words.split(WORD_SEPARATOR) if w})
    return _wordings(analysis, {topic: Selection(topic) for topic in topics}, words, most_sources)


def theme_wordings(analysis: Analysis, themes: Sequence[int], most_sources: int = 0) -> dict[int, Wording]:
    """Return how each theme is worded, by the rules of `topic_wordings`."""
    items = {theme: Selection(theme=theme) for theme in themes}
    return _wordings(analysis, items, _stored_words(analysis, "theme", themes), most_sources)


def _wordings(
    analysis: Analysis, items: dict[int, Selection], stored: dict[int, dict[str | None, Words]], most_sources: int
) -> dict[int, Wording]:
    is_whole = analysis.focus == EVERYTHING or not most_sources
    sizes, wanted = {id_: Counter[str]() for id_ in items}, {}
    for id_, item in items.items():
        for topic in analysis.members(item.topic, item.theme):
            sizes[id_].update(analysis.totals.get(topic, {}))
        enough = [source for source, size in sizes[id_].most_common(most_sources) if size >= FEWEST_FOR_WORDING]
        if (missing := [source for source in enough if not (is_whole and stored[id_].get(source))]) or not is_whole:
            wanted[item] = missing
    found = count_words(analysis, wanted, _WORDS) if wanted else {}
    wordings, languages = {}, _source_languages(analysis)
    for id_, item in items.items():
        words = found.get(item, {}) | {source: own for source, own in stored[id_].items() if own and is_whole}
        wordings[id_] = _wording(words, sizes[id_], languages)
    return wordings


def word_weights(analysis: Analysis, topics: Sequence[int]) -> pd.DataFrame:
    """Return the model's words for some topics, by `topic`, `source` (null for all together) and `rank`."""
    query = "FROM stored.topic_words WHERE topic IN (SELECT unnest(?::BIGINT[])) ORDER BY topic, source, rank"
    return analysis.snapshot.execute(query, [list(topics)]).df()


def _source_languages(analysis: Analysis) -> dict[str, str]:
    """Return each source's main language. Where documents carry none, it is judged from its topics' first words."""
    query = r"""SELECT source, if(avg(regexp_matches(word, '\p{Han}')::INT) >= 0.5, 'zh', 'en')
        FROM stored.topic_words WHERE rank = 1 AND source IS NOT NULL GROUP BY source"""
    return dict(analysis.snapshot.execute(query).fetchall()) | analysis.scans.languages


def _wording(stored: dict[str | None, Words], sizes: Mapping[str, int], languages: dict[str, str]) -> Wording:
    common, worded = stored.get(None, {}), {source: words for source, words in stored.items() if source and words}
    sources = {source: words for source, words in worded.items() if sizes.get(source, 0) >= FEWEST_FOR_WORDING}
    listers = Counter(key for words in sources.values() for key in words.values())
    own = {
        source: [word for word, key in words.items() if listers[key] == 1 < len(sources)]
        for source, words in sources.items()
    }
    by_language, documents = defaultdict(list), Counter[str]()
    for source, words in sources.items():
        by_language[languages.get(source, "en")].append(words)
        documents[languages.get(source, "en")] += sizes[source]
    least = _LEAST_LANGUAGE_SHARE * sum(sizes.values())
    spoken = {language: lists for language, lists in sorted(by_language.items()) if documents[language] >= least}
    listed = {source: list(words) for source, words in sources.items()}
    too_few = sorted(source for source, size in sizes.items() if size < FEWEST_FOR_WORDING)
    return Wording(list(common), listed, own, _by_language(common, spoken), too_few)


def _by_language(common: Words, lists: dict[str, list[Words]]) -> dict[str, list[str]]:
    if len(lists) < 2:
        return {}
    by_language = {}
    for language, own in lists.items():
        # A common word is this language's if its sources use it, or if no other here is written in its script.
        shared = [
            (word, key)
            for word, key in common.items()
            if any(key in words.values() for words in own) or sum(_could_be(word, other) for other in lists) == 1
        ]
        # The larger language may fill the common list, so each is topped up from its own sources, a rank at a time.
        spellings: dict[int, str] = {}
        for word, key in filter(None, chain(shared, *zip_longest(*(words.items() for words in own)))):
            if _could_be(word, language):
                spellings.setdefault(key, word)
        by_language[language] = list(spellings.values())[:_WORDS]
    return by_language


def _could_be(word: str, language: str) -> bool:
    script = main_script(count_letters(word)) or "latin"
    return language not in LANGUAGES or LANGUAGES[language].is_written_in(script)
