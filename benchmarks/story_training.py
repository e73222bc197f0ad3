"""Fit the story tracker's link model to labelled streams, and write it into the package.

The tracker is run with the model so far, each question that it asks is labelled, and the model is fitted again to the
questions of all passes. So it learns from the stories that it builds itself, mistakes included.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.corpora import Corpus, load
from benchmarks.story_streams import STREAMS, UNLABELLED, Stream, argument_parser, load_stream, track
from crosscurrent.models.clock import DAY
from crosscurrent.models.stories.grouping import EXAMPLE, SAMPLED
from crosscurrent.models.stories.link_model import BIASES, FEATURES, HIDDEN, OUTPUT_BIAS, OUTPUTS, PATH
from crosscurrent.models.stories.tracker import StoryTracker
from crosscurrent.tokens import Tokens

UNDATED = ("googlenews_t", "googlenews_ts", "stream_tweets")  # labelled by event, and given made-up times
SUBJECTS = ("three_newsrooms", "zh_three_sources")  # labelled by subject, and used as one-offs
# Made-up feeds: where the events come from, and the one-offs.
FEEDS = (
    ("ground_week", "wiki_events"),
    ("ground_week", "three_newsrooms"),
    ("ground_week", "wiki_events"),
    ("uci_dense", "wiki_events"),
    ("uci_dense", "uci_months"),
    ("gnews_zh", "zh_three_sources"),
)
EMBEDDED = ("uci_dense", "uci_months", "wiki_events", "crisis_tweets")
VARIANT_SIZE, VARIANTS = 2_000, 2  # of each stream, in each pass
FEW_EVENTS = 30
EXAMPLES_PER_DOCUMENT = 60
# More of these can only raise the odds, and more of those only lower them. That keeps the model sane on new streams.
RISING = (
    *("weight / our volume", "weight / their volume", "weight / pairs", "greatest cosine", "mean cosine of edges"),
    *("cosine of centroids", "mean cosine of pairs", "prompt weight / our volume"),
    *("share of the stream", "names' part of edges", "breadth of edges"),
    *("cosine of embeddings", "mean cosine of embeddings"),
)
FALLING = ("rival's weight / weight", *(name for name in FEATURES if "gap" in name and name != "usual gap"))
# These tell one stream from another, so they are blurred, by so many standard deviations.
BLURRED, BLUR = ("usual cosine", "usual gap", "usual weight of the sixth edge", "our words", "their words"), 0.1
STEPS, BATCH, POOL, LEARNING_RATE, DECAY = 20_000, 512, 600_000, 0.01, 2e-5


class Examples(NamedTuple):
    features: np.ndarray
    targets: np.ndarray  # the share of pairs of documents, one from each side, that have the same label
    weights: np.ndarray


def first_network() -> np.ndarray:
    """Return a guess to start from: strong edges that hold much of a group's weight, and little time between."""
    network = np.zeros((OUTPUT_BIAS + 1, HIDDEN), np.float32)
    rows = [FEATURES.index(name) for name in ("weight / our volume", "mean cosine of edges", "gap of mean times")]
    network[[*rows, BIASES, OUTPUTS, OUTPUT_BIAS], 0] = 1.5, 2, -0.5, 20, 1, -13
    return network


def overlapping(stream: Stream, share: float) -> Stream:
    """With the events' starts drawn together. Events that never meet would teach the model to go by time alone."""
    starts, labelled = np.full(stream.labels.max() + 1, np.inf), np.flatnonzero(stream.labels != UNLABELLED)
    np.minimum.at(starts, stream.labels[labelled], stream.times[labelled])
    events = stream.labels[labelled[np.searchsorted(labelled, np.arange(len(stream))).clip(max=len(labelled) - 1)]]
    times = stream.times - (starts[events] - stream.times[0]) * (1 - share)
    return replace(stream, times=times).take(np.argsort(times, kind="stable"))


