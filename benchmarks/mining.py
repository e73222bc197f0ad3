"""Mining a corpus with the default model from its tokens, through the round but with no files or store."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.corpora import Corpus
from benchmarks.timing import cpu_seconds
from crosscurrent.models.contract import Batch, Findings
from crosscurrent.models.group import SamplerKey
from crosscurrent.models.lift.model import build
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings
from harness.rounds import Rounds, resolve


@dataclass
class Mined:
    """By document, as in the `documents` table."""

    topic: np.ndarray
    theme: np.ndarray
    first_topic: np.ndarray
    confidence: np.ndarray
    findings: Findings
    theme_maps: list[dict[int, int]]  # each topic's theme, after each round
    seconds: float  # of CPU, in the rounds


def mine(
    corpus: Corpus,
    seed: int = 1,
    batch_size: int | None = None,
    shards: int = 1,
    vectors: np.ndarray | None = None,
    own: LiftSettings | None = None,
    **common: Any,
) -> Mined:
    """With no batch size, the whole corpus is one round, as in `fit`."""
    settings = ModelSettings(**({} if batch_size else {"window": len(corpus), "half_life_documents": 0}) | common)
    rounds = Rounds(build(settings, own or LiftSettings(), lambda words: []), seed)
    topic, first_topic, confidence = np.full(len(corpus), -1), np.full(len(corpus), -1), np.zeros(len(corpus))
    windows: dict[SamplerKey, np.ndarray] = {}
    theme_maps, seconds = [], 0.0
    for parts in _deal(corpus, batch_size or len(corpus), shards):
        batches = {
            key: Batch(corpus.tokens.take(part), None, None if vectors is None else vectors[part])
            for key, part in parts.items()
        }
        seconds -= cpu_seconds()
        for key, topics in rounds.play(batches).items():
            sampler, window = rounds.group.samplers[key], np.append(windows.get(key, parts[key][:0]), parts[key])
            first_topic[parts[key]] = topics
            topic[window], confidence[window], _ = sampler.assignments()
            sampler.release(max(len(window) - settings.window, 0))
            windows[key] = window[-settings.window :]
        seconds += cpu_seconds()
        prior = rounds.coordinator.publish()
        theme_maps.append(dict(zip(prior.labels.tolist(), prior.themes.tolist(), strict=True)))
    findings = rounds.coordinator.findings()
    return Mined(*resolve(rounds, topic), first_topic, confidence, findings, theme_maps, seconds)


def _deal(corpus: Corpus, batch_size: int, shards: int) -> Iterator[dict[SamplerKey, np.ndarray]]:
    dealt = {(source, n): own[n::shards] for source, own in corpus.by_source().items() for n in range(shards)}
    for start in range(0, max(map(len, dealt.values())), batch_size):
        yield {key: own[start : start + batch_size] for key, own in dealt.items() if len(own) > start}
