"""Which repeated text is boilerplate, and which is a subject.

A footer hangs on documents that have bodies of their own, and those bodies have no more in common than any others.
A repost or a syndicated article is the body, and a much-quoted sentence stands among text on its own subject.
"""

from typing import NamedTuple

import numpy as np

from crosscurrent.ingest.boilerplate.shingles import SHINGLE, WordSequences, places_of

MIN_DOCUMENTS = 8  # with different bodies, that must carry a run
_MIN_SHARE = 0.002  # of the documents looked at
_MIN_IN_RUNS = 0.8  # of a shingle's uses; one that is also used alone is ordinary language
_MAX_JUDGED = 200  # groups of shingles, the commonest first
_SAMPLE = 40  # documents that are compared
_MIN_BODY_WORDS = 3
_MIN_BODY_LENGTH = 0.5  # beside its source's usual document, for a body that is shorter than the run
_MIN_WITH_BODY = 0.6  # of the documents that carry the run
_MIN_SOURCE_DOCUMENTS = 20  # from which a source has a usual length of its own
_MIN_IN_ONE_SOURCE = 0.8  # of the documents that carry a run, for that source to be their measure
_TEMPLATE_SHARE = 0.95
_COPY_COSINE = 0.8
_RELATED_FACTOR, _RELATED_MARGIN = 1.5, 0.015  # of the mean cosine, over that of any documents
_WORD_SLOTS = 1 << 18  # in which words are counted


class Verdicts(NamedTuple):
    """The shingles judged boilerplate and those judged subjects, sorted. Doubtful ones are in neither."""

    boilerplate: np.ndarray
    subjects: np.ndarray


def judge(documents: WordSequences) -> Verdicts:
    least = max(MIN_DOCUMENTS, int(_MIN_SHARE * len(documents)))
    shingles, uses, places, owners = _repeated(documents, least)
    if not len(shingles):
        return Verdicts(shingles, shingles)
    bodies = _Bodies(documents, places, uses[owners])
    # A shingle that straddles the edge of a commoner run holds a word of the body.
    peaks = np.zeros(len(shingles), np.int64)
    np.maximum.at(peaks, owners, bodies.peaks(places))
    # Shingles that the same documents carry are judged once.
    carriers = documents.documents_at(places)
    signatures = np.bincount(owners, np.sqrt(carriers + np.pi))
    candidates = np.flatnonzero(3 * uses >= peaks)
    _, firsts, groups = np.unique(signatures[candidates], return_index=True, return_inverse=True)
    by_owner, bounds = carriers[np.argsort(owners, kind="stable")], np.r_[0, np.cumsum(uses)]
    is_boilerplate, is_subject = np.zeros((2, len(firsts)), bool)
    for group in np.argsort(-uses[candidates[firsts]], kind="stable")[:_MAX_JUDGED].tolist():
        shingle = candidates[firsts[group]]
        sample = _evenly(np.unique(by_owner[bounds[shingle] : bounds[shingle + 1]]))
        if len(sample) >= MIN_DOCUMENTS:
            own, lengths = bodies.around(sample, uses[shingle])
            is_subject[group] = bodies.share_with_body(sample, lengths) < _MIN_WITH_BODY
            is_boilerplate[group] = not is_subject[group] and bodies.are_unrelated(sample, own, lengths)
    return Verdicts(shingles[candidates[is_boilerplate[groups]]], shingles[candidates[is_subject[groups]]])


