"""The paper's pipeline, from tokens to a named tree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crosscurrent.errors import UserError
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.models.lda.chain import Priors
from crosscurrent.models.lda.perplexity import choose_size
from crosscurrent.models.lda.settings import LdaSettings
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.linkage import cut
from crosscurrent.models.settings import ModelSettings
from crosscurrent.models.uvm.agglomeration import union_linkage
from crosscurrent.models.uvm.settings import MAX_LEAVES, Distance, UvmSettings
from crosscurrent.models.uvm.vectors import centres, k_means, tf_idf
from crosscurrent.tokens import Tokens

_NAME_WORDS = 4


@dataclass(frozen=True)
class Tree:
    """A tree of documents. Nodes are numbered as in SciPy: the leaves, then one for each row of the linkage."""

    leaves: np.ndarray  # each document's, or NO_TOPIC if it has no words
    linkage: np.ndarray
    distance: Distance
    documents: np.ndarray  # under each node
    names: Sequence[str]  # of each node: its heaviest words

    def cut(self, clusters: int) -> np.ndarray:
        """Return each document's cluster, or NO_TOPIC, when the last merges are undone."""
        return np.append(cut(self.linkage, clusters), NO_TOPIC)[self.leaves]


def grow_tree(
    tokens: Tokens, own: UvmSettings, common: ModelSettings, lda: LdaSettings, groups: np.ndarray | None = None
) -> Tree:
    """Grow the tree from the given `groups`, or k-means clusters, or single documents if there are few."""
    worded = np.flatnonzero(tokens.lengths)
    if len(worded) < 2:
        raise UserError("a tree needs at least two documents with words")
    corpus = Corpus.gather(tokens.take(worded), None, lda.min_documents, len(tokens.words))
    vectors, rng = tf_idf(corpus), np.random.default_rng(common.seed)
    if groups is not None:
        leaves = np.unique(groups[worded], return_inverse=True)[1]
    else:
        clusters = own.clusters or max(2, choose_size(corpus, Priors(lda.alpha, lda.beta), lda, rng).chosen)
        leaves = k_means(vectors, clusters, rng) if clusters < len(corpus) else np.arange(len(corpus))
    sizes = np.bincount(leaves)
    if not 2 <= len(sizes) <= MAX_LEAVES:
        raise UserError(f"a tree takes 2 to {MAX_LEAVES:,} different leaves, and this one would have {len(sizes):,}")
    means = centres(vectors, leaves)
    linkage = union_linkage(means, own.distance)
    spelling = dict(zip(tokens.words.tolist(), tokens.spellings, strict=True))
    documents, names = _describe(means, sizes, linkage, [spelling[word] for word in corpus.vocabulary.tolist()])
    placed = np.full(len(tokens), NO_TOPIC)
    placed[worded] = leaves
    return Tree(placed, linkage, own.distance, documents, names)


def _describe(
    means: sparse.csr_array, sizes: np.ndarray, linkage: np.ndarray, spellings: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """Return the nodes' sizes and names. A name comes from a sum, since in a union one odd leaf would win."""

    def name(vector: sparse.csr_array) -> str:
        heaviest = vector.indices[np.argsort(-vector.data, kind="stable")[:_NAME_WORDS]]
        return ", ".join(spellings[word] for word in heaviest)

    documents = sizes.tolist()
    unmerged = {leaf: means[[leaf]] * size for leaf, size in enumerate(documents)}
    names = [name(vector) for vector in unmerged.values()]
    for node, (left, right) in enumerate(linkage[:, :2].astype(int).tolist(), len(sizes)):
        unmerged[node] = unmerged.pop(left) + unmerged.pop(right)
        documents.append(documents[left] + documents[right])
        names.append(name(unmerged[node]))
    return np.array(documents), names
