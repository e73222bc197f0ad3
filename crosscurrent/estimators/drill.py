"""The drill-down models in the Python API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from crosscurrent.actors.ingest import full_texts
from crosscurrent.actors.predict import Predictor
from crosscurrent.config import Job, validated
from crosscurrent.drill.dendrogram import tabulate
from crosscurrent.drill.listing import perplexity_curve
from crosscurrent.errors import UserError
from crosscurrent.estimators.miner import Documents, NotFittedError, TopicMiner
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.records import parse_rows
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.contract import Batch
from crosscurrent.models.lda.method import LdaMethod
from crosscurrent.models.lda.perplexity import perplexity
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.uvm.settings import UvmSettings
from crosscurrent.models.uvm.tree import Tree, grow_tree
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.tokens import Tokens

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _MixtureMiner(TopicMiner):
    def transform(self, documents: Documents) -> np.ndarray:
        """Each document's mixture: [documents, topic ids]. A row sums to 1, or to 0 if it has no known word."""
        predictor = self._fitted()
        tokens = _tokens(documents, predictor.job)
        mixtures = predictor.model.predict(predictor.prior, "", Batch(tokens)).mixtures
        assert mixtures is not None
        dense = np.zeros((len(tokens), int(predictor.prior.parameters["topics"][0])))
        dense[mixtures["document"], mixtures["topic"]] = mixtures["weight"]
        return dense

    def _fitted(self) -> Predictor:
        predictor = Predictor(Snapshot(self._committed_store()))
        if not predictor.prior.parameters:
            raise NotFittedError("there are no topics yet: call fit first")
        return predictor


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
        """The curve by which the number of topics was chosen."""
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


class UVM:
    """A tree of documents: TF-IDF, k-means into `clusters` leaves, then union-vector agglomeration.

    Without `clusters`, LDA's perplexity sweep chooses their number; with one for each document or more, the documents
    are the leaves. `distance` is cosine, euclidean or jensen-shannon. Other keyword arguments are the job file's.

    >>> UVM(clusters=3).fit(["tram strike", "tram fares", "flu ward"]).cut(2).tolist()
    [0, 0, 1]
    """

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        self._tree: Tree | None = None

    def __repr__(self) -> str:
        return f"UVM({', '.join(f'{key}={value!r}' for key, value in self._settings.items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._settings)

    def set_params(self, **settings: Any) -> Self:
        self._settings = self._settings | settings
        return self

    def fit(self, documents: Documents, y: None = None) -> Self:
        others = dict(self._settings)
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
        """Over the leaves, as `scipy.cluster.hierarchy` takes it."""
        return self._fitted().linkage

    @property
    def nodes_(self) -> pd.DataFrame:
        """Every leaf and merge, with its size and name."""
        return tabulate(self._fitted()).drop(columns="topic")

    def cut(self, clusters: int) -> np.ndarray:
        """Each document's cluster, or -1, with the tree cut into at most so many."""
        if clusters < 1:
            raise UserError(f"a tree is cut into at least 1 cluster, not {clusters}")
        return self._fitted().cut(clusters)

    def plot(self, last: int | None = None) -> "Figure":
        """The dendrogram: in full, or of the last merges."""
        from crosscurrent.drill.plots import plot_dendrogram

        return plot_dendrogram(tabulate(self._fitted()), self._fitted().distance, last)

    def _fitted(self) -> Tree:
        if self._tree is None:
            raise NotFittedError("there is no tree yet: call fit first")
        return self._tree


def _tokens(documents: Documents, job: Job) -> Tokens:
    """A record that cannot be read keeps its place, with no words."""
    records = parse_rows(documents, "default", job)
    parts = [(record.title, record.text) if isinstance(record, Document) else (None, "") for record in records]
    return Tokenizer(job).tokenize(full_texts(*np.array(parts, object).reshape(-1, 2).T))
