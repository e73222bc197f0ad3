"""The history of edits, and the documents that are offered for a yes or a no."""

from crosscurrent import curation
from crosscurrent.dashboard.contents.paging import Contents, paged
from crosscurrent.query import documents, topics, wording
from crosscurrent.query.analysis import Analysis

_QUESTIONS = 6


def history(analysis: Analysis, page: int = 1) -> Contents:
    return paged("changes", curation.history(analysis), page)


def review(analysis: Analysis, topic: int) -> Contents:
    found = topics.describe_topic(analysis.whole_run, topic)
    names = [(question.source, question.id) for question in curation.questions(analysis, found.topic, _QUESTIONS)]
    named = documents.named_documents(analysis, names)
    return {
        "topic": found,
        "documents": [named[name] for name in names],
        "wording": wording.topic_wordings(analysis, [found.topic])[found.topic],
    }
