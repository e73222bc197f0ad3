"""Whether the job is well: its last commit, its inputs, its rejects and the evaluators' figures."""

import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.attributes import attribute_types
from crosscurrent.query.question import question
from crosscurrent.query.stories import count_stories, leads_with_stories
from crosscurrent.query.topics import summarise
from crosscurrent.store.manifest import Progress
from crosscurrent.store.vitals import Vitals, read_vitals

_POINTS = 200  # of a metric's history
_HEARTBEAT_SECONDS = 60  # a live job commits at least this often, or at its `commit_seconds` if that is longer
_MISSED_HEARTBEATS = 3


@dataclass(frozen=True)
class JobStatus:
    """A job's state: `running`, `idle` (nothing to read), `stopped`, `finished`, or `silent` (dead, or stuck)."""

    state: str
    since: datetime | None  # None while it is running


@dataclass(frozen=True)
class InputHealth:
    input: str
    lag: int | None
    lost: int
    error: str | None
    state: str  # `failing`, or else the job's
    documents: int | None  # None where an older version stored them under other sources' names


@dataclass(frozen=True)
class Rejects:
    source: str
    reason: str
    records: int
    position: str  # of one of them
    detail: str


@dataclass(frozen=True)
class RejectedRecord:
    source: str
    id: str | None
    position: str
    reason: str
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
    inputs: list[InputHealth]
    rejects: list[Rejects]
    metrics: list[Metric]
    state: str  # as in JobStatus
    since: datetime | None
    damaged_files: list[str]  # what is wrong with each. The views do without them.
    stalled_stage: str | None
    actors: dict[str, str]  # the node of each, while the job is alive


@question("summary")
def summary(analysis: Analysis) -> dict[str, Any]:
    """Give the run's counts, its attributes, the job's state, and whether it `leads_with` stories or topics."""
    return vars(summarise(analysis)) | {
        "stories": count_stories(analysis),
        "leads_with": "stories" if leads_with_stories(analysis) else "topics",
        "attributes": attribute_types(analysis.snapshot),
        "job": job_status(analysis),
    }


@question("status")
def status(analysis: Analysis) -> dict[str, Any]:
    """Give the job's `state` (running, idle, stopped, finished or silent), and `since` when."""
    return dict(vars(job_status(analysis)))


def job_status(analysis: Analysis) -> JobStatus:
    manifest = analysis.snapshot.manifest
    progress, now = manifest.progress, time.time()
    heartbeat = max(_HEARTBEAT_SECONDS, manifest.settings.get("commit_seconds", 0))
    # Format 1 does not say how a job ended, but what `fit` reads has no name.
    state: str = progress.state or ("running" if any(progress.inputs) else "finished")
    since = progress.time
    if stalled := _vitals(analysis).since:
        state, since = "stalled", stalled
    elif state == "running" and now - progress.time > _MISSED_HEARTBEATS * heartbeat:
        state = "silent"
    elif state == "running":
        is_behind = any(status.lag for status in progress.inputs.values())
        if is_behind or not progress.state or progress.time - progress.last_read < heartbeat:
            return JobStatus("running", None)
        state, since = "idle", progress.last_read or progress.time
    return JobStatus(state, datetime.fromtimestamp(since, analysis.zone))


@question("health")
def health(analysis: Analysis) -> Health:
    """Give the job's state, its inputs, its rejects by reason, and each metric's history."""
    progress, job = analysis.snapshot.manifest.progress, job_status(analysis)
    vitals = _vitals(analysis) if job.state != "silent" else Vitals()
    query = """SELECT source, reason, count(*) AS records, min((position, detail)) FROM rejects
        GROUP BY ALL ORDER BY records DESC, source, reason"""
    return Health(
        committed=datetime.fromtimestamp(progress.time, UTC).astimezone(analysis.zone),
        seconds_since_commit=max(0.0, time.time() - progress.time),
        rounds=progress.rounds,
        restarts=progress.restarts,
        documents=dict(progress.documents),
        # What `fit` reads has no name, and no state to tell of.
        inputs=[_input(name, progress, job, vitals) for name in progress.inputs if name],
        rejects=[Rejects(*row[:3], *row[3]) for row in analysis.snapshot.execute(query).fetchall()],
        metrics=_metrics(analysis),
        state=job.state,
        since=job.since,
        damaged_files=[damage.problem for damage in getattr(analysis.snapshot, "damage", ())],
        stalled_stage=vitals.stage,
        actors=vitals.actors,
    )


@question("rejects")
def list_rejects(
    analysis: Analysis, *, source: str | None = None, reason: str | None = None, limit: int | None = 20, offset: int = 0
) -> list[RejectedRecord]:
    """List the records that were set aside, in the order stored.

    Args:
        reason: Only those set aside for this reason.
    """
    rows = analysis.snapshot.execute(
        """SELECT source, id, position, reason, detail FROM rejects
        WHERE ($source::VARCHAR IS NULL OR source = $source) AND ($reason::VARCHAR IS NULL OR reason = $reason)
        LIMIT $most OFFSET $skipped""",
        {"source": source, "reason": reason, "most": limit, "skipped": offset},
    ).fetchall()
    return [RejectedRecord(*row) for row in rows]


def rejects_by_reason(analysis: Analysis) -> list[tuple[int, str, str, str]]:
    """Return how many records were set aside for each reason, the reason, and one's position and detail."""
    query = "SELECT count(*), reason, first(position), first(detail) FROM rejects GROUP BY reason ORDER BY reason"
    return analysis.snapshot.execute(query).fetchall()


def usual_reason_for_no_topic(analysis: Analysis) -> str:
    return analysis.snapshot.execute("SELECT mode(reason) FROM documents").fetchall()[0][0]


def announced_stories(analysis: Analysis) -> int:
    return analysis.snapshot.execute("SELECT count(announced) FROM stories").fetchall()[0][0]


def _vitals(analysis: Analysis) -> Vitals:
    """Return what the job says of itself. Word of a stall counts only while it is fresh, and no commit has followed."""
    progress = analysis.snapshot.manifest.progress
    vitals = read_vitals(analysis.snapshot.store.folder) if progress.state == "running" else Vitals()
    is_stalled = vitals.stage and vitals.time > max(progress.time, time.time() - _HEARTBEAT_SECONDS)
    return vitals if is_stalled else Vitals(actors=vitals.actors)


def _input(name: str, progress: Progress, job: JobStatus, vitals: Vitals) -> InputHealth:
    status = progress.inputs[name]
    documents = progress.documents.get(name) or None if status.documents is None else status.documents
    state = "failing" if status.error else job.state
    return InputHealth(name, vitals.lag.get(name, status.lag), status.lost, status.error, state, documents)


def _metrics(analysis: Analysis) -> list[Metric]:
    """Return each metric's history. A long one is thinned evenly, and keeps its latest value."""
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
