"""Edits that put documents in another topic or story."""

from collections.abc import Sequence

import pandas as pd

from crosscurrent.curation.journal import Change, Draft, record, unused_id
from crosscurrent.curation.likeness import divide
from crosscurrent.curation.lookup import counted, find_topic, label, tidy_name
from crosscurrent.errors import UserError
from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.filters.conditions import compile_filter
from crosscurrent.store.catalogue import Edit
from crosscurrent.store.folding import fold

Documents = str | Sequence[tuple[str, str]]  # a filter, or sources and ids

MOST_PARTS = 10
_FIRST_MADE_STORY = 10**12  # beyond any id that the tracker hands out


def move(
    analysis: Analysis,
    documents: Documents,
    into: int | str | None = None,
    new: str | None = None,
    *,
    dry_run: bool = False,
) -> Change:
    """Put documents in a topic, or in a new one of this name. Any that are there already are confirmed."""
    if (into is None) == (new is None):
        raise UserError("give either the topic to move the documents into, or the name of a new one")
    if new is not None and not (new := tidy_name(new)):
        raise UserError("a new topic needs a name")

    def plan(analysis: Analysis) -> Draft:
        chosen, rows = choose(analysis, documents), []
        if into is not None:
            topic = find_topic(analysis, into)
            target = label(analysis, topic) + (", which is hidden" if analysis.entry(topic).hidden else "")
        else:
            _require_unused(analysis, str(new))
            topic, origins = unused_id(analysis), chosen["topic"].dropna().mode()
            target = f'the new topic {topic} "{new}"'
            rows.append(Edit("create", topic, int(origins[0]) if len(origins) else None, new))
        description = f"Move {_described(analysis, chosen, documents)} to {target}."
        moves = chosen[["source", "sequence"]].assign(topic=topic)
        return Draft("move", description, len(chosen), [*rows, Edit("move", topic)], [topic], moves)

    return record(analysis, plan, dry_run)


def exclude(analysis: Analysis, documents: Documents, topic: int | str, *, dry_run: bool = False) -> Change:
    """Say that documents are not about a topic. Those in it have none until the model finds them another."""

    def plan(analysis: Analysis) -> Draft:
        id_, chosen = find_topic(analysis, topic), choose(analysis, documents)
        description = f"Keep {_described(analysis, chosen, documents)} out of {label(analysis, id_)}."
        moves = chosen[["source", "sequence"]].assign(topic=id_)
        return Draft("exclude", description, len(chosen), [Edit("exclude", id_)], [id_], moves)

    return record(analysis, plan, dry_run)


def split(analysis: Analysis, topic: int | str, parts: int = 2, *, dry_run: bool = False) -> Change:
    """Divide a topic's documents by their words. The largest part keeps the topic, and the others are new."""
    if not 2 <= parts <= MOST_PARTS:
        raise UserError(f"a topic can be split into 2 to {MOST_PARTS} parts, not {parts}")

    def plan(analysis: Analysis) -> Draft:
        id_, first = find_topic(analysis, topic), unused_id(analysis)
        divided, words = divide(analysis, id_, parts)
        ids, counts = [id_, *range(first, first + parts - 1)], divided["part"].value_counts()
        listed = "; ".join(f"{words[part]} ({counted(counts[part])})" for part in range(parts))
        moves = divided[["source", "sequence"]].assign(topic=[ids[part] for part in divided["part"]])
        rows = [*(Edit("create", made, id_) for made in ids[1:]), Edit("split", id_)]
        return Draft("split", f"Split {label(analysis, id_)} into: {listed}.", len(moves), rows, ids, moves)

    return record(analysis, plan, dry_run)


def merge_stories(analysis: Analysis, stories: Sequence[int], into: int, *, dry_run: bool = False) -> Change:
    """Join stories into one, which gets the later reports of them all."""

    def plan(analysis: Analysis) -> Draft:
        survivor, headline, _ = _story(analysis, into)
        merged = sorted(found for found in {_story(analysis, story) for story in stories} if found[0] != survivor)
        if not merged:
            raise UserError(f"there is nothing to merge: that is story {survivor} already")
        size, listed = sum(each[2] for each in merged), ", ".join(f'story {id_} "{text}"' for id_, text, _ in merged)
        rows = [Edit("merge_stories", merged_into=survivor, story=id_) for id_, _, _ in merged]
        description = f'Merge {listed} ({counted(size)}) into story {survivor} "{headline}".'
        # The documents are held where they are, or the tracker could split them off again.
        held = corrections.documents_of_stories(analysis.snapshot, [survivor, *(each[0] for each in merged)])
        return Draft("merge_stories", description, size, rows, moves=held)

    return record(analysis, plan, dry_run)


def split_story(analysis: Analysis, documents: Documents, *, dry_run: bool = False) -> Change:
    """Make a story of their own of these documents."""

    def plan(analysis: Analysis) -> Draft:
        chosen = choose(analysis, documents)
        story = max([_FIRST_MADE_STORY, *(edit.story or 0 for edit in analysis.catalogue.edits)]) + 1
        description = f"Make the new story {story} of {_described(analysis, chosen, documents)}."
        moves = chosen[["source", "sequence"]].assign(story=story)
        return Draft("split_story", description, len(chosen), [Edit("split_story", story=story)], moves=moves)

    return record(analysis, plan, dry_run)


def choose(analysis: Analysis, documents: Documents) -> pd.DataFrame:
    """Return the source, id, sequence and topic of each of the documents. There must be some."""
    if not isinstance(documents, str):
        named = [[str(part) for part in pair] for pair in documents]
        condition = corrections.among(named)
    elif documents.strip():
        condition = compile_filter(analysis.snapshot, documents)
    else:
        raise UserError("the filter is empty, and would choose every document")
    chosen = corrections.chosen_documents(analysis.snapshot, condition)
    if not isinstance(documents, str):
        found = set(zip(chosen["source"], chosen["id"], strict=True))
        if missing := next((pair for pair in named if tuple(pair) not in found), None):
            raise NotFoundError(f"the source {missing[0]!r} has no document {missing[1]!r}")
    if chosen.empty:
        raise UserError("no document matches, so nothing was changed")
    return chosen


def _described(analysis: Analysis, chosen: pd.DataFrame, documents: Documents) -> str:
    if len(chosen) == 1:
        what = f"document {chosen['id'][0]} of {chosen['source'][0]}"
    elif isinstance(documents, str) and len(documents) <= 80:
        what = f"{counted(len(chosen))} that match {documents.strip()}"
    else:
        what = counted(len(chosen))
    origins = chosen["topic"].dropna().unique()
    if len(origins) == 1:
        return f"{what} (now in {label(analysis, int(origins[0]))})"
    return f"{what} (now in {len(origins):,} topics)" if len(origins) else what


def _require_unused(analysis: Analysis, name: str) -> None:
    for entry in analysis.catalogue.entries.values():
        if entry.given_name and fold(entry.given_name) == fold(name):
            raise UserError(f"there is already {label(analysis, entry.topic)}. Move the documents into that topic.")


def _story(analysis: Analysis, story: int) -> tuple[int, str, int]:
    if not (found := corrections.story_summary(analysis.snapshot, story)):
        raise NotFoundError(f"there is no story {story}")
    return found
