"""Questions about the run as a whole, and the job that writes it."""

from typing import Any

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.attributes import attribute_types
from crosscurrent.query.health import Health, RejectedRecord, job_status, list_rejects
from crosscurrent.query.health import health as job_health
from crosscurrent.query.question import question
from crosscurrent.query.stories import count_stories, leads_with_stories
from crosscurrent.query.topics import summarise


@question()
def summary(analysis: Analysis) -> dict[str, Any]:
    """Give the run's counts, its attributes, the job's state, and whether it `leads_with` stories or topics."""
    return vars(summarise(analysis)) | {
        "stories": count_stories(analysis),
        "leads_with": "stories" if leads_with_stories(analysis) else "topics",
        "attributes": attribute_types(analysis.snapshot),
        "job": job_status(analysis),
    }


@question()
def status(analysis: Analysis) -> dict[str, Any]:
    """Give the job's `state` (running, idle, stopped, finished or silent), and `since` when."""
    return dict(vars(job_status(analysis)))


@question()
def health(analysis: Analysis) -> Health:
    """Give the job's state, its inputs, its rejects by reason, and each metric's history."""
    return job_health(analysis)


@question()
def rejects(
    analysis: Analysis,
    *,
    source: str | None = None,
    reason: str | None = None,
    limit: int | None = 20,
    offset: int = 0,
) -> list[RejectedRecord]:
    """List the records that were set aside, in the order stored.

    Args:
        reason: Only those set aside for this reason.
    """
    return list_rejects(analysis, source, reason, limit, offset)
