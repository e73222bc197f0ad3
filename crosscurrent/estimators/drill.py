"""The drill-down models in the Python API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosscurrent.actors.ingest import full_texts
from crosscurrent.config import Job, validated
from crosscurrent.drill.dendrogram import tabulate
from crosscurrent.errors import UserError
from crosscurrent.estimators.base import Documents, Estimator, not_fitted
from crosscurrent.estimators.inputs import records_of
from crosscurrent.estimators.miner import TopicMiner
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.records import parse_rows
from crosscurrent.ingest.stream_text import tokenize_corpus
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.lda.method import LdaMethod
from crosscurrent.models.lda.perplexity import perplexity
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.uvm.settings import UvmSettings
from crosscurrent.models.uvm.tree import Tree, grow_tree
from crosscurrent.pipeline.probabilities import mixtures
from crosscurrent.query.subtopics import perplexity_curve
from crosscurrent.tokens import Tokens

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _MixtureMiner(TopicMiner):
    def predict_proba(
        self, documents: Documents, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        """Return each document's mixture: [documents, topic ids]. A row sums to 1, or to 0 if it has no known word."""
        predictor = self._fitted()
        return mixtures(predictor, records_of(documents, source, predictor.job, embeddings), len(self.classes_))

    @property
    def classes_(self) -> np.ndarray:
        parameters = self._fitted().prior.parameters
        if not parameters:
            raise not_fitted("there are no topics yet: call fit first")
        return np.arange(int(parameters["topics"][0]))


class _FlatMiner(_MixtureMiner):
    def perplexity(self, documents: Documents) -> float:
        """Half of each document's known words give its mixture, and the other half are scored. Lower is better."""
        predictor = self._fitted()
        model, parameters = predictor.model, predictor.prior.parameters
        assert isinstance(model, PooledModel) and isinstance(model.method, LdaMethod)
        corpus = Corpus.encode(_tokens(documents, predictor.job), parameters["vocabulary"])
        if not len(corpus.words):
            raise UserError("the model knows none of these documents' words")
        return perplexity(model.method.fixed(parameters), corpus, np.random.default_rng(predictor.job.seed))

    def plot_perplexity(self) -> "Figure":
        """Plot the curve by which the number of topics was chosen."""
        from crosscurrent.drill.plots import plot_perplexity

        return plot_perplexity(perplexity_curve(self._fitted().snapshot, None))


class LDA(_FlatMiner):
    """Latent Dirichlet allocation. Without `topics`, their number is chosen by held-out perplexity."""

    _presets: ClassVar[Mapping[str, Any]] = {"model": "lda"}


class BLDA(_FlatMiner):
    """LDA with a background path, which takes the words that every topic would share."""

    _presets: ClassVar[Mapping[str, Any]] = {"model": "blda"}


class RHDP(_MixtureMiner):
    """A hierarchy of topics, in which a subtopic can lie under several parents."""

    _presets: ClassVar[Mapping[str, Any]] = {"model": "rhdp"}


class UVM(Estimator):
    """A tree of documents: TF-IDF, k-means into leaves, then union-vector agglomeration.

    Args:
        clusters: How many leaves. None lets LDA's perplexity sweep choose. With one for each document or more, the
            documents are the leaves.
        distance: "cosine", "euclidean" or "jensen-shannon".
        seed: The same documents and seed give the same result.
        **settings: Any other top-level key of the job file.

    >>> UVM(clusters=3).fit(["tram strike", "tram fares", "flu ward"]).cut(2).tolist()
    [0, 0, 1]
    """

    def __init__(
        self, *, clusters: int | None = None, distance: str = "euclidean", seed: int = 1, **settings: Any
    ) -> None:
        self.clusters, self.distance, self.seed = clusters, distance, seed
        self._settings = settings
        self._tree: Tree | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return self._tree is not None

    def fit(self, documents: Documents, y: None = None) -> Self:
        """Grow the tree over `documents`: strings, mappings or a data frame's rows. `y` is ignored."""
        others = self._given()
        own = validated(UvmSettings, {key: others.pop(key) for key in UvmSettings.model_fields if key in others})
        job = validated(Job, others)
        self._tree = grow_tree(_tokens(documents, job), own, job, job.lda)
        return self

    def fit_predict(self, documents: Documents, y: None = None) -> np.ndarray:
        return self.fit(documents).labels_

    @property
    def labels_(self) -> np.ndarray:
        """Each document's leaf, or -1 if it has no usable words."""
        return self._fitted().leaves

    @property
    def linkage_(self) -> np.ndarray:
        """The linkage over the leaves, as `scipy.cluster.hierarchy` takes it."""
        return self._fitted().linkage

    @property
    def nodes_(self) -> pd.DataFrame:
        """Every leaf and merge, with its size and name."""
        return tabulate(self._fitted()).drop(columns="topic")

    def cut(self, clusters: int) -> np.ndarray:
        """Return each document's cluster, or -1, with the tree cut into at most so many."""
        if clusters < 1:
            raise UserError(f"a tree is cut into at least 1 cluster, not {clusters}")
        return self._fitted().cut(clusters)

    def plot(self, last: int | None = None) -> "Figure":
        """Plot the dendrogram, in full or only its last merges."""
        from crosscurrent.drill.plots import plot_dendrogram

        return plot_dendrogram(tabulate(self._fitted()), self._fitted().distance, last)

    def _fitted(self) -> Tree:
        if self._tree is None:
            raise not_fitted("there is no tree yet: call fit first")
        return self._tree


def _tokens(documents: Documents, job: Job) -> Tokens:
    """Tokenise the documents. A record that cannot be read keeps its place, with no words."""
    records = parse_rows(documents, "default", job)
    parts = [(record.title, record.text) if isinstance(record, Document) else (None, "") for record in records]
    return tokenize_corpus(Tokenizer(job), full_texts(*np.array(parts, object).reshape(-1, 2).T))