def variant(stream: Stream, rng: np.random.Generator) -> Stream:
    """A stretch of the stream, perhaps with fewer stories, fewer documents of each, another pace or one source."""
    if stream.labels.max() < FEW_EVENTS and rng.random() < 0.7:
        stream = overlapping(stream, rng.choice([0.3, 0.1, 0.03]))
    kept = rng.random(len(stream)) < rng.choice([1, 1, 0.5, 0.2, 0.07] if len(stream) > 10_000 else [1, 1, 0.5, 0.2])
    kept &= (rng.random(stream.labels.max() + 2) < rng.choice([1, 1, 0.5]))[stream.labels]
    start = rng.integers(max(kept.sum() - VARIANT_SIZE, 0) + 1)
    stream = stream.take(np.flatnonzero(kept)[start : start + VARIANT_SIZE])
    times = stream.times[0] + (stream.times - stream.times[0]) * rng.lognormal(0, 0.6)
    if rng.random() < 0.15 and np.ptp(times) > 30 * DAY:
        times = times // DAY * DAY  # dates with no time of day
    return replace(stream, times=times, sources=stream.sources * np.uint64(rng.random() < 0.7))


def with_made_up_times(corpus: Corpus, rng: np.random.Generator) -> Stream:
    """Each event starts at a random time, and its documents tail off over hours or days."""
    labels = np.unique(corpus.labels, return_inverse=True)[1]
    events, usual_days = labels.max() + 1, rng.lognormal(0, 0.8)
    starts, lengths = rng.uniform(0, usual_days * rng.lognormal(2.5, 1), events), rng.lognormal(0, 0.6, events)
    times = (16_000 + starts[labels] + usual_days * lengths[labels] * rng.gamma(1.5, 0.7, len(labels))) * DAY
    sources = rng.integers(500, size=len(labels)).astype(np.uint64)
    stream = Stream(corpus.name, np.array(corpus.texts, object), corpus.tokens, times, sources, labels)
    kept = np.flatnonzero(rng.random(len(labels)) < rng.beta(0.6, 1, events)[labels])
    return stream.take(kept[np.argsort(times[kept])])


def one_offs(corpus: Corpus, rng: np.random.Generator) -> Stream:
    """Return a sample of a corpus that is labelled by subject, with each document as a story of its own."""
    corpus = corpus.take(rng.permutation(len(corpus))[: 2 * VARIANT_SIZE])
    numbers = np.arange(len(corpus))
    return Stream(corpus.name, np.array(corpus.texts, object), corpus.tokens, numbers, numbers, numbers)


