"""The drill-downs that a job makes by itself."""

from crosscurrent.config import DrillSettings
from crosscurrent.drill.scope import Scope
from crosscurrent.drill.subtopics import drill_job, find_subtopics, store_drills
from crosscurrent.query.analysis import Latest
from crosscurrent.store.snapshot import Snapshot

_FEWEST_DOCUMENTS = 20


def drill_largest_themes(output: str, settings: DrillSettings) -> None:
    """A theme that is tiny, or the same size as when it was last drilled, is passed over."""
    run, drills = Latest(output), []
    query = "SELECT theme, documents FROM themes WHERE documents >= ? ORDER BY documents DESC, theme LIMIT ?"
    for theme, size in run.analysis().snapshot.execute(query, [_FEWEST_DOCUMENTS, settings.themes]).fetchall():
        analysis = run.analysis()  # afresh, since an older commit's files go while a long drill-down runs
        if size > settings.max_documents or size != _last_size(analysis.snapshot, theme):
            job = drill_job(analysis, {"model": settings.model})
            drills.append(find_subtopics(analysis, Scope(theme, latest=settings.max_documents), job, periodic=True))
    if drills:
        store_drills(run.store, drills)


def _last_size(snapshot: Snapshot, theme: int) -> int | None:
    if not snapshot.manifest.tables.get("drills"):
        return None
    query = "SELECT arg_max(documents, time) FROM drills WHERE periodic AND theme = ?"
    return snapshot.execute(query, [theme]).fetchall()[0][0]
