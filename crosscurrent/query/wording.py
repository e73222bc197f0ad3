"""How each source, and each language, words a topic or theme."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

from crosscurrent.ingest.language.scripts import count_letters, main_script
from crosscurrent.ingest.language.table import LANGUAGES
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.schema import WORD_SEPARATOR

Level = Literal["topic", "theme"]
Words = dict[str, int]  # spellings, most telling first, with their hashes: sources may spell one word differently

FEWEST_FOR_WORDING = 4  # of a source's documents: the words of fewer are those documents', and not the source's
_LEAST_LANGUAGE_SHARE = 0.02  # of a topic's documents
_WORDS = 10


@dataclass(frozen=True)
class Wording:
    common: list[str]
    sources: dict[str, list[str]]  # most telling first
    own: dict[str, list[str]]  # those of a source's words that no other source lists
    languages: dict[str, list[str]]  # by ISO 639 code, when sources in several have enough documents
    too_few: list[str]  # the sources whose words are left out, for want of documents


def _stored_words(analysis: Analysis, level: Level, ids: Sequence[int]) -> dict[int, dict[str | None, Words]]:
    """By id and source. The words of all sources together are under None."""
    query = f"""
        SELECT {level}, source, list((word, hash) ORDER BY rank) FROM stored.{level}_words
        WHERE rank <= {_WORDS} AND {level} IN (SELECT unnest(?::BIGINT[]))
        GROUP BY ALL ORDER BY source"""
    words: dict[int, dict[str | None, Words]] = defaultdict(dict)
    for id_, source, listed in analysis.snapshot.execute(query, [list(ids)]).fetchall():
        words[id_][source] = dict(listed)
    return words


def topic_wordings(analysis: Analysis, topics: Sequence[int]) -> dict[int, Wording]:
    """A source that came to a topic by a user's merge keeps the words of the topic that it was in."""
    redirects, wanted = analysis.catalogue.topics, set(topics)
    merged = [topic for topic in list(redirects.target) if redirects.resolve(topic) in wanted]
    words = _stored_words(analysis, "topic", [*topics, *merged])
    for topic in merged:
        survivor = redirects.resolve(topic)
        words[survivor] = words[topic] | words[survivor]
    wordings, languages, totals = {}, _source_languages(analysis), analysis.whole_run.totals
    for topic in topics:
        last_known = {word: hash(word) for word in analysis.entry(topic).words.split(WORD_SEPARATOR) if word}
        stored = {None: last_known} | words[topic]  # a retired topic has only those
        wordings[topic] = _wording(stored, totals.get(topic, {}), languages)
    return wordings


def theme_wordings(analysis: Analysis, themes: Sequence[int]) -> dict[int, Wording]:
    words, languages = _stored_words(analysis, "theme", themes), _source_languages(analysis)
    sizes: dict[int, Counter[str]] = {theme: Counter() for theme in themes}
    for topic, sources in analysis.whole_run.totals.items():
        if (entry := analysis.catalogue.entry(topic)) and entry.theme in sizes:
            sizes[entry.theme].update(sources)
    return {theme: _wording(words[theme], sizes[theme], languages) for theme in themes}


def _source_languages(analysis: Analysis) -> dict[str, str]:
    """Where documents carry no language, it is judged from the first word of each of the source's topics."""
    query = r"""SELECT source, if(avg(regexp_matches(word, '\p{Han}')::INT) >= 0.5, 'zh', 'en')
        FROM stored.topic_words WHERE rank = 1 AND source IS NOT NULL GROUP BY source"""
    return dict(analysis.snapshot.execute(query).fetchall()) | analysis.scans.languages


def _wording(stored: dict[str | None, Words], sizes: Mapping[str, int], languages: dict[str, str]) -> Wording:
    common, worded = stored.get(None, {}), {source: words for source, words in stored.items() if source}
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
    return Wording(list(common), listed, own, _by_language(common, spoken), sorted(worded.keys() - sources.keys()))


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
