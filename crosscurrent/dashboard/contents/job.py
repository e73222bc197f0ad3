"""The job's health, and the records that it set aside."""

from crosscurrent.dashboard.charts import COLOURS
from crosscurrent.dashboard.contents.paging import Contents
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.health import health as job_health
from crosscurrent.query.health import list_rejects

_PAGE_REJECTS = 50


def health(analysis: Analysis) -> Contents:
    found = job_health(analysis)
    measured = {metric.source for metric in found.metrics if metric.source}
    largest = sorted(measured, key=lambda source: (-found.documents.get(source, 0), source))[:COLOURS]
    return {"health": found, "measured_sources": sorted(largest), "other_sources": len(measured) - len(largest)}


def reject_list(analysis: Analysis, source: str | None = None, reason: str | None = None, page: int = 1) -> Contents:
    found = list_rejects(
        analysis, source=source, reason=reason, limit=_PAGE_REJECTS + 1, offset=(page - 1) * _PAGE_REJECTS
    )
    return {"rejects": found[:_PAGE_REJECTS], "has_more": len(found) > _PAGE_REJECTS}
