"""The compiled parts against slow, dense, exact versions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage as scipy_linkage

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift import linkage
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.chain import GibbsChain
from crosscurrent.models.lift.counts import NEGLIGIBLE, WordCounts
from crosscurrent.models.lift.gibbs import DocumentState, SweepOptions, move, sweep
from crosscurrent.models.lift.matching import similar_pairs
from crosscurrent.models.lift.prior import MASS, POPULARITY
from crosscurrent.models.lift.profiles import Profiles
from crosscurrent.models.lift.scoring import UNASSIGNED
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.lift.view import Subcorpus
from crosscurrent.tokens import Tokens, word_hash
from tests.models.lift.stories import batch, start, write

STORIES = [f"{subject}/{n}" for subject in ("sport", "money") for n in range(3)]


@pytest.fixture(scope="module")
def trained():
    rng, rounds = np.random.default_rng(0), start(own=LiftSettings(noise_words=False))
    wire, blog = write(STORIES * 20, rng, ["said"]), write(STORIES[1:] * 8, rng, ["lol"])
    rounds.play({("blog", 0): batch(blog), ("wire", 0): batch(wire)})
    return rounds.model.params, rounds.coordinator.publish()


def dense(counts, shape):
    table = np.zeros((*shape, len(counts.words)))
    np.add.at(table, (counts.subcorpora, counts.topics, counts.rows), counts.weights)
    return table


def exact_log_odds(params, prior, source, bags):
    """[documents, topics], straight from the formulas of docs/model.md."""
    observed, subcorpus = dense(prior.counts, prior.sizes.shape[1:]), prior.subcorpora.index((source, "en"))
    own = observed[subcorpus]
    others = params.own.sharing * (observed.sum(axis=0) - own)
    pseudo_counts = hp.RATE_SMOOTHING * own.shape[1] * (own + others).sum(axis=0) / (own + others).sum()
    rates = [(part.sum(axis=0) + pseudo_counts) / (part.sum() + pseudo_counts.sum()) for part in (own, others)]
    expected = np.outer(own.sum(axis=1), rates[0]) + np.outer(others.sum(axis=1), rates[1])
    lifts = (params.smoothing + own + others) / (params.smoothing + expected)
    weights = np.zeros((bags.size, own.shape[1]))
    rows = np.searchsorted(prior.counts.words, bags.words)[bags.indices]
    weights[np.repeat(np.arange(bags.size), bags.lengths), rows] = bags.weights
    documents = prior.sizes[POPULARITY]
    popularity = documents[subcorpus] + hp.OTHER_SOURCE_POPULARITY * (documents.sum(axis=0) - documents[subcorpus])
    return weights @ (np.log(lifts).T - np.log(lifts @ rates[0])) + np.log(popularity), np.log(popularity)


def reader(params, prior, source, documents):
    bags = Bags.counted(Tokens.from_words(documents)).damped()
    subcorpus = Subcorpus(params, prior, (source, "en"), bags)
    no_vectors = np.empty((bags.size, 0), np.float32)
    return GibbsChain(subcorpus, bags, no_vectors, DocumentState.unassigned(np.zeros(bags.size, np.float32)))


@pytest.mark.parametrize("source", ["wire", "blog"])
def test_scores_are_those_of_the_formula(trained, source):
    documents = [words[:5] + words[-1:] for words in write(STORIES * 3, np.random.default_rng(1), ["said"])]
    documents += [["sport/1:0", "sport/2:0", "sport:1", "sport:1"], ["money:3"]]
    chain = reader(*trained, source, documents)
    members = chain.classify(with_themes=False)
    log_odds, log_popularity = exact_log_odds(*trained, source, chain.bags)
    chosen = log_odds[np.arange(len(documents)), members.topics]
    assert chosen == pytest.approx(log_odds.max(axis=1), abs=0.15)
    assert members.evidence == pytest.approx(chosen - log_popularity[members.topics], abs=0.15)
    assert members.certainty == pytest.approx(np.exp(chosen - np.logaddexp.reduce(log_odds, axis=1)), abs=0.03)


@pytest.mark.parametrize("length", [3, 40])
def test_a_document_is_scored_as_if_it_were_not_counted(length):
    """Its scores in place are those that it gets once it has really been taken out."""
    rounds, rng = start(), np.random.default_rng(6)
    texts = [[f"{n % 30}:{word}" for word in rng.zipf(1.3, length)] + ["said", f"w{n % 7}"] for n in range(300)]
    bags, strengths = Bags.counted(Tokens.from_words(texts)).damped(), rng.uniform(0.3, 1, 300).astype(np.float32)
    subcorpus = Subcorpus(
        rounds.model.params, rounds.coordinator.publish(), ("wire", "en"), bags, bags.totals(strengths)
    )
    chain = GibbsChain(subcorpus, bags, np.empty((300, 0), np.float32), DocumentState.unassigned(strengths))
    members, level = chain.initialise(rng), chain.topics.level
    for document in np.arange(0, 300, 10)[:, None]:
        outcomes = []
        for _ in ("in place", "taken out"):
            sweep(level, level, bags, members, document, SweepOptions(-1e6, 0, 0.0, True, True), np.zeros(1))
            outcomes.append([members.topics[document[0]], members.evidence[document[0]]])
            if len(outcomes) == 1:
                move(level.table, bags, members, document, np.array([UNASSIGNED]))
        assert outcomes[0] == pytest.approx(outcomes[1], abs=0.3)


def test_draws_follow_the_posterior(trained):
    chain = reader(*trained, "wire", [["sport:1", "sport:2"]] * 4000)
    chain.classify(with_themes=False)
    chain.members.topics[:] = UNASSIGNED
    draw, uniforms = SweepOptions(-1e6, 0, 0.0, False, False), np.random.default_rng(2).random(4000)
    sweep(chain.topics.level, chain.themes.level, chain.bags, chain.members, np.arange(4000), draw, uniforms)
    odds = np.exp(exact_log_odds(*trained, "wire", chain.bags)[0][0])
    assert np.bincount(chain.members.topics, minlength=len(odds)) / 4000 == pytest.approx(odds / odds.sum(), abs=0.03)


def test_a_chain_keeps_its_table_equal_to_its_assignments():
    rounds, rng = start(), np.random.default_rng(3)
    bags = Bags.counted(Tokens.from_words(write(STORIES * 30, rng, ["said"]))).damped()
    strengths = rng.uniform(0.3, 1, bags.size).astype(np.float32)
    subcorpus = Subcorpus(
        rounds.model.params, rounds.coordinator.publish(), ("wire", "en"), bags, bags.totals(strengths)
    )
    chain = GibbsChain(subcorpus, bags, np.empty((bags.size, 0), np.float32), DocumentState.unassigned(strengths))
    topics, table = chain.initialise(rng).topics, chain.topics.table
    columns = len(table.popularity)
    wanted = dense(
        WordCounts.tally(bags, topics, np.zeros(bags.size, np.int32), strengths.astype(float)), (1, columns)
    )[0]
    for word, (first, end) in enumerate(zip(table.starts, table.ends, strict=False)):
        listed = np.arange(columns) if end - first == columns else table.topics[first:end]
        found = np.bincount(listed, table.observed[first:end] * table.smoothing, columns)
        assert found == pytest.approx(wanted[:, word], abs=1e-3)
    assert table.own_mass * table.smoothing == pytest.approx(wanted.sum(axis=1), abs=0.02)
    assert table.popularity == pytest.approx(np.bincount(topics, strengths, columns), abs=1e-3)


def test_tables_add_up_move_and_cancel(trained):
    _, prior = trained
    counts, shape = prior.counts, prior.sizes.shape[1:]
    assert dense(counts, shape).sum(axis=2) == pytest.approx(prior.sizes[MASS], abs=0.01)
    assert dense(counts.plus([counts.scaled(0.5)]), shape) == pytest.approx(1.5 * dense(counts, shape))
    assert dense(counts.merged(np.zeros(shape[1], int)), shape)[:, 0] == pytest.approx(dense(counts, shape).sum(1))
    assert len(counts.plus([counts.scaled(-1)]).words) == 0


ENTRIES = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 3), st.integers(0, 1), st.integers(-2, 3)), max_size=30)


def table_of(entries):
    """From rows of a word, a topic, a subcorpus and a weight."""
    words, topics, subcorpora, weights = np.array(entries, int).reshape(-1, 4).T
    distinct, indices = np.unique(words.astype(np.uint64), return_inverse=True)
    bags = Bags(np.arange(len(words) + 1), indices.astype(np.int32), np.ones(len(words), np.float32), distinct)
    return WordCounts.tally(bags, topics.copy(), subcorpora.astype(np.int32), weights.astype(float))


def entries_in(counts):
    assert (np.diff(counts.words.astype(int)) > 0).all() and (np.diff(counts.starts) > 0).all()
    return sorted(zip(*(each.tolist() for each in (counts.words[counts.rows], *counts[2:])), strict=True))


def summed(entries):
    totals = Counter()
    for *key, weight in entries:
        totals[tuple(key)] += weight
    return sorted((*key, weight) for key, weight in totals.items() if weight >= NEGLIGIBLE and key[1] >= 0)


@given(ENTRIES, st.lists(ENTRIES, max_size=3), st.lists(st.integers(-1, 3), min_size=4, max_size=4))
def test_tables_that_skip_untouched_rows_give_the_plain_sums(base, changes, columns):
    total = table_of(base).plus([table_of(each) for each in changes])
    wanted = summed([*base, *(entry for each in changes for entry in each)])
    assert entries_in(total) == wanted
    moved = summed((word, columns[topic], subcorpus, weight) for word, topic, subcorpus, weight in wanted)
    assert entries_in(total.merged(np.array(columns))) == moved


def test_bags_count_each_word_once_a_document():
    documents = [["a", "b", "a"], [], ["b", "c", "c", "c"]]
    tokens = Tokens.from_words(documents)
    bags, spelling = (
        Bags.counted(tokens).take(np.array([2, 1, 0])),
        dict(zip(tokens.words, tokens.spellings, strict=True)),
    )
    for document, first, end in zip(reversed(documents), bags.offsets, bags.offsets[1:], strict=False):
        words = [spelling[word] for word in bags.words[bags.indices[first:end]]]
        assert dict(zip(words, bags.weights[first:end], strict=True)) == Counter(document)


def test_a_very_long_document_counts_by_its_commonest_words_and_any_seed_word():
    once = [f"w{n}" for n in range(2 * hp.MOST_WORDS)]
    tokens = Tokens.from_words([["short"], [*once, "late", "late", "seed"], once[:3]])
    bags = Bags.counted(tokens).damped(np.array([word_hash("seed")], np.uint64))
    wanted = [["short"], [*once[: hp.MOST_WORDS - 1], "late", "seed"], once[:3]]
    found = np.split(bags.words[bags.indices], bags.offsets[1:-1])
    assert [own.tolist() for own in found] == [list(map(word_hash, words)) for words in wanted]
    assert len(bags.words) == hp.MOST_WORDS + 2


def test_sparse_cosines_are_the_dense_ones():
    rng = np.random.default_rng(4)
    words = np.array([rng.choice(20, 6, replace=False) for _ in range(30)], np.uint64)
    scores, rows = rng.uniform(1, hp.MAX_LEAD, words.shape).astype(np.float32), np.zeros((30, 20))
    np.put_along_axis(rows, words.astype(int), scores / np.linalg.norm(scores, axis=1, keepdims=True), axis=1)
    wanted, pairs = np.triu(rows @ rows.T, 1), similar_pairs(Profiles(words, scores), 0.3, np.ones(30, bool))
    assert np.array_equal(np.nonzero(wanted > 0.3), pairs[:2])
    assert pairs.similarities == pytest.approx(wanted[wanted > 0.3], abs=1e-5)
    some = rng.random(30) < 0.3
    found = similar_pairs(Profiles(words, scores), 0.3, some)
    assert np.array_equal(np.nonzero((wanted > 0.3) & (some | some[:, None])), found[:2])


def test_linkage_is_scipys_average_linkage():
    points = np.random.default_rng(5).normal(size=(25, 6))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    _, cosines = linkage.by_similarity(points @ points.T, np.ones(25), np.zeros(25))
    assert 1 - cosines == pytest.approx(scipy_linkage(points, "average", "cosine")[:, 2])
