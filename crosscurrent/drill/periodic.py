"""The drill-downs that a job makes by itself."""

from crosscurrent.config import DrillSettings
from crosscurrent.drill.scope import Scope
from crosscurrent.drill.subtopics import drill_job, find_subtopics, store_drills
from crosscurrent.query.analysis import Latest
from crosscurrent.query.subtopics import all_drills
from crosscurrent.query.topics import list_themes

_FEWEST_DOCUMENTS = 20


def drill_largest_themes(output: str, settings: DrillSettings) -> None:
    """Drill into the largest themes, but for those that are tiny, or the same size as when last drilled."""
    run, drills = Latest(output), []
    last_sizes = {each.theme: each.documents for each in reversed(all_drills(run.analysis())) if each.periodic}
    for theme in [each.theme for each in list_themes(run.analysis())[: settings.themes]]:
        analysis = run.analysis()  # afresh, since an older commit's files go while a long drill-down runs
        size = sum(sum(analysis.totals.get(topic, {}).values()) for topic in analysis.members(theme=theme))
        if size >= _FEWEST_DOCUMENTS and (size > settings.max_documents or size != last_sizes.get(theme)):
            job = drill_job(analysis, {"model": settings.model})
            drills.append(find_subtopics(analysis, Scope(theme, latest=settings.max_documents), job, periodic=True))
    if drills:
        store_drills(run.store, drills)
