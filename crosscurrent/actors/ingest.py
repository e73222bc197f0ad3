"""The work of an ingest actor: read a round's records and turn them into arrays."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from crosscurrent.actors.identity import Identities, hash_texts, identify
from crosscurrent.actors.messages import BatchHeader, Delivery, Parcel, Part, ShardStatus, Spellings, TextMemories
from crosscurrent.actors.pooling import FEW_SOURCES, POOL, unpooled
from crosscurrent.config import Job
from crosscurrent.ingest.boilerplate.passages import summed
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Document, Positions, Reader, Record, Reject, batch_bytes
from crosscurrent.ingest.language.platforms import is_placeholder
from crosscurrent.ingest.language.table import UNDETERMINED
from crosscurrent.ingest.ratings import rated_count
from crosscurrent.ingest.sources import InputShard
from crosscurrent.ingest.stream_text import TextMemory, Texts, tokenize_stream
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.store.parquet import Encoded, encode_frame
from crosscurrent.store.schema import SCHEMAS
from crosscurrent.tokens import Tokens

OpenReader = Callable[[InputShard, Positions], Reader]
RecordFilter = Callable[[Job, list[Record]], list[Record]]

_MOST_BATCHES = 8  # bounds a round of a shard that carries several sources
_NO_TOKENS = Tokens.from_words([])
_TEXT_COLUMNS = [name for name in Document._fields if SCHEMAS["window"].get(name) == "VARCHAR"]


class IngestActor:
    def __init__(
        self,
        job: Job,
        positions: Mapping[InputShard, Positions],
        memories: TextMemories,
        open_reader: OpenReader,
        dimension: int | None,
        processes: int,
        erased_keys: np.ndarray,
    ) -> None:
        self.job, self.erased_keys = job, erased_keys
        self.dimension = dimension  # of users' own vectors, once known
        self.tokenizer = Tokenizer(job, processes)
        self.memories = dict(memories)
        self.readers = {shard: open_reader(shard, start) for shard, start in positions.items()}

    def states(self) -> dict[InputShard, ShardStatus]:
        return {
            shard: ShardStatus(reader.positions(), reader.health(), False) for shard, reader in self.readers.items()
        }

    def deliver(self, record_filter: RecordFilter | None = None) -> tuple[Delivery, Parcel, Spellings, TextMemories]:
        """Return the next batch with the text memories, since by its commit this actor will have read the next."""
        headers, parcel, spellings, states = [], [], [], {}
        for (shard, reader), (records, full) in zip(self.readers.items(), self._read_all(), strict=True):
            states[shard] = ShardStatus(reader.positions(), reader.health(), full)
            settings = self.job.input(shard.input).records if shard.input in self.job.sources else self.job
            records = record_filter(self.job, records) if record_filter else records
            records, suspects = self._apart_from_erased(records)
            by_source = _by_source(records)
            groups = [self._with_fitting_vectors(own) for own in by_source.values()]
            parts, self.memories[shard] = pack(groups, self.tokenizer, self.memories[shard])
            for source, part in zip(by_source, parts, strict=True):
                spellings.append((source, part.tokens.words, list(part.tokens.spellings)))
            if suspects:  # nothing is learned from them, or their words would be back in the checkpoint
                groups.append(self._with_fitting_vectors(suspects))
                parts += pack(groups[-1:], self.tokenizer, self.memories[shard], learn=False)[0]
            for part, group in zip(parts, groups, strict=True):
                documents = [record for record in group if isinstance(record, Document)]
                headers.append(_header(shard, part, identify(documents, settings.timezone), self.job))
            parcel += parts
        return Delivery(headers, states), parcel, spellings, dict(self.memories)

    def acknowledge(self, positions: Mapping[InputShard, Positions]) -> None:
        for shard, reader in self.readers.items():
            reader.acknowledge(positions[shard])

    def close(self) -> None:
        for reader in self.readers.values():
            reader.close()

    def _apart_from_erased(self, records: list[Record]) -> tuple[list[Record], list[Record]]:
        """Return the other records, and those that have the key of an erased document. An erased reject is blanked."""
        if not len(self.erased_keys):
            return records, []
        rejects = [record for record in records if isinstance(record, Reject) and record.record]
        erased = set(compress(rejects, np.isin(hash_texts(each.record or "" for each in rejects), self.erased_keys)))
        records = [
            Reject.erased(each.source, each.position) if isinstance(each, Reject) and each in erased else each
            for each in records
        ]
        documents = [record for record in records if isinstance(record, Document)]
        suspects = list(compress(documents, np.isin(identify(documents).rows["key"], self.erased_keys)))
        apart = set(map(id, suspects))
        return [record for record in records if id(record) not in apart], [*suspects]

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
        """Read until one source has a full batch, or many have one between them, or nothing is waiting."""
        records: list[Record] = []
        counts: Counter[str] = Counter()
        size = 0
        while (room := self.job.batch_size - max(counts.values(), default=0)) > 0:
            more = reader.read(room)
            records += more
            counts.update(record.source for record in more)
            if (size := size + batch_bytes(more)) >= MAX_BATCH_BYTES:
                break
            if len(more) < room:
                return records, False
            if len(records) >= self.job.batch_size * (_MOST_BATCHES if len(counts) <= FEW_SOURCES else 1):
                break
        return records, True


def boilerplate_table(memories: TextMemories) -> dict[str, Encoded]:
    """Return what all the shards have set aside, the commonest first."""
    # One text has other words in each language that it was read in.
    passages = summed({each.text: each} for memory in memories.values() for each in memory.passages.values()).values()
    ordered = sorted(passages, key=lambda passage: (-passage.documents, passage.text))
    return {"boilerplate": encode_frame(pd.DataFrame(ordered))} if ordered else {}


def _by_source(records: list[Record]) -> dict[str, list[Record]]:
    """Group records by source. Small sources share a group; the rest stay apart, so their spellings are known."""
    apart, groups = unpooled(Counter(record.source for record in records)), defaultdict(list)
    for record in records:
        groups[record.source if record.source in apart else POOL].append(record)
    return groups


def _header(shard: InputShard, part: Part, identities: Identities, job: Job) -> BatchHeader:
    source_indices, sources = pd.factorize(part.rows["source"])
    return BatchHeader(
        shard,
        list(sources),
        source_indices,
        identities,
        Counter(reject.source for reject in part.rejects),
        vector_dimension=None if part.vectors is None else part.vectors.shape[1],
        has_times=not np.isnan(part.rows["time"]).all(),
        rated=rated_count(part.rows["attributes"].tolist(), job.rating) if job.mentions is None else 0,
    )


def pack(
    groups: Sequence[Sequence[Record]], tokenizer: Tokenizer, memory: TextMemory, learn: bool = True
) -> tuple[Parcel, TextMemory]:
    """Return a part for each group of records, and the memory after them."""
    parts = [_untokenized(records) for records in groups]
    texts = [Texts(part.texts, part.rows["source"].tolist(), part.rows["language"].tolist()) for part in parts]
    tokenized, memory = tokenize_stream(tokenizer, memory, texts, learn)
    return [_with_tokens(part, *own) for part, own in zip(parts, tokenized, strict=True)], memory


def _untokenized(records: Sequence[Record]) -> Part:
    documents = [record for record in records if isinstance(record, Document)]
    rejects = [record for record in records if isinstance(record, Reject)]
    columns = dict(zip(Document._fields, zip(*documents, strict=True), strict=False))
    rows = {name: np.array(columns.get(name, ()), object) for name in _TEXT_COLUMNS}
    rows["time"] = np.array(columns.get("time", ()), np.float64)
    texts = full_texts(rows["title"], rows["text"])
    return Part(rows, list(columns.get("position", ())), _NO_TOKENS, _stack_vectors(documents), rejects, texts)


def _with_tokens(part: Part, tokens: Tokens, languages: np.ndarray, texts: Sequence[str]) -> Part:
    columns = {
        "tokens": _token_bytes(tokens),
        "language": np.where(languages == UNDETERMINED, part.rows["language"], languages.astype(object)),
        "fingerprint": _fingerprints(tokens),
    }
    return replace(part, rows=part.rows | columns, tokens=tokens, texts=texts)


def full_texts(titles: np.ndarray, texts: np.ndarray) -> list[str]:
    """Join each title to its text for the model, unless the text already begins with it, as in many feeds."""
    return [
        text if not title or text.startswith(title) else title if is_placeholder(text) else f"{title}\n{text}"
        for title, text in zip(titles, texts, strict=True)
    ]


def _token_bytes(tokens: Tokens) -> np.ndarray:
    """Return each document's word hashes as bytes. The window stores them, so evaluators need no tokeniser."""
    hashes = tokens.words[tokens.indices].astype("<u8").tobytes()
    return np.array([hashes[start:end] for start, end in pairwise((8 * tokens.offsets).tolist())], object)


def _fingerprints(tokens: Tokens) -> np.ndarray:
    """Return each text's fingerprint, in the 48 bits that survive as a float, or NaN if it has no words."""
    assert tokens.fingerprints is not None
    return np.where(tokens.lengths > 0, tokens.fingerprints >> np.uint64(16), np.nan)


def with_fitting_vector(record: Record, dimension: int | None) -> Record:
    """Return the record, or a reject if its vector has the wrong length. With no dimension, drop the vector."""
    if isinstance(record, Reject) or not record.vector or len(record.vector) == dimension:
        return record
    if dimension is None:
        return record._replace(vector=None)
    detail = f"it has {len(record.vector)} numbers, and this run's have {dimension}"
    return Reject.of(record, "bad vector", detail)


def _stack_vectors(documents: list[Document]) -> np.ndarray | None:
    """Stack users' own embeddings, scaled to unit length. A document without one gets zeros."""
    dimension = next((len(document.vector) for document in documents if document.vector), None)
    if dimension is None:
        return None
    vectors = np.array([document.vector or [0] * dimension for document in documents], np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