def _repeated(documents: WordSequences, least: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The shingles of repeated runs and how often each is in one; then the places of those uses, and whose they are."""
    hashes = documents.shingles()
    ordered = np.sort(hashes)
    ordered = ordered[np.searchsorted(ordered, np.uint64(1)) :]
    common = np.unique(ordered[least - 1 :][ordered[least - 1 :] == ordered[: max(len(ordered) - least + 1, 0)]])
    all_uses = np.searchsorted(ordered, common, "right") - np.searchsorted(ordered, common)
    places = documents.runs(places_of(common, hashes))[0]
    owners = np.searchsorted(common, hashes[places])
    uses = np.bincount(owners, minlength=len(common))
    is_kept = (uses >= least) & (uses >= _MIN_IN_RUNS * all_uses)
    kept = is_kept[owners]
    return common[is_kept], uses[is_kept], places[kept], (np.cumsum(is_kept) - 1)[owners[kept]]


class _Bodies:
    """What documents hold besides a repeated run: their words that are repeated less than half as often."""

    def __init__(self, documents: WordSequences, places: np.ndarray, uses: np.ndarray) -> None:
        self._documents = documents
        self._repeats = np.zeros(len(documents.words), np.int64)  # of the commonest shingle over each word
        for covered in self._covered(places):
            np.maximum.at(self._repeats, covered, uses)
        repeated = np.bincount(documents.documents_at(np.flatnonzero(self._repeats)), minlength=len(documents))
        self._usual_lengths = _usual_by_source(documents.lengths - repeated, documents.sources)
        self._counts = np.bincount(documents.words % _WORD_SLOTS)
        self._usual_cosines: dict[int | None, float] = {}

    def peaks(self, places: np.ndarray) -> np.ndarray:
        return np.max([self._repeats[covered] for covered in self._covered(places)], axis=0)

    def around(self, sample: np.ndarray, uses: int) -> tuple[np.ndarray, np.ndarray]:
        """Return these documents' bodies, joined, and their lengths."""
        lengths = self._documents.lengths[sample]
        owners = np.repeat(np.arange(len(sample)), lengths)
        places = np.arange(len(owners)) + (self._documents.offsets[sample] - np.cumsum(lengths) + lengths)[owners]
        is_body = 2 * self._repeats[places] < uses
        return self._documents.words[places[is_body]], np.bincount(owners[is_body], minlength=len(sample))

    def share_with_body(self, sample: np.ndarray, lengths: np.ndarray) -> float:
        enough = np.minimum(self._documents.lengths[sample] - lengths, _MIN_BODY_LENGTH * self._usual_lengths[sample])
        return float(np.mean(lengths >= np.maximum(enough, _MIN_BODY_WORDS)))

    def are_unrelated(self, sample: np.ndarray, words: np.ndarray, lengths: np.ndarray) -> bool:
        cosine, distinct = self._mean_cosine(words, lengths)
        sources, counts = np.unique(self._documents.sources[sample], return_counts=True)
        usual = self._usual_cosine(None)
        if counts.max() >= _MIN_IN_ONE_SOURCE * len(sample):  # a sports desk's footer hangs on sport alone
            usual = max(usual, self._usual_cosine(int(sources[counts.argmax()])))
        return distinct >= MIN_DOCUMENTS and cosine <= _RELATED_FACTOR * usual + _RELATED_MARGIN

    def _usual_cosine(self, source: int | None) -> float:
        """Return the mean cosine between any documents, or any of one source."""
        if source not in self._usual_cosines:
            own = np.flatnonzero((self._documents.sources == source) | (source is None))
            is_enough = source is None or len(own) >= _MIN_SOURCE_DOCUMENTS
            bodies = self.around(_evenly(own, 2 * _SAMPLE), 1)
            self._usual_cosines[source] = self._mean_cosine(*bodies)[0] if is_enough else 0
        return self._usual_cosines[source]

    def _mean_cosine(self, words: np.ndarray, lengths: np.ndarray) -> tuple[float, int]:
        """Return the mean cosine between the bodies that are no copies, and their number. Rare words weigh more."""
        uses = np.sort(words.astype(np.int64) << 16 | np.repeat(np.arange(len(lengths)), lengths))
        words, bodies = np.divmod(uses[np.diff(uses, prepend=-1) > 0], 1 << 16)
        columns = np.cumsum(np.diff(words, prepend=-1) > 0)
        holders = np.bincount(columns)[columns]
        # A word that they all have is of the template: "The post ... appeared first on".
        is_own = holders < _TEMPLATE_SHARE * len(lengths)
        weights = np.log1p(len(self._documents) / self._counts[words % _WORD_SLOTS]) * is_own
        norms = np.sqrt(np.bincount(bodies, weights**2, len(lengths)))
        shared = np.flatnonzero(holders > 1)  # most words are in one body, and add only to its norm
        columns = np.cumsum(np.diff(columns[shared], prepend=-1) > 0)
        vectors = np.zeros((len(lengths), columns.max(initial=0) + 1))
        vectors[bodies[shared], columns] = weights[shared]
        vectors = vectors[norms > 0] / norms[norms > 0, None]
        cosines = np.triu(vectors @ vectors.T, 1)
        distinct = np.flatnonzero((cosines < _COPY_COSINE).all(axis=0))
        pairs = len(distinct) * (len(distinct) - 1) / 2
        return float(cosines[np.ix_(distinct, distinct)].sum() / max(pairs, 1)), len(distinct)

    def _covered(self, places: np.ndarray) -> list[np.ndarray]:
        lasts = self._documents.offsets[self._documents.documents_at(places) + 1] - 1
        return [np.minimum(places + step, lasts) for step in range(SHINGLE)]


def _usual_by_source(lengths: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return, for each document, the median length in its source, or in all sources if that one is small."""
    usual = np.full(len(lengths), np.median(lengths))
    names, counts = np.unique(sources, return_counts=True)
    for source in names[counts >= _MIN_SOURCE_DOCUMENTS]:
        usual[sources == source] = np.median(lengths[sources == source])
    return usual


def _evenly(items: np.ndarray, most: int = _SAMPLE) -> np.ndarray:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]
