"""How each source, and each language, words a topic or theme."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.schema import WORD_SEPARATOR

Level = Literal["topic", "theme"]

HAN = re.compile(r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")
_WORDS = 12
_FOREIGN_SOURCE = 0.5  # of a source's words, in the other script


@dataclass(frozen=True)
class Wording:
    common: list[str]
    sources: dict[str, list[str]]  # most telling first
    own: dict[str, list[str]]  # those of a source's words that no other source lists
    languages: dict[str, list[str]]  # "en" and "zh", when there are sources in both


def stored_words(
    analysis: Analysis, level: Level, ids: Sequence[int], common_only: bool = False
) -> dict[int, dict[str | None, list[str]]]:
    """By id and source. The words of all sources together are under None."""
    query = f"""
        SELECT {level}, source, list(word ORDER BY rank) FROM stored.{level}_words
        WHERE rank <= {_WORDS} AND {level} IN (SELECT unnest(?::BIGINT[])) AND (source IS NULL OR NOT ?)
        GROUP BY ALL ORDER BY source"""
    words: dict[int, dict[str | None, list[str]]] = defaultdict(dict)
    for id_, source, listed in analysis.snapshot.execute(query, [list(ids), common_only]).fetchall():
        words[id_][source] = listed
    return words


def topic_wordings(analysis: Analysis, topics: Sequence[int]) -> dict[int, Wording]:
    """A source that came to a topic by a user's merge keeps the words of the topic that it was in."""
    redirects, wanted = analysis.catalogue.topics, set(topics)
    merged = [topic for topic in list(redirects.target) if redirects.resolve(topic) in wanted]
    words = stored_words(analysis, "topic", [*topics, *merged])
    for topic in merged:
        survivor = redirects.resolve(topic)
        words[survivor] = words[topic] | words[survivor]
    wordings = {}
    for topic in topics:
        last_known = [word for word in analysis.entry(topic).words.split(WORD_SEPARATOR) if word]  # if it has retired
        by_source = {source: own for source, own in words[topic].items() if source}
        wordings[topic] = _wording(words[topic].get(None, last_known), by_source)
    return wordings


def theme_wordings(analysis: Analysis, themes: Sequence[int]) -> dict[int, Wording]:
    words = stored_words(analysis, "theme", themes)
    return {
        theme: _wording(words[theme].get(None, []), {source: own for source, own in words[theme].items() if source})
        for theme in themes
    }


def language_of(word: str) -> str:
    return "zh" if HAN.search(word) else "en"


def _wording(common: list[str], sources: dict[str, list[str]]) -> Wording:
    listers = defaultdict(set)
    for source, words in sources.items():
        for word in words:
            listers[word.casefold()].add(source)
    own = {
        source: [word for word in words if len(listers[word.casefold()]) == 1 < len(sources)]
        for source, words in sources.items()
    }
    return Wording(common, sources, own, _by_language(common, sources))


def _by_language(common: list[str], sources: dict[str, list[str]]) -> dict[str, list[str]]:
    lists = defaultdict(list)
    for words in sources.values():
        chinese = sum(language_of(word) == "zh" for word in words)
        lists["zh" if chinese >= _FOREIGN_SOURCE * len(words) else "en"].append(words)
    if len(lists) < 2:
        return {}
    # The larger language may fill the common list, so each is topped up from its own sources, a rank at a time.
    candidates = {language: chain(common, *zip_longest(*lists[language])) for language in sorted(lists)}
    return {
        language: list(dict.fromkeys(word for word in words if word and language_of(word) == language))[:_WORDS]
        for language, words in candidates.items()
    }
