import numpy as np
import pytest

from crosscurrent.evaluation.coherence import mean_jaccard
from crosscurrent.models.lda.chain import Chain, Priors
from crosscurrent.models.lda.perplexity import perplexity
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.tokens import Tokens
from tests.models.planted_mixtures import WORDS, agreement, fitted, list_names, mixed, model_with

LABELS = [f"t{number % 5}" for number in range(300)]
PLAIN = mixed({label: 1.0} for label in LABELS)
WITH_BACKGROUND = mixed({label: 0.15, "common": 0.85} for label in LABELS)


def pooled_words(fit):
    return [each.words for each in fit.findings.topic_words if each.source is None]


@pytest.mark.parametrize("model", ["lda", "blda"])
def test_the_perplexity_sweep_finds_the_planted_topics(model):
    fit = fitted(PLAIN, model=model)
    curve = fit.findings.tables["perplexity"]
    assert curve["topics"][curve["chosen"]].tolist() == [len(fit.findings.topics)]
    assert len(fit.findings.topics) in (5, 6)
    assert curve["perplexity"][0] > 1.2 * curve["perplexity"].min()
    assert agreement(LABELS, fit.assignments.topics) > 0.95


def test_the_sweep_tries_the_given_candidates_whatever_the_threads(monkeypatch):
    curves = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        curves.append(fitted(PLAIN, model="lda", lda={"candidates": [7, 2, 3], "sweeps": 30}).findings.tables)
    assert curves[0]["perplexity"]["topics"].tolist() == [2, 3, 7]
    np.testing.assert_equal(*curves)


def test_a_given_k_needs_no_sweep():
    findings = fitted(PLAIN, model="lda", topics=7).findings
    assert (len(findings.topics), findings.tables) == (7, {})


def test_perplexity_is_the_number_of_equally_likely_words():
    corpus = Corpus.gather(PLAIN, None, 1, 1_000)
    chain = Chain(corpus, 8, Priors(0.01, 0.01), np.random.default_rng(0))
    chain.run(200)
    unseen = Corpus.encode(mixed(({label: 1.0} for label in LABELS), seed=1), corpus.vocabulary)
    assert perplexity(chain.fixed(), unseen, np.random.default_rng(0)) == pytest.approx(WORDS, rel=0.05)


def test_mixtures_recover_planted_shares():
    tokens = Tokens.concatenate([mixed([{"a": 0.75, "b": 0.25}], length=400), mixed([{"a": 1.0}, {"b": 1.0}] * 30)])
    topics, confidence, mixtures = fitted(tokens, model="lda", topics=2).assignments
    assert topics[0] == topics[1] != topics[2]
    assert sorted(mixtures["weight"][mixtures["document"] == 0]) == pytest.approx([0.25, 0.75], abs=0.06)
    assert confidence[0] == pytest.approx(0.75, abs=0.06)


def test_blda_moves_shared_words_to_the_background():
    plain = fitted(WITH_BACKGROUND, model="lda", topics=5)
    model = model_with(model="blda", topics=5, blda={"background_weight": 5})
    fit = model.fit(WITH_BACKGROUND, ["wire"] * len(LABELS), np.random.default_rng(1))
    assert list_names(WITH_BACKGROUND, fit.findings.noise_words["wire"][0]) == {"common"}
    assert mean_jaccard(pooled_words(fit)) < mean_jaccard(pooled_words(plain)) / 3
    assert agreement(LABELS, fit.assignments.topics) > 0.9
    assert not plain.findings.noise_words


@pytest.mark.parametrize(("themes", "expected"), [(None, 2), (1, 1), (3, 3), (9, 4)])
def test_related_topics_share_a_theme(themes, expected):
    stories = [("sport", "cup"), ("sport", "race"), ("money", "rent"), ("money", "tax")] * 40
    fit = fitted(mixed({theme: 0.4, story: 0.6} for theme, story in stories), model="lda", topics=4, themes=themes)
    found = np.array([topic.theme for topic in fit.findings.topics])[fit.assignments.topics]
    assert len({topic.theme for topic in fit.findings.topics}) == expected
    assert themes or agreement([theme for theme, _ in stories], found) == pytest.approx(1)
