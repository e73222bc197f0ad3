"""Whether the job is well: its last commit, its inputs, its rejects and the evaluators' figures."""

import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from crosscurrent.store.queries.analysis import Analysis

_POINTS = 200  # of a metric's history


@dataclass(frozen=True)
class Input:
    input: str
    lag: int | None
    lost: int
    error: str | None


@dataclass(frozen=True)
class Rejects:
    source: str
    reason: str
    records: int
    position: str  # of one of them
    detail: str


@dataclass(frozen=True)
class Metric:
    metric: str
    source: str | None
    times: list[datetime]
    values: list[float]


@dataclass(frozen=True)
class Health:
    committed: datetime
    seconds_since_commit: float
    rounds: int
    restarts: int
    documents: dict[str, int]
    inputs: list[Input]
    rejects: list[Rejects]
    metrics: list[Metric]


def health(analysis: Analysis) -> Health:
    progress = analysis.snapshot.manifest.progress
    query = """SELECT source, reason, count(*) AS records, min((position, detail)) FROM rejects
        GROUP BY ALL ORDER BY records DESC, source, reason"""
    return Health(
        committed=datetime.fromtimestamp(progress.time, UTC).astimezone(analysis.zone),
        seconds_since_commit=max(0.0, time.time() - progress.time),
        rounds=progress.rounds,
        restarts=progress.restarts,
        documents=dict(progress.documents),
        # What `fit` reads has no name, and no state to tell of.
        inputs=[Input(name, each.lag, each.lost, each.error) for name, each in progress.inputs.items() if name],
        rejects=[Rejects(*row[:3], *row[3]) for row in analysis.snapshot.execute(query).fetchall()],
        metrics=_metrics(analysis),
    )


def _metrics(analysis: Analysis) -> list[Metric]:
    """A long history is thinned to evenly spaced evaluations, and always keeps the latest."""
    query = f"""
        WITH evaluations AS (
            SELECT time FROM (SELECT DISTINCT time FROM metrics)
            QUALIFY (row_number() OVER (ORDER BY time DESC) - 1) % (1 + count(*) OVER () // {_POINTS}) = 0)
        SELECT metric, source, epoch(time), value FROM metrics SEMI JOIN evaluations USING (time)
        WHERE isfinite(value) ORDER BY metric, source NULLS FIRST, time"""
    points = defaultdict(list)
    for metric, source, seconds, value in analysis.snapshot.execute(query).fetchall():
        points[metric, source].append((datetime.fromtimestamp(seconds, analysis.zone), value))
    return [Metric(*key, [when for when, _ in own], [value for _, value in own]) for key, own in points.items()]
