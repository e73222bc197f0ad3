from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.rhdp import knowledge
from tests.models.planted_mixtures import agreement, corpus_of, fitted, hashes, list_names, mixed, word_list

CELLS = [(domain, aspect) for domain in ("hotel", "book", "phone") for aspect in ("price", "delivery", "service")]
# The last aspect belongs to one domain alone.
CELLS = [*CELLS, ("hotel", "breakfast")] * 50
REVIEWS = mixed(({domain: 0.6, aspect: 0.4} for domain, aspect in CELLS), length=50)


def themes_of(fit):
    return np.array([topic.theme for topic in fit.findings.topics])[fit.assignments.topics]


def named_nodes(fit, tokens=REVIEWS):
    """The hierarchy, with the planted lists that each node's first key words come from."""
    words = pd.DataFrame(fit.findings.tables["hierarchy_words"]).query("rank <= 10")
    names = words.groupby("node")["word"].agg(lambda own: " ".join(sorted(list_names(tokens, own))))
    return pd.DataFrame(fit.findings.tables["hierarchy"]).assign(name=names)


def test_domains_and_shared_aspects_are_recovered_with_no_word_lists():
    fit = fitted(REVIEWS, model="rhdp")
    assert agreement([domain for domain, _ in CELLS], themes_of(fit)) == pytest.approx(1)
    assert agreement(CELLS, fit.assignments.topics) > 0.98
    nodes = named_nodes(fit)
    leaves = nodes[nodes["level"] == 2]
    assert set(zip(nodes["name"][leaves["parent"]], leaves["name"], strict=True)) == set(CELLS)
    assert dict(zip(leaves["name"], leaves["shared_by"], strict=True)) == {
        "price": 3,
        "delivery": 3,
        "service": 3,
        "breakfast": 1,
    }
    assert leaves["subtopic"].nunique() == 4


@pytest.mark.parametrize("side", [0, 1])
def test_word_lists_decide_what_is_a_domain(side):
    # Without lists, nothing here tells the domains from the aspects.
    cells = CELLS[:9] * 40
    tokens = mixed({domain: 0.5, aspect: 0.5} for domain, aspect in cells)
    domains = {cell[side]: word_list(cell[side])[:5] for cell in cells}
    fit = fitted(tokens, model="rhdp", rhdp={"domains": domains})
    assert agreement([cell[side] for cell in cells], themes_of(fit)) > 0.97
    top = named_nodes(fit, tokens).query("level == 1")
    assert top["domain"].tolist() == top["name"].tolist()


def test_a_list_that_matches_nothing_is_reported(caplog):
    fit = fitted(REVIEWS.take(np.arange(40)), model="rhdp", rhdp={"domains": {"boats": ["keel"]}})
    assert "'boats'" in caplog.text
    assert set(fit.findings.tables["hierarchy"]["domain"]) == {""}


@pytest.mark.parametrize("levels", [1, 3])
def test_topics_are_the_last_level_and_lie_in_one_theme(levels):
    fit = fitted(REVIEWS, model="rhdp", rhdp={"levels": levels})
    nodes = pd.DataFrame(fit.findings.tables["hierarchy"])
    assert nodes.query("level == @levels")["topic"].tolist() == [topic.id for topic in fit.findings.topics]
    below = nodes.query("level > 1")
    assert nodes["theme"][below["parent"]].tolist() == below["theme"].tolist()
    assert agreement([domain for domain, _ in CELLS], themes_of(fit)) == pytest.approx(1)


def test_a_shared_subtopic_is_worded_by_each_parent():
    recipes = [{domain: 0.55, aspect: 0.3, f"{domain}-{aspect}": 0.15} for domain, aspect in CELLS[:9] * 50]
    tokens = mixed(recipes, length=50)
    fit = fitted(tokens, model="rhdp")
    tables, parents = fit.findings.tables, named_nodes(fit, tokens)["name"]
    shared = pd.DataFrame(tables["hierarchy"]).query("shared_by == 3")
    assert len(shared)
    for node, parent in zip(shared["node"], shared["parent"], strict=True):
        names = list_names(tokens, tables["hierarchy_words"]["word"][tables["hierarchy_words"]["node"] == node])
        assert {name.partition("-")[0] for name in names if "-" in name} <= {parents[parent]}


def test_contribution_favours_the_words_that_suit_the_parent():
    rates = knowledge.contribution(np.array([5.0, 5.0]), np.array([20.0, 20.0]), to_parent=np.array([3.0, 1.0]))
    assert rates.tolist() == [0.625, 0.375]


def test_words_are_most_relevant_to_the_topic_that_they_keep_company_with():
    corpus = Corpus.gather(REVIEWS, None, 1, 1_000)
    half = {name: np.isin(corpus.vocabulary, hashes(word_list(name)[:10])) for name in ("hotel", "book")}
    relevance = knowledge.relevance(knowledge.word_vectors(corpus), np.column_stack(list(half.values())), 1.0)
    unseen = relevance[np.isin(corpus.vocabulary, hashes(word_list("book")[10:]))]
    assert (unseen[:, 1] > 2 * unseen[:, 0]).all()


def test_embeddings_take_the_place_of_ppmi():
    corpus = replace(corpus_of("inn", "hotel", "novel", "book"), embeddings=np.eye(2)[[0, 0, 1, 1]])
    vectors = knowledge.word_vectors(corpus)[corpus.words]
    np.testing.assert_allclose(vectors @ vectors[0], [1, 1, -1, -1], atol=1e-6)


def test_a_tied_vote_gives_no_domain():
    lists = np.diag([False, True, True])
    assert knowledge.vote(np.array([[9, 0, 0], [0, 2, 2], [0, 1, 2]]), lists).tolist() == [0, 0, 2]
