"""Takes documents out of a run, with all that quotes them: for retention, and for `erase`.

A deletion is first asked for in the manifest. No job can commit while one is pending, and whoever meets it carries it
out: so it cannot be starved by a busy job, and a crash only delays it.
"""

from crosscurrent.pipeline.deletion.purge import finish_deletion
from crosscurrent.pipeline.deletion.requests import apply_retention, erase_documents, with_reading

__all__ = ["apply_retention", "erase_documents", "finish_deletion", "with_reading"]
