"""The streaming models as estimators. They play the same round as `fit` and `run`."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from crosscurrent.actors.local import LocalJob, fit_records
from crosscurrent.actors.predict import COLUMNS, Predictor
from crosscurrent.config import Job, validated
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.documents import Document, Record
from crosscurrent.ingest.records import parse_rows
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.models.registry import require_streaming
from crosscurrent.results import Run
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot

Documents: TypeAlias = pd.DataFrame | Iterable[str | Mapping[str, Any]]


class NotFittedError(CrosscurrentError, AttributeError):
    """Results were asked of an estimator that has seen nothing."""


class TopicMiner:
    """Finds topics and themes across sources. Keyword arguments are the job file's top-level settings.

    Documents are strings, mappings or a data frame's rows, with the fields of an input file. `source` names the
    source of those that name none.

    >>> miner = TopicMiner(resolution=1.5).fit(["tram strike downtown", "tram fares rise"])
    >>> len(miner.documents_)
    2
    """

    _presets: ClassVar[Mapping[str, Any]] = {}
    _scratch: tempfile.TemporaryDirectory[str] | None
    _store: Store | None  # a loaded run, until there is something to write; then a private copy in `_scratch`
    _local: LocalJob | None
    _predictor: Predictor | None
    _latest: list[Any]  # the keys of the last call's documents
    _uncommitted: list[list[Record]]  # batches to play again if a later one fails
    _copies: dict[str, int]  # the manifest last copied to or from each place

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        self._forget()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._settings.items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._settings)

    def set_params(self, **settings: Any) -> Self:
        self._flush()
        self._settings, self._local = self._settings | settings, None
        return self

    def fit(self, documents: Documents, y: None = None, *, source: str = "default") -> Self:
        """Start afresh. With `batch_size` set, make one pass; without, sweep the whole corpus."""
        job = self._job()
        records = list(parse_rows(documents, source, job))
        self._forget()
        fit_records(job, self._own_store(), records, lambda *_: None)
        self._latest = _keys(records)
        return self

    def partial_fit(self, documents: Documents, y: None = None, *, source: str = "default") -> Self:
        """Learn from one more batch, as one round of a stream."""
        local = self._local_job()
        progress = local.pipeline.progress
        seen = progress.total_documents + progress.rejects.total()
        records = list(parse_rows(documents, source, local.job, first_number=seen))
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

    def fit_predict(self, documents: Documents, y: None = None, *, source: str = "default") -> np.ndarray:
        return self.fit(documents, source=source).labels_

    def predict(self, documents: Documents, *, source: str = "default") -> np.ndarray:
        """Each document's topic id, or -1. The model does not change."""
        return self.assign(documents, source=source)["topic"].to_numpy(np.int64, na_value=NO_TOPIC)

    def assign(self, documents: Documents, *, source: str = "default") -> pd.DataFrame:
        """As `predict`, with each topic's theme and name, the confidence, and the reason where there is no topic."""
        store = self._committed_store()
        if self._predictor is None or not self._predictor.snapshot.is_current():
            self._predictor = Predictor(Snapshot(store))
        rows = self._predictor.predict(list(parse_rows(documents, source, self._job())))
        return pd.DataFrame(rows, columns=COLUMNS).astype({"topic": "Int64", "theme": "Int64", "confidence": float})

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a run, which every command can open. It replaces only an untouched run that it loaded or saved itself."""
        store, target = self._committed_store(), Store(path)
        if str(target.folder) != str(store.folder):
            with target.folder.locked():
                if self._copies.get(str(target.folder)) != target.latest().number:
                    target.require_vacant()
                self._copies[str(target.folder)] = store.copy_to(target).number

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From any run. Further learning changes a private copy, until it is saved."""
        store = Store(path)
        job = Job.from_stored(store.require_run().settings)
        if (wanted := cls._presets.get("model", job.model)) != job.model:
            raise UserError(f"{store.folder} holds the model {job.model}, not {wanted}. Use TopicMiner.load.")
        miner = cls(**{key: value for key, value in job.chosen().items() if key not in cls._presets})
        miner._store = store
        return miner

    @property
    def run_(self) -> Run:
        """Every table of results."""
        if self._store is None:
            raise NotFittedError("there are no topics yet: call fit or partial_fit first")
        self._flush()
        return Run(str(self._store.folder))

    @property
    def documents_(self) -> pd.DataFrame:
        return self.run_.table("documents")

    @property
    def topics_(self) -> pd.DataFrame:
        return self.run_.table("topics")

    @property
    def themes_(self) -> pd.DataFrame:
        return self.run_.table("themes")

    @property
    def labels_(self) -> np.ndarray:
        """The topic id, or -1, of each document of the last `fit` or `partial_fit`, in the order given."""
        found = self.run_.sql("SELECT source, id, topic FROM documents WHERE topic IS NOT NULL ORDER BY round")
        topic_of = {(source, id_): topic for source, id_, topic in found.itertuples(index=False)}
        return np.array([topic_of.get(key, NO_TOPIC) for key in self._latest], np.int64)

    def _forget(self) -> None:
        self._scratch = self._store = self._local = self._predictor = None
        self._latest, self._copies, self._uncommitted = [], {}, []

    def _job(self) -> Job:
        return validated(Job, self._settings | dict(self._presets))

    def _own_store(self) -> Store:
        if self._scratch is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="crosscurrent-")
            loaded, self._store = self._store, Store(self._scratch.name)
            if loaded:
                self._copies[str(loaded.folder)] = loaded.latest().number
                loaded.copy_to(self._store)
            self._predictor = None
        assert self._store
        return self._store

    def _local_job(self) -> LocalJob:
        if self._local is None:
            job = self._job()
            require_streaming(job)
            local = LocalJob(job, self._own_store())
            for records in self._uncommitted:
                local.play(records)
            self._local = local
        return self._local

    def _committed_store(self) -> Store:
        if self._store is None:
            LocalJob(self._job(), self._own_store()).commit()
        self._flush()
        assert self._store
        return self._store

    def _flush(self) -> None:
        if self._uncommitted:
            self._local_job().commit()
            self._uncommitted = []


class MCDMAfp(TopicMiner):
    """The multi-source mixture model as its paper has it, with at most `topics` topics."""

    _presets: ClassVar[Mapping[str, Any]] = {"model": "mcdmafp"}


def _keys(records: Iterable[Record]) -> list[Any]:
    return [(record.source, record.id) if isinstance(record, Document) else None for record in records]
