"""The arrays that hold the tracker's knowledge. Rows are only appended, until `compaction` drops the dead ones."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.stories.hyperparameters import MAX_TERMS, MEMBERS, RELATED, WINDOW

NONE = -1
WORD, PREFIX, PAIR = range(3)  # kinds of term
OPEN, MERGED, CLOSED, FORGOTTEN = range(4)  # a story's status
PROBE = 0  # the row of `stories` in which a document poses as a story of one, to be compared with the others


def _record(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


TERM = _record(
    key="u8",
    documents="f4",
    stories="f4",
    capitals="f4",  # times seen with a capital in mid-sentence
    lower_case="f4",
    start="i4",  # its postings are `start : start + length`, the latest last
    length="u1",
    capacity="u1",
    kind="u1",
    seen="u1",  # set only while a list of distinct terms is being made
)
# The documents of a story that have a term, and the sum of the term's weights in them. A document has length 1.
POSTING = _record(story="i4", count="f4", weight="f4")
# A story's terms, as a linked list. It may repeat a term, or hold one that has forgotten the story.
LINK = _record(term="i4", next="i4")
STORY = _record(
    square="f8",  # the squared length of the sum of its documents
    size="i4",
    status="i4",
    time_sum="f8",
    time_square_sum="f8",
    first_position="i8",  # a position counts the dated documents, as they are read
    last_position="i8",
    last_time="f8",
    active="f8",  # `last_time`, or the clock when a document last arrived, if that is later
    words="i8",
    originals="i4",  # documents that are not copies
    changes="f4",  # in documents, since it last looked for a story to merge with
    rival_odds="f4",  # the best log odds that it then found
    first_link="i4",
    last_link="i4",
    id="i8",
    merged_into="i8",  # an id
    announced="f8",
    # These two are chosen among the documents that have left the window, and so cannot move to another story.
    headline="i8",
    headline_merit="f8",
    first_report="i8",
    first_report_time="f8",
    founder="i8",
    related=("i8", (RELATED,)),
)
# The sketches are a MinHash of the document's words, a byte for each of 16 hash functions.
MEMBER = _record(position="i8", time="f8", source="u8", sketch="u8", second_sketch="u8")
DOCUMENT = _record(
    number="i8",
    time="f8",
    source="u8",
    sketch="u8",
    second_sketch="u8",
    story="i4",  # a row; NONE once its story has closed
    neighbour="i8",  # the position of a document whose story is weighed even if they share no term
    terms="i4",
    words="i4",
    original="i4",
)
TOTALS = _record(
    read="i8",
    terms="i8",  # rows in use
    postings="i8",
    links="i8",
    stories="i8",
    next_id="i8",
    compacted="i8",  # `read` at the last compaction
    swept="f8",  # the clock when quiet stories were last closed
    clock="f8",
    now="f8",  # the clock, or the time of the document being read if that is later
    documents="f8",  # as the terms count them, fading
    live_stories="f8",
    # What kind of stream this is: running means of the cosine between documents that follow one another,
    # and of the time between a document and a story that matches it closely.
    usual_cosine="f8",
    usual_log_gap="f8",
    close_matches="f8",
)


class Tables(NamedTuple):
    totals: np.ndarray  # of one row
    terms: np.ndarray
    slots: np.ndarray  # int32: an open-addressed hash table of the rows of `terms`
    postings: np.ndarray
    links: np.ndarray
    stories: np.ndarray
    members: np.ndarray  # [stories, MEMBERS]
    centroids: np.ndarray  # float32 [stories, dimension]: sums of embeddings; the dimension is 0 without them
    # The window: the document at a position is in row `position % WINDOW`.
    documents: np.ndarray
    document_terms: np.ndarray  # int32 [WINDOW, MAX_TERMS]
    document_weights: np.ndarray  # float32: as they were added to the document's story
    document_vectors: np.ndarray


def empty_tables(first_id: int) -> Tables:
    totals, stories, documents = np.zeros(1, TOTALS), np.zeros(1, STORY), np.zeros(WINDOW, DOCUMENT)
    totals["stories"], totals["next_id"], totals["swept"], totals["clock"] = PROBE + 1, first_id, -np.inf, -np.inf
    totals["usual_cosine"], totals["usual_log_gap"] = 0.01, -0.5
    stories["status"], documents["story"] = FORGOTTEN, NONE
    return Tables(
        totals,
        np.zeros(0, TERM),
        np.full(1, NONE, np.int32),
        np.zeros(0, POSTING),
        np.zeros(0, LINK),
        stories,
        np.zeros((1, MEMBERS), MEMBER),
        np.zeros((1, 0), np.float32),
        documents,
        np.zeros((WINDOW, MAX_TERMS), np.int32),
        np.zeros((WINDOW, MAX_TERMS), np.float32),
        np.zeros((WINDOW, 0), np.float32),
    )
