"""The streaming models as estimators. They play the same round as `fit` and `run`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosscurrent import curation, naming
from crosscurrent.actors.identity import hash_text
from crosscurrent.config import Job, validated
from crosscurrent.errors import UserError
from crosscurrent.estimators.base import Documents, Estimator, Transformer, not_fitted
from crosscurrent.estimators.inputs import records_of, warn_of_embeddings
from crosscurrent.estimators.workspace import Workspace
from crosscurrent.evaluation.agreement import contingency, nmi
from crosscurrent.ingest.documents import Document, Record
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.models.registry import require_streaming
from crosscurrent.notebook.display import Displayable
from crosscurrent.pipeline.local import LocalJob, fit_records
from crosscurrent.pipeline.predict import COLUMNS, Predictor
from crosscurrent.pipeline.probabilities import coherence, probabilities
from crosscurrent.query.analysis import Analysis
from crosscurrent.results import Run
from crosscurrent.store.commits import Store
from crosscurrent.store.lookups import assignments
from crosscurrent.store.snapshot import Snapshot


class TopicMiner(Estimator, Transformer, Displayable):
    """Finds stories, topics and themes across sources.

    Documents are strings, mappings or a data frame's rows, with the fields of an input file.

    Args:
        resolution: Higher gives more topics.
        themes: How many themes to group the topics into. None lets the model choose.
        seed_topics: Topics that you name, each a mapping with `name` and `words`.
        embeddings: "english", "multilingual", or a sentence encoder's name or folder. None uses words alone.
        language: The code of the documents' language, such as "de". None tells each document's own.
        stop_words: Words and phrases to ignore, beside each language's own.
        user_words: Names and phrases to keep whole.
        stories: Whether to follow single events in the documents that have times.
        batch_size: Makes `fit` one pass in rounds of this size. None sweeps the whole corpus at once.
        window: How many of the latest documents can still change topic.
        half_life_documents: In a stream, counts halve over this many documents. 0 is off.
        model: One of the papers' "mcdmafp", "lda", "blda" and "rhdp". None is the default model, "lift".
        topics: How many topics, for the papers' models.
        seed: The same documents and seed give the same result.
        **settings: Any other top-level key of the job file.

    >>> miner = TopicMiner(resolution=1.5).fit(["tram strike downtown", "tram fares rise"])
    >>> len(miner.documents_)
    2
    """

    _workspace: Workspace
    _local: LocalJob | None
    _predictor: Predictor | None
    _latest: list[Any]  # the keys of the last call's documents
    _uncommitted: list[list[Record]]  # batches to play again if a later one fails

    def __init__(
        self,
        *,
        resolution: float = 1.0,
        themes: int | None = None,
        seed_topics: Sequence[Mapping[str, Any]] = (),
        embeddings: str | None = None,
        language: str | None = None,
        stop_words: Sequence[str] = (),
        user_words: Sequence[str] = (),
        stories: bool = True,
        batch_size: int | None = None,
        window: int = 5_000,
        half_life_documents: int = 200_000,
        model: str | None = None,
        topics: int | None = None,
        seed: int = 1,
        **settings: Any,
    ) -> None:
        self.resolution, self.themes, self.seed_topics = resolution, themes, seed_topics
        self.embeddings, self.language = embeddings, language
        self.stop_words, self.user_words, self.stories = stop_words, user_words, stories
        self.batch_size, self.window, self.half_life_documents = batch_size, window, half_life_documents
        self.model, self.topics, self.seed = model, topics, seed
        self._settings = settings
        self._forget()

    def set_params(self, **settings: Any) -> Self:
        """Change settings for what is learned next. A new number of `themes` also regroups the topics at once."""
        self._flush()
        self._local, themes = None, self.themes
        super().set_params(**settings)
        if self.__sklearn_is_fitted__() and self.themes not in (None, themes):
            self._cut(self._job().themes)
        return self

    def fit(
        self, documents: Documents, y: Any = None, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> Self:
        """Learn afresh.

        Args:
            documents: Strings, mappings or a data frame's rows.
            y: Ignored.
            source: The source of the documents that name none.
            embeddings: Your own vectors, a row for each document.
        """
        warn_of_embeddings(y)
        job = self._job()
        records = records_of(documents, source, job, embeddings)
        self._forget()
        fit_records(job, self._workspace.writable(), records, lambda *_: None)
        self._latest = _keys(records)
        return self

    def partial_fit(
        self, documents: Documents, y: Any = None, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch, as one round of a stream. The arguments are those of `fit`."""
        warn_of_embeddings(y)
        local = self._local_job()
        progress = local.pipeline.progress
        records = records_of(
            documents, source, local.job, embeddings, progress.total_documents + progress.rejects.total()
        )
        try:
            local.play(records)
        except BaseException:
            self._local = None  # half a round must not be built on
            raise
        self._latest = _keys(records)
        self._uncommitted.append(records)
        if local.commit_is_due():
            self._flush()
        return self

    def fit_predict(
        self, documents: Documents, y: Any = None, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit the documents and return their `labels_`."""
        warn_of_embeddings(y)
        return self.fit(documents, source=source, embeddings=embeddings).labels_

    def fit_transform(
        self, documents: Documents, y: Any = None, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit the documents and return their `transform`."""
        warn_of_embeddings(y)
        documents = documents if hasattr(documents, "__len__") else list(documents)
        self.fit(documents, source=source, embeddings=embeddings)
        return self.transform(documents, source=source, embeddings=embeddings)

    def predict(
        self, documents: Documents, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        """Return each document's topic id, or -1. The model does not change. The arguments are those of `fit`."""
        return self.assign(documents, source=source, embeddings=embeddings)["topic"].to_numpy(
            np.int64, na_value=NO_TOPIC
        )

    def assign(
        self, documents: Documents, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Return each document's topic with its theme, name and confidence, or the reason why it has none."""
        rows = self._fitted().predict(records_of(documents, source, self._job(), embeddings))
        return pd.DataFrame(rows, columns=COLUMNS).astype({"topic": "Int64", "theme": "Int64", "confidence": float})

    def predict_proba(
        self, documents: Documents, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the probability of each topic in `classes_`, for each document. The arguments are those of `fit`.

        A row sums to 1. For a document that `predict` gives no topic, it is each topic's share of the run.
        """
        return probabilities(self._fitted(), records_of(documents, source, self._job(), embeddings))

    def transform(
        self, documents: Documents, *, source: str = "default", embeddings: ArrayLike | None = None
    ) -> np.ndarray:
        """Return topics as features: the same as `predict_proba`."""
        return self._as_output(self.predict_proba(documents, source=source, embeddings=embeddings), documents)

    def score(self, documents: Documents, y: Iterable[Any] | None = None) -> float:
        """Return the NMI of labels `y` with the predicted topics, or else the key words' NPMI. Higher is better."""
        if y is None:
            return coherence(self._fitted(), records_of(documents, "default", self._job()))
        return nmi(contingency(list(y), self.predict(documents).tolist())) or 0.0

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each column of `transform`: the topic's id, an underscore and its name."""
        catalogue = self._fitted().catalogue
        entries = ((topic, catalogue.entry(topic)) for topic in self.classes_.tolist())
        return np.array([f"{topic}_{entry.name if entry else ''}" for topic, entry in entries], object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save as a run, which every command can open. It replaces only an untouched run that it loaded or saved."""
        self._committed_store()
        self._workspace.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Load any run. Further learning changes a private copy, until it is saved."""
        store = Store(path)
        job = Job.from_stored(store.require_run().settings)
        if (wanted := cls._presets.get("model", job.model)) != job.model:
            raise UserError(f"{store.folder} holds the model {job.model}, not {wanted}. Use TopicMiner.load.")
        miner = cls(**{key: value for key, value in job.chosen().items() if key not in cls._presets})
        miner._workspace = Workspace(store)
        return miner

    @property
    def run_(self) -> Run:
        """The `Run` that holds every table of results."""
        if self._workspace.store is None:
            raise not_fitted()
        self._flush()
        return Run(self._workspace)

    @property
    def documents_(self) -> pd.DataFrame:
        return self.run_.table("documents")

    @property
    def stories_(self) -> pd.DataFrame:
        return self.run_.table("stories")

    @property
    def topics_(self) -> pd.DataFrame:
        return self.run_.table("topics")

    @property
    def themes_(self) -> pd.DataFrame:
        return self.run_.table("themes")

    @property
    def classes_(self) -> np.ndarray:
        """The topic id of each column of `predict_proba` and `transform`."""
        return np.array(sorted(self._fitted().catalogue.entries), np.int64)

    @property
    def labels_(self) -> np.ndarray:
        """The topic id, or -1, of each document of the last `fit` or `partial_fit`, in the order given."""
        topic_of: dict[tuple, int] = {}
        # An edited record has the topic of its first version.
        for source, id_, given_id, text, topic in assignments(self._fitted().snapshot):
            topic_of[source, id_] = topic_of[source, given_id, hash_text(text)] = topic
        keys = [key or () for key in self._latest]
        return np.array([topic_of.get(key, topic_of.get(key[:2], NO_TOPIC)) for key in keys], np.int64)

    def __sklearn_is_fitted__(self) -> bool:
        store = self._workspace.store
        return bool(self._uncommitted or (store and store.latest().progress.rounds))

    def __getstate__(self) -> dict[str, Any]:
        self._flush()
        return vars(self) | {"_local": None, "_predictor": None}

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self.__sklearn_is_fitted__() else None

    def _displayed(self) -> Snapshot:
        return self._fitted().snapshot

    def _cut(self, themes: int | None) -> None:
        store = self._workspace.writable()
        analysis = Analysis(Snapshot(store))
        if themes and (topics := len(analysis.catalogue.entries)):
            curation.cut_themes(analysis, min(themes, topics))
            naming.name_unnamed(store)

    def _forget(self) -> None:
        self._workspace, self._local, self._predictor = Workspace(), None, None
        self._latest, self._uncommitted = [], []

    def _job(self) -> Job:
        return validated(Job, self._given() | dict(self._presets))

    def _local_job(self) -> LocalJob:
        if self._local is None:
            job = self._job()
            require_streaming(job)
            local = LocalJob(job, self._workspace.writable())
            for records in self._uncommitted:
                local.play(records)
            self._local = local
        return self._local

    def _committed_store(self) -> Store:
        if self._workspace.store is None:
            LocalJob(self._job(), self._workspace.writable()).commit()
        self._flush()
        assert self._workspace.store
        return self._workspace.store

    def _fitted(self) -> Predictor:
        if not self.__sklearn_is_fitted__():
            raise not_fitted()
        store, known = self._committed_store(), self._predictor
        if known is None or known.snapshot.store is not store or not known.snapshot.is_current():
            known = self._predictor = Predictor(Snapshot(store))
        return known

    def _flush(self) -> None:
        if self._uncommitted:
            self._local_job().commit()
            self._uncommitted = []


class MCDMAfp(TopicMiner):
    """The multi-source mixture model as its paper has it, with at most `topics` topics. See `TopicMiner`."""

    _presets: ClassVar[Mapping[str, Any]] = {"model": "mcdmafp"}


def _keys(records: Iterable[Record]) -> list[Any]:
    return [(each.source, each.id, hash_text(each.text)) if isinstance(each, Document) else None for each in records]
