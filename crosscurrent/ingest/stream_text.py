"""Tokenising a stream, which teaches what languages its sources write in and what in its texts is boilerplate."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import xxhash

from crosscurrent.ingest.boilerplate.memory import BoilerplateMemory
from crosscurrent.ingest.boilerplate.passages import Passage, PassageCutter, summed
from crosscurrent.ingest.boilerplate.shingles import WordSequences
from crosscurrent.ingest.language.identification import LanguageCounts, identify
from crosscurrent.ingest.sources import InputShard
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
        """Join all that several shards know, with the first one's recent documents."""
        if not memories:
            return cls()
        return cls(
            reduce(_with_counts, (memory.languages for memory in memories)),
            reduce(BoilerplateMemory.joined, (memory.boilerplate for memory in memories)),
            summed(memory.passages for memory in memories),
        )

    @classmethod
    def dealt(
        cls, saved: Mapping[InputShard, "TextMemory"], shards: Sequence[InputShard]
    ) -> dict[InputShard, "TextMemory"]:
        """Give each shard a memory. A new one gets all that was learned; the first gets departed shards' counts."""
        common = replace(cls.joined(list(saved.values())), passages={})
        memories = {shard: saved.get(shard, common) for shard in shards}
        if gone := [memory.passages for shard, memory in saved.items() if shard not in memories]:
            first = memories[shards[0]]
            memories[shards[0]] = replace(first, passages=summed([first.passages, *gone]))
        return memories


class Texts(NamedTuple):
    """Texts that are tokenised together, and so share their spellings."""

    texts: Sequence[str]
    sources: Sequence[str]
    named: Sequence[str | None]  # each one's stated language


class TokenizedTexts(NamedTuple):
    tokens: Tokens
    languages: np.ndarray  # a code for each text
    texts: Sequence[str]  # without their boilerplate


def tokenize_stream(
    tokenizer: Tokenizer, memory: TextMemory, groups: Sequence[Texts], learn: bool = True
) -> tuple[list[TokenizedTexts], TextMemory]:
    """Tokenise a round's texts, and return the memory after them. Without `learn`, each is treated alone."""
    if not groups:
        return [], memory
    everything = Texts(*(list(chain.from_iterable(column)) for column in zip(*groups, strict=True)))
    languages, counts = identify(*everything, memory.languages, together=learn)
    memory = replace(memory, languages=_with_counts(memory.languages, counts))
    by_group = np.split(languages, np.cumsum([len(group.texts) for group in groups[:-1]], dtype=int))
    whole = [
        TokenizedTexts(tokenizer.tokenize(group.texts, own), own, group.texts)
        for group, own in zip(groups, by_group, strict=True)
    ]
    if not tokenizer.settings.learn_boilerplate or not len(languages):
        return whole, memory

    sequences = [
        WordSequences.of(each.tokens, *group[:2], each.languages) for each, group in zip(whole, groups, strict=True)
    ]
    if learn:
        memory = replace(memory, boilerplate=memory.boilerplate.having_read(WordSequences.joined(sequences)))
    cutter = PassageCutter(tokenizer, memory.passages)
    cut = [_without_boilerplate(*each, memory, cutter) for each in zip(groups, whole, sequences, strict=True)]
    return cut, replace(memory, passages=cutter.passages())


def tokenize_corpus(tokenizer: Tokenizer, texts: Sequence[str], named: Sequence[str | None] | None = None) -> Tokens:
    """Tokenise texts that are no part of a stream, as one round of one source."""
    corpus = Texts(texts, [""] * len(texts), [None] * len(texts) if named is None else named)
    return tokenize_stream(tokenizer, TextMemory(), [corpus])[0][0].tokens


def _without_boilerplate(
    group: Texts, whole: TokenizedTexts, sequences: WordSequences, memory: TextMemory, cutter: PassageCutter
) -> TokenizedTexts:
    if not (runs := memory.boilerplate.runs(sequences)):
        return whole
    texts, languages = list(group.texts), whole.languages.copy()
    for index, own in runs.items():
        words = sequences.words[sequences.offsets[index] :]
        keyed = {(start, end): xxhash.xxh3_64_intdigest(words[start:end].tobytes()) for start, end in own}
        texts[index] = cutter.cut(texts[index], str(languages[index]), group.sources[index], keyed)
    # What is left is read afresh: a long footer may have decided a short text's language.
    cut = list(runs)
    bodies = Texts(_at(texts, cut), _at(group.sources, cut), _at(group.named, cut))
    languages[cut] = identify(*bodies, memory.languages, together=False).languages
    order = np.arange(len(texts))
    order[cut] = len(texts) + np.arange(len(cut))
    tokens = Tokens.concatenate([whole.tokens, cutter.tokenizer.tokenize(bodies.texts, languages[cut])])
    return TokenizedTexts(tokens.take(order), languages, texts)


def _at(items: Sequence, indices: Iterable[int]) -> list:
    return [items[index] for index in indices]


def _with_counts(earlier: LanguageCounts, more: LanguageCounts) -> LanguageCounts:
    counts = dict(earlier)
    for key, new in more.items():
        total = Counter(counts.pop(key, {})) + Counter(new)
        scale = min(1, _REMEMBERED_TEXTS / total.total())
        counts[key] = {code: count * scale for code, count in total.items()}
    return dict(list(counts.items())[-_MAX_SOURCES:])
