"""Tokenising a stream, which teaches what languages its sources write in and what in its texts is boilerplate."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import xxhash

from crosscurrent.ingest.boilerplate.memory import BoilerplateMemory
from crosscurrent.ingest.boilerplate.passages import Passage, PassageCutter, summed
from crosscurrent.ingest.boilerplate.shingles import WordSequences
from crosscurrent.ingest.language.identification import LanguageCounts, identify
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.tokens import Tokens

_MAX_SOURCES = 2_000  # whose languages are remembered; those heard from longest ago go first
_REMEMBERED_TEXTS = 1_000  # a source's counts are scaled down to this, so that it can change its language


@dataclass(frozen=True)
class TextMemory:
    """What one input shard has learned. Reading gives a new one, so a commit can save that of an earlier round."""

    languages: LanguageCounts = field(default_factory=dict)
    boilerplate: BoilerplateMemory = field(default_factory=BoilerplateMemory)
    passages: Mapping[int, Passage] = field(default_factory=dict)

    def state(self) -> dict[str, np.ndarray]:
        tables = json.dumps([list(self.languages.items()), list(self.passages.items())])
        return self.boilerplate.state() | {"tables": np.frombuffer(tables.encode(), np.uint8)}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        languages, passages = json.loads(state["tables"].tobytes())
        return cls(
            {(source, script): counts for (source, script), counts in languages},
            BoilerplateMemory.from_state(state),
            {key: Passage(*passage) for key, passage in passages},
        )

    @classmethod
    def joined(cls, memories: Sequence["TextMemory"]) -> Self:
        """All that several shards know, with the first one's recent documents."""
        if not memories:
            return cls()
        return cls(
            reduce(_with_counts, (memory.languages for memory in memories)),
            reduce(BoilerplateMemory.joined, (memory.boilerplate for memory in memories)),
            summed(memory.passages for memory in memories),
        )


class TokenizedTexts(NamedTuple):
    tokens: Tokens
    languages: np.ndarray  # a code for each text
    texts: Sequence[str]  # without their boilerplate
    memory: TextMemory  # after these texts


def tokenize_stream(
    tokenizer: Tokenizer,
    memory: TextMemory,
    texts: Sequence[str],
    sources: Sequence[str],
    named: Sequence[str | None],
    learn: bool = True,
) -> TokenizedTexts:
    """`named` is each text's stated language, or None. Unless it is to `learn`, each text is treated alone."""
    languages, counts = identify(texts, sources, named, memory.languages, together=learn)
    memory = replace(memory, languages=_with_counts(memory.languages, counts))
    tokens = tokenizer.tokenize(texts, languages)
    if not tokenizer.settings.learn_boilerplate or not len(texts):
        return TokenizedTexts(tokens, languages, texts, memory)

    hash_of = {source: xxhash.xxh32_intdigest(source.encode(errors="replace")) for source in set(sources)}
    documents = WordSequences.of(tokens, texts, np.array([hash_of[source] for source in sources], np.uint32))
    if learn:
        memory = replace(memory, boilerplate=memory.boilerplate.having_read(documents))
    if not (runs := memory.boilerplate.runs(documents)):
        return TokenizedTexts(tokens, languages, texts, memory)

    texts, cutter = list(texts), PassageCutter(tokenizer, memory.passages)
    for index, own in runs.items():
        words = documents.words[documents.offsets[index] :]
        keyed = {(start, end): xxhash.xxh3_64_intdigest(words[start:end].tobytes()) for start, end in own}
        texts[index] = cutter.cut(texts[index], str(languages[index]), sources[index], keyed)
    # What is left is read afresh: a long footer may have decided a short text's language.
    cut = list(runs)
    bodies = _at(texts, cut)
    languages[cut] = identify(bodies, _at(sources, cut), _at(named, cut), memory.languages, together=False).languages
    order = np.arange(len(texts))
    order[cut] = len(texts) + np.arange(len(cut))
    tokens = Tokens.concatenate([tokens, tokenizer.tokenize(bodies, languages[cut])]).take(order)
    return TokenizedTexts(tokens, languages, texts, replace(memory, passages=cutter.passages()))


def _at(items: Sequence, indices: Iterable[int]) -> list:
    return [items[index] for index in indices]


def _with_counts(earlier: LanguageCounts, more: LanguageCounts) -> LanguageCounts:
    counts = dict(earlier)
    for key, new in more.items():
        total = Counter(counts.pop(key, {})) + Counter(new)
        scale = min(1, _REMEMBERED_TEXTS / total.total())
        counts[key] = {code: count * scale for code, count in total.items()}
    return dict(list(counts.items())[-_MAX_SOURCES:])
