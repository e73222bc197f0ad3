"""How each source, and each language, words a topic or theme."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.schema import WORD_SEPARATOR

Level = Literal["topic", "theme"]
Words = dict[str, int]  # spellings, most telling first, with their hashes: sources may spell one word differently

HAN = re.compile(r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_WORDS = 10


@dataclass(frozen=True)
class Wording:
    common: list[str]
    sources: dict[str, list[str]]  # most telling first
    own: dict[str, list[str]]  # those of a source's words that no other source lists
    languages: dict[str, list[str]]  # "en" and "zh", when there are sources in both


def stored_words(
    analysis: Analysis, level: Level, ids: Sequence[int], common_only: bool = False
) -> dict[int, dict[str | None, Words]]:
    """By id and source. The words of all sources together are under None."""
    query = f"""
        SELECT {level}, source, list((word, hash) ORDER BY rank) FROM stored.{level}_words
        WHERE rank <= {_WORDS} AND {level} IN (SELECT unnest(?::BIGINT[])) AND (source IS NULL OR NOT ?)
        GROUP BY ALL ORDER BY source"""
    words: dict[int, dict[str | None, Words]] = defaultdict(dict)
    for id_, source, listed in analysis.snapshot.execute(query, [list(ids), common_only]).fetchall():
        words[id_][source] = dict(listed)
    return words


def topic_wordings(analysis: Analysis, topics: Sequence[int]) -> dict[int, Wording]:
    """A source that came to a topic by a user's merge keeps the words of the topic that it was in."""
    redirects, wanted = analysis.catalogue.topics, set(topics)
    merged = [topic for topic in list(redirects.target) if redirects.resolve(topic) in wanted]
    words = stored_words(analysis, "topic", [*topics, *merged])
    for topic in merged:
        survivor = redirects.resolve(topic)
        words[survivor] = words[topic] | words[survivor]
    wordings, languages = {}, _source_languages(analysis)
    for topic in topics:
        last_known = {word: hash(word) for word in analysis.entry(topic).words.split(WORD_SEPARATOR) if word}
        wordings[topic] = _wording({None: last_known} | words[topic], languages)  # a retired topic has only those
    return wordings


def theme_wordings(analysis: Analysis, themes: Sequence[int]) -> dict[int, Wording]:
    words, languages = stored_words(analysis, "theme", themes), _source_languages(analysis)
    return {theme: _wording(words[theme], languages) for theme in themes}


def language_of(word: str) -> str:
    return "zh" if HAN.search(word) else "en"


def _source_languages(analysis: Analysis) -> dict[str, str]:
    """Judged over all its topics, since one Chinese topic can be full of names in Latin letters."""
    query = r"""SELECT source, if(avg(regexp_matches(word, '\p{Han}')::INT) >= 0.5, 'zh', 'en')
        FROM stored.topic_words WHERE rank = 1 AND source IS NOT NULL GROUP BY source"""
    return dict(analysis.snapshot.execute(query).fetchall())


def _wording(stored: dict[str | None, Words], languages: dict[str, str]) -> Wording:
    common, sources = stored.get(None, {}), {source: words for source, words in stored.items() if source is not None}
    listers = Counter(key for words in sources.values() for key in words.values())
    own = {
        source: [word for word, key in words.items() if listers[key] == 1 < len(sources)]
        for source, words in sources.items()
    }
    listed = {source: list(words) for source, words in sources.items()}
    return Wording(list(common), listed, own, _by_language(common, sources, languages))


def _by_language(common: Words, sources: dict[str, Words], languages: dict[str, str]) -> dict[str, list[str]]:
    lists = defaultdict(list)
    for source, words in sources.items():
        lists[languages.get(source, "en")].append(words.items())
    if len(lists) < 2:
        return {}
    by_language = {}
    for language in sorted(lists):
        # The larger language may fill the common list, so each is topped up from its own sources, a rank at a time.
        spellings: dict[int, str] = {}
        for word, key in filter(None, chain(common.items(), *zip_longest(*lists[language]))):
            if language_of(word) == language:
                spellings.setdefault(key, word)
        by_language[language] = list(spellings.values())[:_WORDS]
    return by_language
