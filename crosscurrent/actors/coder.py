"""Applies the seed topics to whole documents, in a run without mentions.

A document that fits a seed gets one more word, the seed's marker, which draws it to that topic as a seed word does.
"""

from collections.abc import Sequence
from statistics import mode

import numpy as np
from scipy import sparse

from crosscurrent.config import Job
from crosscurrent.ingest.mentions.reading import PassageReader
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.contract import State
from crosscurrent.models.frame import Frame, fit_frame
from crosscurrent.models.mentions.passages import decode_json, encode_json, matrix_from, matrix_state, sparse_rows
from crosscurrent.models.settings import SeedTopic
from crosscurrent.models.word_vectors import PIECES

_SAMPLE = 10_000  # of the latest documents, which the frame learns from
_NEW_SHARE = 0.1  # of the sample: once so much is new, it learns again


class Coder:
    def __init__(self, job: Job, state: State | None = None) -> None:
        self.seeds, self.reader = job.seed_topics, PassageReader(Tokenizer(job))
        self.sample, self.frame = sparse_rows([], PIECES), Frame.empty()
        self.unlearned = 0  # documents
        self.learned_seeds: list[list[str]] = []  # the texts of each of the frame's codes
        if state:
            self.sample, self.frame = matrix_from(state, "sample", PIECES), Frame.from_state(state)
            self.unlearned, self.learned_seeds = decode_json(state["plain"])

    def markers(self, texts: Sequence[str], languages: Sequence[str | None], learn: bool) -> np.ndarray:
        """Return the marker of each document's seed, or 0."""
        pieces, seeds = self.reader.pieces(texts, languages), [seed.texts for seed in self.seeds]
        if learn:
            self.sample = sparse.vstack([self.sample, pieces[:: len(texts) // _SAMPLE + 1]], "csr")[-_SAMPLE:]
            self.unlearned += len(texts)
        if learn and (seeds != self.learned_seeds or self.unlearned >= _NEW_SHARE * self.sample.shape[0]):
            language = mode([each for each in languages if each] or ["en"])
            self.frame = fit_frame(
                self.sample, [self.reader.read_seed(own, language).document_pieces() for own in seeds]
            )
            self.unlearned, self.learned_seeds = 0, seeds
        markers = [SeedTopic(name=name).marker for name, *_ in self.learned_seeds]
        return np.array([*markers, 0], np.uint64)[self.frame.code(pieces)]  # UNCODED picks the last

    def state(self) -> State:
        plain = {"plain": encode_json([self.unlearned, self.learned_seeds])}
        return plain | matrix_state("sample", self.sample) | self.frame.state()
