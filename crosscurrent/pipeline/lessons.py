"""The documents that users have taught with, as the model reads them. One that expires leaves its words' hashes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from crosscurrent.actors.pooling import POOL, unpooled
from crosscurrent.models.contract import Batch, Examples
from crosscurrent.store.examples import expired_examples, moved_documents, stored_examples
from crosscurrent.store.parquet import Encoded, encode_rows
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import boilerplate_remover, tokenizer_of
from crosscurrent.tokens import Tokens


def read_examples(snapshot: Snapshot) -> Iterator[Examples]:
    """Yield the examples of each topic and source: those that are stored, and then those that have expired."""
    own_states, merges = unpooled(snapshot.manifest.progress.documents), snapshot.catalogue.model_merges
    reader = _Reader(snapshot)
    for rows, batch in ((stored_examples(snapshot), reader.batch), (expired_examples(snapshot), _kept)):
        groups = defaultdict(list)
        for topic, belong, source, *document in rows:
            groups[merges.get(topic, topic), source if source in own_states else POOL, belong].append(document)
        for (topic, source, belong), documents in groups.items():
            yield Examples(topic, source, batch(*zip(*documents, strict=True)), belong)


def encode_lessons(snapshot: Snapshot, expired: Sequence[tuple[str, int]]) -> Encoded:
    """Return rows of `lessons` for those of the documents, given by source and sequence, that an edit has moved."""
    wanted, rows = set(expired), []
    if documents := [row for row in moved_documents(snapshot) if row[:2] in wanted]:
        batch = _Reader(snapshot).batch([row[2] for row in documents], [row[3] for row in documents])
        words = np.split(batch.tokens.words[batch.tokens.indices], batch.tokens.offsets[1:-1])
        for place, (row, own) in enumerate(zip(documents, words, strict=True)):
            pieces = None
            if batch.passages is not None:
                counts = batch.passages.pieces[np.flatnonzero(batch.passages.documents == place)]
                pieces = np.sort(np.repeat(counts.indices, counts.data.astype(int))).astype("<i4").tobytes()
            rows.append((*row[:3], np.sort(own).astype("<u8").tobytes(), pieces))  # sorted, so that no phrase is left
    return encode_rows("lessons", rows)


class _Reader:
    def __init__(self, snapshot: Snapshot) -> None:
        self._tokenizer, self._without_boilerplate = tokenizer_of(snapshot), boilerplate_remover(snapshot)
        self._passages = None
        if snapshot.has_mentions:
            from crosscurrent.ingest.mentions.reading import PassageReader  # slow to load

            self._passages = PassageReader(self._tokenizer)

    def batch(self, languages: Sequence[str | None], texts: Sequence[str]) -> Batch:
        texts = list(map(self._without_boilerplate, texts))
        tokens = self._tokenizer.tokenize(texts, np.array(languages) if all(languages) else None)
        return Batch(tokens, passages=self._passages.read(texts, languages) if self._passages else None)


def _kept(languages: Sequence[str | None], words: Sequence[bytes], pieces: Sequence[bytes | None]) -> Batch:
    """Return a batch of rows of `lessons`. Its words have no spellings, and each document is one passage."""
    hashes, indices = np.unique(np.frombuffer(b"".join(words), "<u8"), return_inverse=True)
    offsets = np.cumsum([0, *(len(own) // 8 for own in words)])
    codes = np.array(languages) if all(languages) else None
    tokens = Tokens(offsets, indices.astype(np.int32), hashes, [""] * len(hashes), languages=codes)
    if pieces[0] is None:
        return Batch(tokens)
    from crosscurrent.models.mentions.passages import CUES, Passages, sparse_rows
    from crosscurrent.models.word_vectors import PIECES

    count, nothing = len(words), [()] * len(words)
    arrays = np.full(count, np.nan), np.arange(count), np.zeros((count, 2), np.int32), np.full(count, np.nan)
    counts = sparse_rows([np.frombuffer(own or b"", "<i4").tolist() for own in pieces], PIECES)
    return Batch(tokens, passages=Passages(*arrays, sparse_rows(nothing, 0), sparse_rows(nothing, CUES), counts, []))
