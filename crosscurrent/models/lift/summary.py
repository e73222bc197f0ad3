"""The model put into words and tables, for people to read."""

import numpy as np

from crosscurrent.models.contract import Columns, Findings, KeyWords, Topic
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift import linkage
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.prior import ALL_TIME, DOCUMENTS, EVIDENCE, POPULARITY, PROVISIONAL, LiftPrior
from crosscurrent.models.lift.profiles import key_word_scores, leading
from crosscurrent.models.lift.usage import languages

KEY_WORDS = 10
NOISE_WORDS = 100  # shown for each source


def describe(params: Hyperparameters, prior: LiftPrior) -> Findings:
    names = [seed.name for seed in params.common.seed_topics]
    seeds = [names[seed] if seed >= 0 else None for seed in prior.seeds.tolist()]
    fields = (prior.labels, prior.themes, prior.size(DOCUMENTS), established(prior))
    topics = [Topic(*row) for row in zip(*(field.tolist() for field in fields), seeds, strict=True)]
    topics = [topic for topic in topics if topic.id < PROVISIONAL and topic.theme >= 0]  # it has had documents
    if not len(prior.counts.words):
        return Findings(topics, [], [])
    noise = _noise_entries(prior)
    scores = key_word_scores(prior)
    scores[noise] = 0
    source_scores = _without_strays(prior, scores)
    return Findings(
        topics,
        _key_words(prior, scores, source_scores, prior.labels),
        _key_words(prior, scores, source_scores, prior.themes),
        _noise_words(prior, noise),
        {"tree": _tree(prior)},
    )


def established(prior: LiftPrior) -> np.ndarray:
    """Return whether a topic is more than chance: it is large, or it has a few documents whose words clearly agree.

    They do if the topic saves more on their words than it costs to say which documents they are, which no grouping of
    shuffled text can be expected to do. Fading makes a topic quiet, not doubtful, so sizes are of all time.
    """
    popularity, all_time = np.maximum(prior.size(POPULARITY), 1e-9), prior.size(ALL_TIME)
    distinct = all_time * popularity / np.maximum(prior.size(DOCUMENTS), 1e-9)
    costs = np.log(popularity.sum() / np.clip(distinct, 1e-9, popularity.sum()))
    margins = hp.ESTABLISHED_MARGIN / np.sqrt(np.maximum(distinct / hp.FULL_MARGIN_DOCUMENTS, 1))
    agree = prior.size(EVIDENCE) / popularity > costs + margins
    return (all_time >= hp.SURELY_ESTABLISHED_DOCUMENTS) | (agree & (distinct >= hp.MIN_ESTABLISHED_DOCUMENTS))


def _noise_entries(prior: LiftPrior) -> np.ndarray:
    """Return the entries of the counts whose word is noise in their subcorpus."""
    counts, subcorpus_count = prior.counts, prior.sizes.shape[1]
    entry_rows, noise_rows = counts.rows, find(counts.words, prior.noise_words)
    entries = np.flatnonzero(np.isin(entry_rows, noise_rows, kind="table"))
    cells = entry_rows[entries].astype(np.int64) * subcorpus_count + counts.subcorpora[entries]
    return entries[np.isin(cells, noise_rows * subcorpus_count + prior.noise_subcorpora)]


def _noise_words(prior: LiftPrior, entries: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each source's noise words, weighted by their share of all its words."""
    counts, (names, places), found = prior.counts, prior.sources, {}
    sources = places[counts.subcorpora]
    shares = np.zeros_like(counts.weights)
    shares[entries] = counts.weights[entries] / np.bincount(sources, counts.weights)[sources[entries]]
    profiles = leading(counts, shares, sources, len(names), NOISE_WORDS).ranked(NOISE_WORDS)
    for source, words, scores in zip(names, *profiles, strict=True):
        if scores.any():
            found[source] = words[scores > 0], scores[scores > 0]
    return found


def _key_words(prior: LiftPrior, scores: np.ndarray, source_scores: np.ndarray, ids: np.ndarray) -> list[KeyWords]:
    """Return the key words of the topics that share each id: over all sources, and in each that used them."""
    counts, (names, places) = prior.counts, prior.sources
    distinct, owners = np.unique(ids, return_inverse=True)
    owners = owners[counts.topics]
    cells = owners * len(names) + places[counts.subcorpora]
    is_used = np.bincount(cells) > 0
    by_source = [(distinct[cell // len(names)], names[cell % len(names)]) for cell in is_used.nonzero()[0]]
    found = []
    pooled = ([(id_, None) for id_ in distinct], owners, scores)
    for keys, rows, merits in (pooled, (by_source, (is_used.cumsum() - 1)[cells], source_scores)):
        profiles = leading(counts, merits, rows, len(keys), KEY_WORDS).ranked(KEY_WORDS)
        for (id_, source), words, weights, count in zip(
            keys, *profiles, (profiles.scores > 0).sum(axis=1), strict=True
        ):
            if count:
                found.append(KeyWords(int(id_), source, words[:count], weights[:count]))
    return found


def _without_strays(prior: LiftPrior, scores: np.ndarray) -> np.ndarray:
    """Zero the score of a word that a source used only once, in a topic where it has several documents."""
    counts, popularity = prior.counts, prior.sizes[POPULARITY]
    one_use = np.minimum(hp.FULL_LENGTH * popularity.sum(axis=1) / np.maximum(prior.masses, 1e-9), 1)
    least = (popularity >= hp.MIN_WORDING_DOCUMENTS) * hp.MIN_WORDING_USES * one_use[:, None]
    return scores * (counts.weights >= least[counts.subcorpora, counts.topics])


def _tree(prior: LiftPrior) -> Columns:
    """Return a row for each join: within the themes, then between them. Languages are not joined.

    `left` and `right` name a branch by one of its topics, and the joined branch goes on under the name `left`.
    """
    joins = []
    for language in languages(prior):
        directions, weights = language.measure()[1], language.weights
        ids, themes = prior.labels[language.columns], prior.themes[language.columns]
        members = [np.flatnonzero(themes == theme) for theme in np.unique(themes)]
        joins += [_joins(directions[rows], weights[rows], ids[rows], True) for rows in members]
        totals = np.array([weights[rows].sum() for rows in members])
        means = np.array([weights[rows] @ directions[rows] for rows in members]) / totals[:, None]
        joins.append(_joins(means, totals, ids[[rows[0] for rows in members]], False))
    left, right, similarity, within_theme = map(np.concatenate, zip(*joins, strict=True))
    order = np.lexsort((-similarity, ~within_theme))
    columns = {"left": left, "right": right, "similarity": similarity, "within_theme": within_theme}
    return {"step": np.arange(len(order))} | {name: column[order] for name, column in columns.items()}


def _joins(directions: np.ndarray, weights: np.ndarray, ids: np.ndarray, within_theme: bool) -> tuple[np.ndarray, ...]:
    pairs, cosines = linkage.by_similarity(directions @ directions.T, weights, np.zeros(len(ids)))
    return ids[pairs[:, 0]], ids[pairs[:, 1]], np.minimum.accumulate(cosines), np.full(len(pairs), within_theme)