def as_feeds(events: Stream, others: Stream, rng: np.random.Generator) -> Stream:
    """Make what a few dozen feeds give: headlines and summaries, of which most share a subject but no event.

    No labelled stream is like that, and without it the model takes "Saudi Arabia" for a story.
    """
    start = rng.integers(max(len(events) - 2 * VARIANT_SIZE, 0) + 1)
    events = events.take(np.arange(start, min(start + 2 * VARIANT_SIZE, len(events))))
    shares = rng.beta(0.6, 1.2, events.labels.max() + 2)
    events = events.take(np.flatnonzero(rng.random(len(events)) < shares[events.labels]))
    labels, firsts = np.unique((shuffled := others.take(rng.permutation(len(others)))).labels, return_index=True)
    others = shuffled.take(np.sort(firsts[labels != UNLABELLED])[: 3 * VARIANT_SIZE // 2])
    tokens = Tokens.concatenate([events.tokens, others.tokens])
    longest = (
        rng.integers(8, 36, len(tokens)) if events.tokens.lengths.mean() > 15 else rng.integers(7, 13, len(tokens))
    )
    times = np.r_[events.times, rng.choice(events.times, len(others)) + rng.normal(0, DAY / 8, len(others))]
    labels = np.r_[events.labels, events.labels.max() + 1 + np.arange(len(others))]
    sources = rng.integers(30, size=len(labels)).astype(np.uint64)
    whole = Stream(events.name, np.r_[events.texts, others.texts], _cut(tokens, longest), times, sources, labels)
    return whole.take(np.argsort(times, kind="stable"))


def _cut(tokens: Tokens, longest: np.ndarray) -> Tokens:
    places = np.arange(len(tokens.indices)) - tokens.offsets[:-1].repeat(tokens.lengths)
    kept, offsets = places < longest.repeat(tokens.lengths), np.append(0, np.minimum(tokens.lengths, longest).cumsum())
    capitals = None if tokens.capitals is None else tokens.capitals[kept]
    return Tokens(offsets, tokens.indices[kept], tokens.words, tokens.spellings, capitals)


def label_questions(stream: Stream, network: np.ndarray, rng: np.random.Generator) -> Examples:
    """Track a stream, and return a sample of the questions asked. Their weights add up to 1."""
    tracker = StoryTracker(network=network)
    tracker.work = tracker.work._replace(examples=np.zeros(EXAMPLES_PER_DOCUMENT * len(stream), EXAMPLE))
    track(stream.batches(len(stream)), tracker)
    asked = tracker.work.examples[: tracker.work.counts[1]]
    # A mistake between large groups costs more. Most questions are easy, so few of those are kept.
    stakes = np.minimum(2 / (1 / asked["sizes"]).sum(1), 60) ** 0.9
    likely = expit(
        np.maximum(asked["features"] @ network[:BIASES] + network[BIASES], 0) @ network[OUTPUTS]
        + network[OUTPUT_BIAS, 0]
    )
    chances = np.minimum(np.maximum(4 * likely * (1 - likely), 0.2) * stakes * 0.25, 1)
    kept = rng.random(len(asked)) < chances
    labels = stream.labels[asked["numbers"][kept]]
    ours, theirs = labels[:, 0, :, None], labels[:, 1, None, :]
    pairs = (ours != UNLABELLED) & (theirs != UNLABELLED)
    known, same = pairs.sum((1, 2)), (pairs & (ours == theirs)).sum((1, 2))
    weights = known / SAMPLED**2 * (stakes / chances)[kept]
    return Examples(asked["features"][kept], (same / known.clip(1)).astype(np.float32), weights / max(weights.sum(), 1))


def fit_network(
    parts: Sequence[Examples], rng: np.random.Generator, is_linear: bool = False, steps: int = STEPS
) -> np.ndarray:
    """Fit by Adam on the cross-entropy. With `is_linear` no unit is ever cut off, which gives a logistic regression."""
    features, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    pool = rng.permutation(np.searchsorted(weights.cumsum(), np.sort(rng.random(POOL)) * weights.sum() * 0.999_999))
    features, targets = features[pool], targets[pool]
    means, scales = features.mean(0), features.std(0) + np.float32(0.05)
    standard = (features - means) / scales
    standard[:, np.isin(FEATURES, BLURRED)] += rng.normal(0, BLUR, (POOL, len(BLURRED)))
    signs = np.resize(np.array([1, -1], np.float32), HIDDEN)
    directions = np.outer(np.isin(FEATURES, RISING).astype(np.float32) - np.isin(FEATURES, FALLING), signs)
    parameters = [
        rng.normal(0, 0.1, shape).astype(np.float32) for shape in ((len(FEATURES), HIDDEN), HIDDEN, HIDDEN, 1)
    ]
    inputs, biases, outputs, bias = parameters
    outputs[:] = signs * np.abs(outputs)
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
    for step in range(1, steps + 1):
        rows = slice(start := rng.integers(POOL - BATCH), start + BATCH)
        hidden = standard[rows] @ inputs + biases
        is_on = (hidden > 0) | is_linear
        hidden *= is_on
        errors = (expit(hidden @ outputs + bias) - targets[rows]) / BATCH
        back = errors[:, None] * outputs * is_on
        gradients = (
            standard[rows].T @ back + DECAY * inputs,
            back.sum(0),
            errors @ hidden + DECAY * outputs,
            errors.sum(),
        )
        rate = LEARNING_RATE * min(step / 100, 1 - step / steps)
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square) + 1e-20
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
            parameter[np.abs(parameter) < 1e-6] = 0  # denormal numbers are slow
        inputs[inputs * directions < 0] = 0
        outputs[:] = signs * np.maximum(signs * outputs, 1e-3)
    lift = 100 * is_linear  # keeps every unit above the tracker's cut
    network = np.zeros((OUTPUT_BIAS + 1, HIDDEN), np.float32)
    network[:BIASES], network[BIASES] = inputs / scales[:, None], biases - (means / scales) @ inputs + lift
    network[OUTPUTS], network[OUTPUT_BIAS, 0] = outputs, bias[0] - lift * outputs.sum()
    return network


def training_streams(
    streams: Sequence[Stream], corpora: Sequence[Corpus], subjects: Sequence[Stream], rng: np.random.Generator
) -> Iterator[tuple[Stream, float]]:
    """Yield one pass's streams, each with its weight. A stream's name lists those that it was made from."""
    for stream in streams:
        yield replace(stream, vectors=None), VARIANTS
        for part in (variant(stream, rng) for _ in range(VARIANTS)):
            yield part if rng.random() < 0.3 else replace(part, vectors=None), 1
        if stream.vectors is not None:
            start = rng.integers(len(stream) - 2 * VARIANT_SIZE)
            yield stream.take(np.arange(start, start + 2 * VARIANT_SIZE)), 1.5
    for corpus in corpora:
        if corpus.name in UNDATED:
            yield variant(with_made_up_times(corpus, rng), rng), 1
    named = {stream.name: stream for stream in [*streams, *subjects]}
    for events, others in FEEDS:
        yield replace(as_feeds(named[events], named[others], rng), name=f"{events} {others}"), 1


def gather_examples(
    streams: Sequence[Stream], corpora: Sequence[Corpus], passes: int = 4, seed: int = 0
) -> list[tuple[str, Examples]]:
    """Return the questions of every pass, by the name of the stream that they came from."""
    rng, network, examples = np.random.default_rng(seed), first_network(), []
    subjects = [one_offs(corpus, rng) for corpus in corpora if corpus.name in SUBJECTS]
    for done in range(passes):
        for stream, weight in training_streams(streams, corpora, subjects, rng):
            asked = label_questions(stream, network, rng)
            examples.append((stream.name, asked._replace(weights=asked.weights * weight * (1 if done else 0.1))))
        network = fit_network([part for _, part in examples], rng, steps=STEPS // 6)
    return examples


def write_network(network: np.ndarray) -> None:
    origin = {
        "made by": "python -m benchmarks.story_training",
        "streams": STREAMS,
        "with made-up times": UNDATED + SUBJECTS,
    }
    lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in (origin | {"features": FEATURES}).items()]
    rows = ",\n".join(f"  {json.dumps(row)}" for row in network.astype(float).round(5).tolist())
    PATH.write_text("\n".join(["{", *lines, ' "network": [', rows, " ]", "}", ""]))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of labelled corpora")
    parser.add_argument("vectors", type=Path, help="the folder in which the streams' embeddings are kept")
    arguments = parser.parse_args(argv)
    streams = [load_stream(arguments.streams, name) for name in STREAMS]
    streams = [stream.embedded(arguments.vectors) if stream.name in EMBEDDED else stream for stream in streams]
    examples = gather_examples(streams, [load(arguments.corpora, name) for name in UNDATED + SUBJECTS])
    write_network(fit_network([part for _, part in examples], np.random.default_rng(0)))


if __name__ == "__main__":
    main()
