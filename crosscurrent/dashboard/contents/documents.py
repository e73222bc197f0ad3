"""The list of documents, which is also the search's."""

from crosscurrent.dashboard.contents.paging import Contents
from crosscurrent.dashboard.contents.topics import suggested_topics
from crosscurrent.query import stories, topics, wording
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import MOST_DOCUMENTS, Selection
from crosscurrent.query.listings import count_documents, list_documents

PAGE_DOCUMENTS = 20
_MATCHING_STORIES = 5


def document_list(analysis: Analysis, selection: Selection, typical: bool = False, page: int = 1) -> Contents:
    offset = (page - 1) * PAGE_DOCUMENTS
    is_at_limit = offset + PAGE_DOCUMENTS >= MOST_DOCUMENTS
    typical, fold_copies = typical and selection.topic is not None, selection.fingerprint is None
    limit = PAGE_DOCUMENTS + (not (is_at_limit or typical))
    found = list_documents(analysis, selection, typical=typical, fold_copies=fold_copies, limit=limit, offset=offset)
    shown = found[:PAGE_DOCUMENTS]
    search = analysis.focus.where if page == 1 and selection == Selection() else None
    is_news = stories.leads_with_stories(analysis)
    in_stories = [document.story for document in shown if document.story is not None and is_news]
    return {
        "selection": selection,
        "story": None if selection.story is None else stories.describe_story(analysis, selection.story),
        "hits": count_documents(analysis, selection)["documents"],
        "documents": shown,
        "has_more": len(found) > PAGE_DOCUMENTS,
        "is_at_limit": is_at_limit,
        "matching_topics": topics.search_topics(analysis, search, one_offs=False) if search else [],
        "matching_stories": (stories.list_stories(analysis, limit=_MATCHING_STORIES) if search and is_news else []),
        "their_stories": stories.describe_stories(analysis, in_stories),
        "wordings": wording.topic_wordings(analysis, sorted({each.topic for each in shown if each.topic is not None})),
        "suggested_topics": suggested_topics(analysis),
    }
