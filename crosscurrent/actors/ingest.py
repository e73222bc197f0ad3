"""The work of an ingest actor: read a round's records and turn them into arrays."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from crosscurrent.actors.deduplicator import hash_ids
from crosscurrent.actors.messages import BatchHeader, Delivery, Parcel, Part, ShardStatus, Spellings
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document, Positions, Reader, Record, Reject
from crosscurrent.ingest.sources import InputShard
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.store.schema import SCHEMAS
from crosscurrent.tokens import Tokens

OpenReader = Callable[[InputShard, Positions], Reader]
RecordFilter = Callable[[Job, list[Record]], list[Record]]

_MOST_BATCHES = 8  # bounds a round of a shard that carries many sources
_TEXT_COLUMNS = [name for name in Document._fields if SCHEMAS["window"].get(name) == "VARCHAR"]


class IngestActor:
    def __init__(
        self,
        job: Job,
        positions: Mapping[InputShard, Positions],
        open_reader: OpenReader,
        dimension: int | None,
        processes: int,
    ) -> None:
        self.job = job
        self.dimension = dimension  # of users' own vectors, once known
        self.tokenizer = Tokenizer(job, processes)
        self.readers = {shard: open_reader(shard, start) for shard, start in positions.items()}

    def states(self) -> dict[InputShard, ShardStatus]:
        return {
            shard: ShardStatus(reader.positions(), reader.health(), False) for shard, reader in self.readers.items()
        }

    def deliver(self, record_filter: RecordFilter | None = None) -> tuple[Delivery, Parcel, Spellings]:
        labels, parcel, states = [], [], {}
        for (shard, reader), (records, full) in zip(self.readers.items(), self._read_all(), strict=True):
            states[shard] = ShardStatus(reader.positions(), reader.health(), full)
            by_source = defaultdict(list)
            for record in record_filter(self.job, records) if record_filter else records:
                by_source[record.source].append(record)
            for source, own in by_source.items():
                part = pack(self._with_fitting_vectors(own), self.tokenizer)
                dimension = None if part.vectors is None else part.vectors.shape[1]
                labels.append(BatchHeader(shard, source, hash_ids(part.rows["id"]), len(part.rejects), dimension))
                parcel.append(part)
        spellings = [
            (label.source, part.tokens.words, list(part.tokens.spellings))
            for label, part in zip(labels, parcel, strict=True)
        ]
        return Delivery(labels, states), parcel, spellings

    def acknowledge(self, positions: Mapping[InputShard, Positions]) -> None:
        for shard, reader in self.readers.items():
            reader.acknowledge(positions[shard])

    def close(self) -> None:
        for reader in self.readers.values():
            reader.close()

    def _with_fitting_vectors(self, records: list[Record]) -> list[Record]:
        lengths = Counter(len(each.vector) for each in records if isinstance(each, Document) and each.vector)
        if not lengths:
            return records
        self.dimension = self.dimension or lengths.most_common(1)[0][0]
        return [with_fitting_vector(record, None if self.job.embeddings else self.dimension) for record in records]

    def _read_all(self) -> list[tuple[list[Record], bool]]:
        if len(self.readers) == 1:
            return [self._read(reader) for reader in self.readers.values()]
        # Side by side, so that the waits of quiet streams do not add up.
        with ThreadPoolExecutor(len(self.readers)) as pool:
            return list(pool.map(self._read, self.readers.values()))

    def _read(self, reader: Reader) -> tuple[list[Record], bool]:
        """Until one source has a full batch, or nothing more is waiting."""
        records: list[Record] = []
        counts: Counter[str] = Counter()
        while (room := self.job.batch_size - max(counts.values(), default=0)) > 0:
            more = reader.read(room)
            records += more
            counts.update(record.source for record in more)
            if len(more) < room:
                return records, False
            if len(records) >= _MOST_BATCHES * self.job.batch_size:
                break
        return records, True


def pack(records: Sequence[Record], tokenizer: Tokenizer) -> Part:
    documents = [record for record in records if isinstance(record, Document)]
    rejects = [record for record in records if isinstance(record, Reject)]
    columns = dict(zip(Document._fields, zip(*documents, strict=True), strict=False))
    rows = {name: np.array(columns.get(name, ()), object) for name in _TEXT_COLUMNS}
    rows["time"] = np.array(columns.get("time", ()), np.float64)
    tokens = tokenizer.tokenize(full_texts(rows["title"], rows["text"]))
    rows["tokens"] = _token_bytes(tokens)
    return Part(rows, list(columns.get("position", ())), tokens, _stack_vectors(documents), rejects)


def full_texts(titles: np.ndarray, texts: np.ndarray) -> list[str]:
    """What the model reads. Many feeds repeat the title as the text's first words."""
    return [
        text if not title or text.startswith(title) else f"{title}\n{text}"
        for title, text in zip(titles, texts, strict=True)
    ]


def _token_bytes(tokens: Tokens) -> np.ndarray:
    """Stored with the window, so that evaluators need no tokeniser."""
    hashes = tokens.words[tokens.indices].astype("<u8").tobytes()
    return np.array([hashes[start:end] for start, end in pairwise((8 * tokens.offsets).tolist())], object)


def with_fitting_vector(record: Record, dimension: int | None) -> Record:
    """With no dimension, users' own vectors are not wanted."""
    if isinstance(record, Reject) or not record.vector or len(record.vector) == dimension:
        return record
    if dimension is None:
        return record._replace(vector=None)
    detail = f"it has {len(record.vector)} numbers, and this run's have {dimension}"
    return Reject(record.source, record.position, "bad vector", detail, record.id)


def _stack_vectors(documents: list[Document]) -> np.ndarray | None:
    """Users' own embeddings, scaled to unit length. A document without one gets zeros."""
    dimension = next((len(document.vector) for document in documents if document.vector), None)
    if dimension is None:
        return None
    vectors = np.array([document.vector or [0] * dimension for document in documents], np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
