"""γ: which of a source's words are features, and which are noise."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from crosscurrent.models.mcdmafp.kernels import FeatureCandidates, Partition, search_features
from crosscurrent.models.mcdmafp.messages import McdmafpReport, Occurrences
from crosscurrent.models.mcdmafp.prior import McdmafpPrior
from crosscurrent.models.mcdmafp.settings import McdmafpSettings


def propose(settings: McdmafpSettings, prior: McdmafpPrior, rng: np.random.Generator) -> np.ndarray:
    """Draw the rows of R words evenly. They are announced a step ahead, so samplers can say where they occur."""
    searching = settings.feature_probability < 1 and len(prior.words)
    return rng.integers(len(prior.words), size=settings.flips) if searching else np.empty(0, np.int64)


def flips_by_source(
    settings: McdmafpSettings, prior: McdmafpPrior, reports: Sequence[McdmafpReport], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Search each source's γ over all its shards, or one γ for all sources while they are pooled."""
    if not len(prior.proposals):
        return {}
    windows: dict[str | None, list[Occurrences]] = {}
    for report in reports:
        assert report.occurrences is not None
        windows.setdefault(None if prior.pooled else report.tally.source, []).append(report.occurrences)
    flips = {source: _search(settings, prior, source, parts, rng) for source, parts in windows.items()}
    return {report.tally.source: flips[None if prior.pooled else report.tally.source] for report in reports}


def _search(
    settings: McdmafpSettings,
    prior: McdmafpPrior,
    source: str | None,
    parts: Sequence[Occurrences],
    rng: np.random.Generator,
) -> np.ndarray:
    rows, proposals = np.unique(prior.proposals, return_inverse=True)
    counts, noise = prior.counts_of(source), prior.noise_of(source)
    repeats = sparse.vstack([part.repeats for part in parts]).tocsc()
    offsets, documents = repeats.indptr.astype(np.int64), repeats.indices.astype(np.int64)
    candidates = FeatureCandidates(
        counts[rows].toarray(), prior.word_prior.rows(rows), offsets, documents, repeats.data.copy()
    )
    partition = Partition(
        noise[rows],
        prior.word_prior.totals + ~noise @ counts,
        np.array([settings.noise_prior * len(prior.words) + (noise @ counts).sum()]),
        np.concatenate([part.feature_lengths for part in parts]),
        np.concatenate([part.noise_lengths for part in parts]),
    )
    # A word whose documents have all left the windows cannot be judged.
    judged = (np.diff(offsets) > 0) | ~candidates.counts.any(axis=1)
    proposals = proposals[judged[proposals]]
    uniforms = rng.random(len(proposals))
    search_features(candidates, partition, proposals, uniforms, settings.noise_prior, settings.feature_probability)
    return rows[partition.noise != noise[rows]]
