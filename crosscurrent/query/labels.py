"""Topics' and themes' names and key words, without whatever had not been written by the end of a past period.

The stored ones describe the whole run. In a subject that went on, each phrase is kept only if a sample of the subject's
earlier documents has it.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from crosscurrent.logs import one_line
from crosscurrent.store.catalogue import NAME_WORDS, Entry, ThemeEntry
from crosscurrent.store.folding import is_in_word
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import TEXT

_SAMPLED, _CHARACTERS = 100, 2_000  # documents of a topic, and how much of each is read
_OPENING_CHARACTERS = 40  # of a document, which name a subject that had none of its key words yet
_ROOT_LETTERS = 4
_BETWEEN_PHRASES = re.compile(", | and |、|[…等]$")


class Labels(NamedTuple):
    """The topics and themes that had documents both before and after some time, as they could be called then."""

    topics: dict[int, Entry]
    themes: dict[int, ThemeEntry]


def labels_before(snapshot: Snapshot, is_earlier: str) -> Labels:
    """Return the labels that the documents which meet an SQL condition bear out."""
    rows = snapshot.execute(
        f"""WITH drawn AS (
            SELECT topic, theme, bool_or(NOT ({is_earlier})) AS went_on,
                   arg_min({{'source': source, 'sequence': sequence}}, hash(source, sequence), {_SAMPLED})
                   FILTER ({is_earlier}) AS keys
            FROM topic_documents WHERE topic IS NOT NULL GROUP BY topic, theme)
        SELECT topic, theme, went_on, texts FROM drawn LEFT JOIN (
            SELECT topic, string_agg(opening, chr(10) ORDER BY source, sequence) AS texts
            FROM (SELECT topic, unnest(keys, recursive := true) FROM drawn)
            JOIN (SELECT source, sequence, left({TEXT}, {_CHARACTERS}) AS opening
                  FROM (FROM stored.all_documents WHERE {is_earlier})
                  SEMI JOIN (SELECT unnest(keys, recursive := true) FROM drawn) USING (source, sequence)
            ) USING (source, sequence)
            GROUP BY topic) USING (topic) ORDER BY topic"""
    ).fetchall()
    catalogue, labels, of_themes = snapshot.catalogue, Labels({}, {}), defaultdict[int, list[str]](list)
    for topic, theme, went_on, texts in rows:
        of_themes[theme] += [texts] if texts else []
        if went_on and texts:
            entry = catalogue.entries[topic]
            name, words = _borne_out(entry.name, entry.words, texts, snapshot.has_mentions)
            labels.topics[topic] = replace(entry, found_name=name, words=words, sentence=None, summary=None)
    for theme in {theme for _, theme, went_on, _ in rows if went_on and of_themes[theme]}:
        own, (first, *others) = catalogue.theme(theme), catalogue.members[theme]
        name, words = _borne_out(own.name, own.words, "\n".join(of_themes[theme]), snapshot.has_mentions)
        name = name if others else labels.topics[first.topic].name
        labels.themes[theme] = ThemeEntry(theme, catalogue.given_theme_names.get(theme) or name, words)
    return labels


def _borne_out(name: str, key_words: str, texts: str, has_headings: bool) -> tuple[str, str]:
    """Return the name and the key words that the texts have. Key words take the place of a name's missing phrases.

    With `has_headings`, a name may list a key word under its noun, as "safety" for "safe".
    """
    plain, phrases = texts.lower(), [phrase for phrase in _BETWEEN_PHRASES.split(name) if phrase]
    words = [word for word in key_words.split(WORD_SEPARATOR) if word and _has(plain, word.lower())]
    roots = {word[:_ROOT_LETTERS].lower() for word in words if has_headings}
    found = [phrase for phrase in phrases if phrase[:_ROOT_LETTERS].lower() in roots or _has(plain, phrase.lower())]
    if found != phrases:
        for word in words:
            if len((said := " ".join(found).lower()).split()) < NAME_WORDS and word.lower() not in said:
                found.append(word)
        name = WORD_SEPARATOR.join(found) or one_line(texts.strip().partition("\n")[0][:_OPENING_CHARACTERS]) + "…"
    return name, WORD_SEPARATOR.join(words)


def _has(text: str, phrase: str) -> bool:
    """Return whether a text has a phrase, and not only within longer words."""
    start = -1
    while (start := text.find(phrase, start + 1)) >= 0:
        edges = (text[start - 1 : start], phrase[0]), (phrase[-1], text[start + len(phrase) : start + len(phrase) + 1])
        if not any(is_in_word(left) and is_in_word(right) for left, right in edges):
            return True
    return False
