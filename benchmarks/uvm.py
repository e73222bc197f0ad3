"""UVM beside average linkage on 20ng: NMI of the tree's cuts, CPU time and peak memory."""

import resource
from collections.abc import Iterator, Sequence
from functools import partial
from typing import get_args

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table, timed
from benchmarks.whole_corpus import by_parent, encoded
from crosscurrent.models.pooled.linkage import cut
from crosscurrent.models.uvm.agglomeration import union_linkage
from crosscurrent.models.uvm.settings import Distance
from crosscurrent.models.uvm.vectors import centres, k_means, tf_idf

_BLOCK_ROWS = 500


def average_linkage(vectors: sparse.csr_array) -> np.ndarray:
    """By cosine distance, of unit rows."""
    count, filled = vectors.shape[0], 0
    distances = np.empty(count * (count - 1) // 2)
    for start in range(0, count, _BLOCK_ROWS):
        cosines = vectors[start:] @ vectors[start : start + _BLOCK_ROWS].T.toarray(order="C")
        for offset, column in enumerate(cosines.T):
            later = column[offset + 1 :]
            distances[filled : filled + len(later)] = np.maximum(1 - later, 0)
            filled += len(later)
    return linkage(distances, "average")


def rows(groups: Corpus, parents: Corpus, vectors: sparse.csr_array, clusters: int) -> Iterator[list[object]]:
    """The process's peak only rises, so the hungriest method comes last."""

    def row(name: str, leaves: np.ndarray, tree: np.ndarray, seconds: float) -> list[object]:
        fine, coarse = (cut(tree, len(set(corpus.labels)))[leaves] for corpus in (groups, parents))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        return [name, groups.nmi(fine), parents.nmi(coarse), np.bincount(fine).max() / len(fine), seconds, peak]

    first_seconds, leaves = timed(lambda: k_means(vectors, clusters, np.random.default_rng(1)))
    print(f"\nk-means: {clusters} leaves, NMI {groups.nmi(leaves):.3f}, {first_seconds:.1f} s, counted in its rows")
    means = centres(vectors, leaves)
    for distance in get_args(Distance):
        union_linkage(means[:2], distance)  # compiles
        seconds, tree = timed(partial(union_linkage, means, distance))
        yield row(f"k-means, UVM, {distance}", leaves, tree, first_seconds + seconds)
    seconds, tree = timed(lambda: average_linkage(means))
    yield row("k-means, average linkage", leaves, tree, first_seconds + seconds)
    seconds, tree = timed(lambda: average_linkage(vectors))
    yield row("average linkage of documents", np.arange(len(leaves)), tree, seconds)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--clusters", type=int, default=100, help="leaves that k-means makes")
    arguments = parser.parse_args(argv)
    posts = load(arguments.corpora, "20ng")
    worded, vectors = np.flatnonzero(posts.tokens.lengths), tf_idf(encoded(posts.tokens))
    found = list(
        rows(posts.take(worded), by_parent(arguments.corpora, posts).take(worded), vectors, arguments.clusters)
    )
    print_table(["method", "NMI, 20 groups", "NMI, 6 parents", "largest of 20", "CPU s", "peak MB"], found)


if __name__ == "__main__":
    main()
