"""Fit the story tracker's link model to labelled streams, and write it into the package.

The tracker is run with the model so far, each question that it asks is labelled, and the model is fitted again to the
questions of all passes but the first. So it learns from the stories that it builds itself, mistakes included.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.corpora import Corpus, load
from benchmarks.story_streams import STREAMS, UNLABELLED, Stream, argument_parser, load_stream, track
from crosscurrent.models.clock import DAY
from crosscurrent.models.stories import evidence as columns
from crosscurrent.models.stories.hyperparameters import HIDDEN, Tuning
from crosscurrent.models.stories.link_model import (
    BIASES,
    EMBEDDINGS,
    JOIN,
    MERGE,
    NETWORK_SHAPE,
    OUTPUT_BIAS,
    OUTPUTS,
    PATH,
    WORDS,
)
from crosscurrent.models.stories.linking import EXAMPLE
from crosscurrent.models.stories.tracker import StoryTracker

UNDATED = ("googlenews_t", "googlenews_ts", "stream_tweets")  # labelled by event, and given made-up times
VARIANT_SIZE, VARIANTS = 3_000, 3  # of each stream, in each pass
FEW_EVENTS = 30
EXAMPLES_PER_DOCUMENT = 45
STREAM_KIND = [columns.USUAL_COSINE, columns.USUAL_GAP]
KIND_NOISE = 0.3  # in standard deviations: the model should not be able to tell exactly which stream it is in
UNITS = 16  # of a network that is fitted by itself. Several are averaged, since any one errs in its own way
STEPS, BATCH, LEARNING_RATE, DECAY = 4_000, 512, 0.01, 3e-5


class Examples(NamedTuple):
    questions: np.ndarray
    evidence: np.ndarray
    targets: np.ndarray  # the share of pairs of documents, one from each side, that have the same label
    weights: np.ndarray

    def take(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(column[chosen] for column in self))


def first_networks() -> np.ndarray:
    """To start from: the cosine, less a penalty for the time between."""
    networks = np.zeros((2, 2, *NETWORK_SHAPE), np.float32)
    unit = networks[:, WORDS, :, 0]
    unit[:, [columns.COSINE, columns.MEAN_GAP, BIASES, OUTPUTS]] = 20, -1.5, 5, 1
    unit[:, OUTPUT_BIAS] = -10, -13
    return networks


def tracker_with(networks: np.ndarray, tuning: Tuning, examples: int = 0) -> StoryTracker:
    tracker = StoryTracker()
    tracker.linker = tracker.linker._replace(networks=networks, tuning=tuning, examples=np.zeros(examples, EXAMPLE))
    return tracker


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


def label_questions(stream: Stream, networks: np.ndarray, tuning: Tuning, rng: np.random.Generator) -> Examples:
    tracker = tracker_with(networks, tuning, EXAMPLES_PER_DOCUMENT * len(stream))
    track(stream.batches(len(stream)), tracker)
    asked = tracker.linker.examples[: tracker.linker.example_count[0]]
    # Most questions are easy, so few of those are kept, each standing for many.
    chances = np.clip(4 * expit(_log_odds(networks, asked["question"], asked["evidence"])), 0.03, 1)
    chances *= np.where(asked["question"] == JOIN, 0.4, 1)
    kept = rng.random(len(asked)) < chances
    asked, chances = asked.compress(kept), chances[kept]
    positions = asked["positions"]
    labels = np.where(positions < 0, UNLABELLED, stream.labels[positions])
    ours, theirs = labels[:, 0, :, None], labels[:, 1, None, :]
    pairs = (ours != UNLABELLED) & (theirs != UNLABELLED)
    known, same = pairs.sum((1, 2)), (pairs & (ours == theirs)).sum((1, 2))
    weights = known / (positions >= 0).sum(2).prod(1).clip(1) / chances
    return Examples(asked["question"], asked["evidence"], same / known.clip(1), weights).take(known > 0)


def _output(network: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    return np.maximum(evidence @ network[:BIASES] + network[BIASES], 0) @ network[OUTPUTS] + network[OUTPUT_BIAS, 0]


def _log_odds(networks: np.ndarray, questions: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    odds = np.zeros(len(questions))
    for question in (JOIN, MERGE):
        rows = evidence[questions == question]
        correction = _output(networks[question, EMBEDDINGS], rows) * (rows[:, columns.VECTOR_COSINE] != 0)
        odds[questions == question] = _output(networks[question, WORDS], rows) + correction
    return odds


def fit_network(examples: Examples, offsets: np.ndarray, used: int, rng: np.random.Generator) -> np.ndarray:
    """By Adam on the weighted cross-entropy. It sees the first `used` columns, and its output is added to `offsets`."""
    evidence = examples.evidence[:, :used]
    means, scales = evidence.mean(0), evidence.std(0) + np.float32(0.01)
    standard, weights = (evidence - means) / scales, examples.weights / examples.weights.mean()
    parameters = [rng.normal(0, 0.1, shape).astype(np.float32) for shape in ((used, UNITS), UNITS, UNITS, 1)]
    inputs, biases, outputs, bias = parameters
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
    for step in range(1, STEPS + 1):
        rows = rng.integers(len(standard), size=BATCH)
        x = standard[rows]
        x[:, STREAM_KIND] += rng.normal(0, KIND_NOISE, (BATCH, len(STREAM_KIND)))
        hidden = np.maximum(x @ inputs + biases, 0)
        errors = (expit(hidden @ outputs + bias + offsets[rows]) - examples.targets[rows]) * weights[rows] / BATCH
        errors = errors.astype(np.float32)
        back = errors[:, None] * outputs * (hidden > 0)
        gradients = (x.T @ back + DECAY * inputs, back.sum(0), errors @ hidden + DECAY * outputs, errors.sum())
        rate = LEARNING_RATE * min(step / 100, 1 - step / STEPS)
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
            parameter[np.abs(parameter) < 1e-12] = 0  # denormal numbers are slow
    network = np.zeros((NETWORK_SHAPE[0], UNITS), np.float32)
    network[:used], network[BIASES] = inputs / scales[:, None], biases - (means / scales) @ inputs
    network[OUTPUTS], network[OUTPUT_BIAS, 0] = outputs, bias[0]
    return network


def fit_ensemble(
    examples: Examples, offsets: np.ndarray, used: int, members: int, rng: np.random.Generator
) -> np.ndarray:
    """The mean of some networks is one with all their units."""
    network = np.zeros(NETWORK_SHAPE, np.float32)
    network[:, : members * UNITS] = np.hstack([fit_network(examples, offsets, used, rng) for _ in range(members)])
    network[OUTPUTS] /= members
    network[OUTPUT_BIAS] = np.eye(HIDDEN)[0] * network[OUTPUT_BIAS].sum() / members
    return network


def fit_networks(parts: Sequence[Examples], members: int, rng: np.random.Generator) -> np.ndarray:
    examples, networks = (
        Examples(*map(np.concatenate, zip(*parts, strict=True))),
        np.zeros((2, 2, *NETWORK_SHAPE), np.float32),
    )
    for question in (JOIN, MERGE):
        asked = examples.take(examples.questions == question)
        networks[question, WORDS] = fit_ensemble(
            asked, np.zeros(len(asked.targets)), columns.VECTOR_COSINE, members, rng
        )
        asked = asked.take(asked.evidence[:, columns.VECTOR_COSINE] != 0)
        if len(asked.targets):
            offsets = _output(networks[question, WORDS], asked.evidence)
            networks[question, EMBEDDINGS] = fit_ensemble(asked, offsets, columns.EVIDENCE, members, rng)
    return networks


def training_streams(
    streams: Sequence[Stream], corpora: Sequence[Corpus], rng: np.random.Generator
) -> Iterator[Stream]:
    for stream in streams:
        whole = stream if len(stream) < 10_000 else variant(stream, rng)
        for part in (whole, *(variant(stream, rng) for _ in range(VARIANTS))):
            yield part if rng.random() < 0.6 else replace(part, vectors=None)
    for corpus in corpora:
        yield variant(with_made_up_times(corpus, rng), rng)


def train(streams: Sequence[Stream], corpora: Sequence[Corpus], passes: int = 12, seed: int = 0) -> np.ndarray:
    rng, networks, history = np.random.default_rng(seed), first_networks(), []
    for done in range(passes):
        history.append([label_questions(s, networks, Tuning(), rng) for s in training_streams(streams, corpora, rng)])
        members = HIDDEN // UNITS if done == passes - 1 else 1
        networks = fit_networks([part for parts in history[min(done, 1) :] for part in parts], members, rng)
    return networks


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of labelled corpora")
    parser.add_argument("vectors", type=Path, help="the folder in which the streams' embeddings are kept")
    arguments = parser.parse_args(argv)
    streams = [load_stream(arguments.streams, name).embedded(arguments.vectors) for name in STREAMS]
    np.save(PATH, train(streams, [load(arguments.corpora, name) for name in UNDATED]))


if __name__ == "__main__":
    main()
