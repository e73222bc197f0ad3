from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from crosscurrent.evaluation.agreement import contingency, nmi, pairwise_f, purity, rand_index

MEASURES = (nmi, purity, rand_index, pairwise_f)
pairs = st.lists(st.tuples(st.sampled_from("abcd"), st.integers(-1, 4)), min_size=5, max_size=60)


def measure_all(*columns):
    return [measure(contingency(*columns)) for measure in MEASURES]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(pairs)
def test_measures_match_scikit_learn(rows):
    labels, clusters = zip(*rows, strict=True)
    (_, false_joins), (false_splits, true_joins) = metrics.pair_confusion_matrix(labels, clusters)
    expected = [
        metrics.normalized_mutual_info_score(labels, clusters, average_method="geometric"),
        metrics.cluster.contingency_matrix(labels, clusters).max(axis=0).sum() / len(rows),
        metrics.rand_score(labels, clusters),
        2 * true_joins / (2 * true_joins + false_joins + false_splits),
    ]
    assert measure_all(labels, clusters) == pytest.approx(expected, abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(pairs)
def test_grouped_counts_equal_the_documents_they_stand_for(rows):
    groups = [(*pair, count) for pair, count in Counter(rows).items()] + [("unused", 99, 0)]
    assert measure_all(*zip(*groups, strict=True)) == pytest.approx(measure_all(*zip(*rows, strict=True)))


@pytest.mark.parametrize(
    ("labels", "clusters", "expected"),
    [
        ("", [], [None, None, None, None]),
        ("a", [1], [1, 1, None, None]),
        ("aaa", [1, 1, 1], [1, 1, 1, 1]),
        ("aabb", [1, 1, 1, 1], [0, 0.5, 1 / 3, 0.5]),
        ("abc", [1, 2, 3], [1, 1, 1, None]),
        ("aabb", [None, None, 7, 7], [1, 1, 1, 1]),
    ],
)
def test_degenerate_tables(labels, clusters, expected):
    assert measure_all(labels, clusters) == pytest.approx(expected)


def test_billions_of_documents_do_not_overflow():
    assert measure_all("ab", [1, 2], [10**10, 10**10]) == pytest.approx([1, 1, 1, 1])


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="2 labels, 1 clusters"):
        contingency("ab", [1])
