from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial import distance as spatial

from crosscurrent.models.pooled.linkage import cut
from crosscurrent.models.uvm.agglomeration import union_linkage
from crosscurrent.models.uvm.vectors import k_means, tf_idf
from tests.models.planted_mixtures import corpus_of, hashes

DISTANCES = {
    "cosine": spatial.cosine,
    "euclidean": spatial.euclidean,
    "jensen-shannon": lambda p, q: spatial.jensenshannon(p, q, base=2),
}


def slow_linkage(rows, distance):
    clusters, merges, height = {leaf: (row, 1) for leaf, row in enumerate(rows)}, [], 0
    while len(clusters) > 1:
        gap, a, b = min((distance(clusters[a][0], clusters[b][0]), a, b) for a, b in combinations(clusters, 2))
        (first, m), (second, n), height = clusters.pop(a), clusters.pop(b), max(height, gap)
        clusters[len(rows) + len(merges)] = np.maximum(first, second), m + n
        merges.append([a, b, height, m + n])
    return merges


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("seed", range(3))
def test_the_linkage_is_the_slow_one_and_suits_scipy(distance, seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((18, 40)) * (rng.random((18, 40)) < 0.3)
    linkage = union_linkage(sparse.csr_array(rows), distance)
    np.testing.assert_allclose(linkage, slow_linkage(rows, DISTANCES[distance]), atol=1e-7)
    assert hierarchy.is_valid_linkage(linkage) and hierarchy.is_monotonic(linkage)


@pytest.mark.parametrize("distance", DISTANCES)
def test_equal_distances_do_not_chain_unrelated_documents(distance):
    """The paper's table 5: each document shares a word with the next, and the first has nothing of the last."""
    rows = np.eye(16, 17) + np.eye(16, 17, 1)
    single = hierarchy.linkage(rows, "single", DISTANCES[distance])
    assert len(set(single[:, 2])) == 1  # the whole chain at one height

    linkage = union_linkage(sparse.csr_array(rows), distance)
    assert cut(linkage, 8).tolist() == [document // 2 for document in range(16)]
    assert cut(linkage, 2).tolist() == [0] * 8 + [1] * 8
    assert linkage[-1, 2] > 1.2 * linkage[0, 2]


def test_documents_with_nothing_in_common_join_evenly_at_the_greatest_distance():
    linkage = union_linkage(sparse.csr_array(np.eye(8)), "cosine")
    assert (linkage[:, 2].tolist(), linkage[:, 3].tolist()) == ([1] * 7, [2, 2, 2, 2, 4, 4, 8])


def test_tf_idf_weighs_counts_by_rarity():
    corpus = corpus_of("a a b", "a c", "a")
    a, b = np.searchsorted(corpus.vocabulary, hashes("ab"))
    vectors = tf_idf(corpus).toarray()
    assert vectors[0, a] / vectors[0, b] == pytest.approx(2 * np.log(4 / 3) / np.log(4))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-6)


def test_k_means_makes_no_more_clusters_than_there_are_different_documents():
    groups = k_means(tf_idf(corpus_of(*["a b", "c d"] * 5)), 4, np.random.default_rng(0))
    assert groups.tolist() in ([0, 1] * 5, [1, 0] * 5)
