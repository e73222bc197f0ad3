"""All that is needed to give passages their topics and tones."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, Assignments, State
from crosscurrent.models.frame import Frame
from crosscurrent.models.mentions.passages import Passages, columns_of, decode_json, encode_json
from crosscurrent.models.mentions.tone import ToneWeights, tones

_BY_WORD, _BY_CODE = 1, 1_000  # a mention's weight in choosing its document's main topic


@dataclass(frozen=True)
class MentionPrior:
    topic_of: dict[str, int] = field(default_factory=dict)  # by term
    tone: ToneWeights = field(default_factory=ToneWeights)
    frame: Frame = field(default_factory=Frame.empty)
    code_topics: list[int] = field(default_factory=list)  # one for each of the frame's codes
    code_phrases: list[list[list[int]]] = field(default_factory=list)  # each code's phrases, as cues

    def word_topics(self, passages: Passages) -> np.ndarray:
        """Return the topic of each word in the passages' vocabulary."""
        return np.array([self.topic_of.get(word.term, NO_TOPIC) for word in passages.vocabulary], int)

    def coded(self, passages: Passages) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of a passage and a topic: the code nearest to it, and every code whose words it has."""
        codes = self.frame.code(passages.pieces)
        rows = [
            np.union1d(np.flatnonzero(codes == code), _with_phrases(passages, phrases))
            for code, phrases in enumerate(self.code_phrases)
        ]
        return np.concatenate([np.empty(0, int), *rows]), np.repeat(self.code_topics, list(map(len, rows))).astype(int)

    def mentioned(self, passages: Passages) -> tuple[np.ndarray, sparse.csr_array]:
        """Return the topics' ids, and the weight of each passage's mention of each: [passages, those topics]."""
        word_topics = self.word_topics(passages)
        words, (coded_rows, coded_topics) = passages.words.tocoo(), self.coded(passages)
        is_known = word_topics[words.col] != NO_TOPIC
        rows = np.append(words.row[is_known], coded_rows)
        topics, columns = np.unique(np.append(word_topics[words.col[is_known]], coded_topics), return_inverse=True)
        weights = np.repeat([_BY_WORD, _BY_CODE], [is_known.sum(), len(coded_rows)])
        return topics, sparse.csr_array((weights, (rows, columns)), shape=(len(passages), len(topics)))

    def assign(self, passages: Passages) -> Assignments:
        """Return each document's mentions. Its own topic is a code, if any, or else the one it has most words for."""
        topics, weights = self.mentioned(passages)
        found = weights.tocoo()
        is_title = passages.spans[:, 1] == 0
        pairs = passages.documents[found.row] * len(topics) + found.col
        # A title has no place in the text, so it is listed only for what the text does not say.
        listed = ~is_title[found.row] | ~np.isin(pairs, pairs[~is_title[found.row]])
        has_text = np.isin(passages.documents, passages.documents[~is_title])
        bare = np.flatnonzero((np.diff(weights.indptr) == 0) & ~(is_title & has_text))
        rows = np.append(found.row[listed], bare)
        order = np.argsort(rows, kind="stable")
        rows, ids = rows[order], np.append(topics[found.col[listed]], np.full(len(bare), NO_TOPIC))[order]
        documents, has_topic = passages.documents[rows], ids != NO_TOPIC
        mentions = {
            "document": documents,
            "start": passages.spans[rows, 0],
            "end": passages.spans[rows, 1],
            "topic": ids,
            "weight": has_topic / np.bincount(documents, has_topic)[documents].clip(1),
            "tone": tones(passages, self.tone)[rows],
        }
        return Assignments(*_main_topics(passages.by_document() @ weights, topics), mentions)

    def state(self) -> State:
        plain = encode_json([self.topic_of, self.code_topics, self.code_phrases])
        return {"prior": plain, "tone_cues": self.tone.cues, "tone_weights": self.tone.weights} | self.frame.state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        topic_of, *codes = decode_json(state["prior"])
        return cls(topic_of, ToneWeights(state["tone_cues"], state["tone_weights"]), Frame.from_state(state), *codes)


def _with_phrases(passages: Passages, phrases: list[list[int]]) -> np.ndarray:
    """Return the passages that have every word of one of the phrases, negated or not."""
    found = np.zeros(len(passages), bool)
    for phrase in phrases:
        found |= np.all([np.diff(columns_of(passages.cues, np.array([cue, cue + 1])).indptr) for cue in phrase], axis=0)
    return np.flatnonzero(found)


def _main_topics(weights: sparse.csr_array, topics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each document's heaviest topic, and its share. Of equals the later wins, which is mostly the rarer."""
    found = weights.tocoo()
    order = np.lexsort((found.col, found.data, found.row))
    last = order[np.diff(found.row[order], append=-1) != 0]
    main, shares = np.full(weights.shape[0], NO_TOPIC), np.zeros(weights.shape[0], np.float32)
    main[found.row[last]] = topics[found.col[last]]
    shares[found.row[last]] = found.data[last] / weights.sum(axis=1)[found.row[last]]
    return main, shares
