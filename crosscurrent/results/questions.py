"""Every question, for the front ends. Those about edits are declared here, since `query` lies below `curation`."""

from crosscurrent import curation
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.question import question
from crosscurrent.query.questions import QUESTIONS

__all__ = ["QUESTIONS"]


@question("history")
def history(analysis: Analysis) -> list[curation.Change]:
    """List every edit, the latest first."""
    return curation.history(analysis)


@question("questions")
def questions(analysis: Analysis, topic: int | str, limit: int | None = 10) -> list[curation.Question]:
    """List the documents about which a yes (`move`) or a no (`exclude`) would teach the model most.

    Args:
        topic: A topic's id or name.
    """
    return curation.questions(analysis.whole_run, topic, limit or 10)
