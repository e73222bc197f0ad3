"""Finds the words that mark out some documents, by counting them in a sample."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Key, Selection, fetch_documents, selected
from crosscurrent.store.texts import boilerplate_remover, tokenizer_of

Words = dict[str, int]  # spellings, most telling first, with their hashes: sources may spell one word differently

_BUDGET = 6_000  # documents that are read for all groups together, but at least 20 and at most 300 of each
_FEWEST, _MOST = 20, 300
_BACKGROUND, _SOURCE_BACKGROUND = 1_500, 60
_CHARACTERS = 1_500  # of a document


def count_words(
    analysis: Analysis, wanted: Mapping[Selection, Sequence[str]], most: int
) -> dict[Selection, dict[str | None, Words]]:
    """Return the telling words of each selection: in each of the sources named, and under None in all its documents.

    A word that is in a share p of these documents, and q of others, scores p log(p / q). The others are the run's
    so far, or the source's own on other subjects if they use the word more, which keeps its name and its habits out.
    """
    each = min(max(_BUDGET // sum(len(sources) + 1 for sources in wanted.values()), _FEWEST), _MOST)
    samples = {item: _sample(analysis, selected(analysis, item), own, each, each) for item, own in wanted.items()}
    sources = sorted({source for own in wanted.values() for source in own})
    background = _sample(analysis, analysis.so_far.documents, sources, min(each, _SOURCE_BACKGROUND), _BACKGROUND)
    keys = list({key: None for sample in (background, *samples.values()) for own in sample.values() for key in own})
    words, spellings, topics = _read(analysis, keys)

    def frequencies(documents: Sequence[Key]) -> Counter[int]:
        return Counter(word for key in documents for word in words[key])

    usual, usual_size = frequencies(background[None]), len(background[None]) + 1

    def telling(documents: Sequence[Key], elsewhere: Sequence[Key]) -> Words:
        habits, scores = frequencies(elsewhere), {}
        for word, count in frequencies(documents).items():
            share = count / len(documents)
            expected = max((usual[word] + 0.5) / usual_size, habits[word] / (len(elsewhere) + 1))
            if count > 1:
                scores[word] = share * math.log(share / expected)
        ranked = sorted(scores, key=lambda word: (-scores[word], word))[:most]
        return {spellings[word]: word for word in ranked if scores[word] > 0}

    found: dict[Selection, dict[str | None, Words]] = {}
    for item, sample in samples.items():
        members = set(analysis.members(item.topic, item.theme))
        found[item] = {
            source: telling(own, [key for key in background[source] if source and topics[key] not in members])
            for source, own in sample.items()
        }
    return found


def _sample(
    analysis: Analysis, relation: str, sources: Sequence[str], each: int, in_all: int
) -> dict[str | None, list[Key]]:
    """Return the same few documents at every call: of each source, and under None of any. A text is taken once."""

    def drawn(most: int) -> str:  # more than are needed, since some are copies
        return f"arg_min((source, sequence, round, fingerprint), hash(source, sequence), {2 * most})"

    rows = analysis.snapshot.execute(
        f"""SELECT NULL, {drawn(in_all)} FROM {relation} UNION ALL
        SELECT source, {drawn(each)} FROM {relation} WHERE source IN (SELECT unnest(?::VARCHAR[])) GROUP BY source""",
        [list(sources)],
    ).fetchall()
    sample: dict[str | None, list[Key]] = {source: [] for source in (None, *sources)}
    for source, documents in rows:
        distinct = {row if row[3] is None else row[3]: row[:3] for row in documents or ()}
        sample[source] = list(distinct.values())[: in_all if source is None else each]
    return sample


def _read(analysis: Analysis, keys: list[Key]) -> tuple[dict[Key, set[int]], dict[int, str], dict[Key, int | None]]:
    """Return each document's words as the job reads them, the words' spellings, and each document's topic."""
    documents, without_boilerplate = fetch_documents(analysis, keys), boilerplate_remover(analysis.snapshot)
    texts = [without_boilerplate(f"{each.title or ''}\n{each.text[:_CHARACTERS]}") for each in documents]
    languages = [document.language for document in documents]
    tokens = tokenizer_of(analysis.snapshot).tokenize(texts, np.array(languages) if all(languages) else None)
    hashes = tokens.words[tokens.indices].tolist()
    words = {key: set(hashes[tokens.offsets[n] : tokens.offsets[n + 1]]) for n, key in enumerate(keys)}
    topics = {key: document.topic for key, document in zip(keys, documents, strict=True)}
    return words, dict(zip(tokens.words.tolist(), tokens.spellings, strict=True)), topics
