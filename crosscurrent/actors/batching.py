"""Makes a model's batch of some parts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from crosscurrent.actors.messages import Part, join_vectors
from crosscurrent.config import Job
from crosscurrent.cores import usable_cores
from crosscurrent.ingest.ratings import HELD_OUT, read_ratings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.contract import Batch, State
from crosscurrent.tokens import Tokens

if TYPE_CHECKING:
    from crosscurrent.actors.coder import Coder
    from crosscurrent.ingest.mentions.reading import PassageReader
    from crosscurrent.models.mentions.passages import Passages


class Batcher:
    def __init__(self, job: Job) -> None:
        self.job, self._encoder = job, None
        if job.tone_model and job.mentions:
            from crosscurrent.ingest.embedding.sentiment import ToneEncoder

            self._encoder = ToneEncoder(job.tone_model, usable_cores())

    def batch(self, parts: Sequence[Part]) -> Batch:
        """Return the parts' documents in one batch, with their passages if the job has mentions."""
        tokens = parts[0].tokens if len(parts) == 1 else Tokens.concatenate([part.tokens for part in parts])
        vectors = join_vectors([(len(part.tokens), part.vectors) for part in parts])
        return Batch(tokens, _column(parts, "time"), vectors, self._passages(parts) if self.job.mentions else None)

    @cached_property
    def _reader(self) -> "PassageReader":
        from crosscurrent.ingest.mentions.reading import PassageReader

        return PassageReader(Tokenizer(self.job), self._encoder)

    def _passages(self, parts: Sequence[Part]) -> "Passages":
        texts, languages, titles, attributes = (
            _column(parts, name).tolist() for name in ("text", "language", "title", "attributes")
        )
        ratings = read_ratings(attributes, self.job.rating)
        if "number" in parts[0].rows:
            ratings[_column(parts, "number") % HELD_OUT == 0] = np.nan
        return self._reader.read(texts, languages, titles, [text for part in parts for text in part.texts], ratings)


def coder_of(job: Job, state: State | None) -> "Coder | None":
    """Return what applies the job's seeds to whole documents, if it needs that."""
    if not job.seed_topics or job.mentions:
        return None
    from crosscurrent.actors.coder import Coder

    return Coder(job, state)


def marked(tokens: Tokens, markers: np.ndarray) -> Tokens:
    """Return the documents, each followed by its marker unless that is 0."""
    has_one = markers != 0
    words, columns = np.unique(markers[has_one], return_inverse=True)
    ends = tokens.offsets[1:][has_one]
    return replace(
        tokens,
        offsets=tokens.offsets + np.append(0, has_one.cumsum()),
        indices=np.insert(tokens.indices, ends, len(tokens.words) + columns),
        words=np.append(tokens.words, words),
        spellings=[*tokens.spellings, *[""] * len(words)],
        capitals=None if tokens.capitals is None else np.insert(tokens.capitals, ends, 0),
    )


def _column(parts: Sequence[Part], name: str) -> np.ndarray:
    return np.concatenate([part.rows[name] for part in parts])
