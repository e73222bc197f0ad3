"""Edits of whole topics."""

from collections.abc import Sequence

from crosscurrent.curation.journal import Change, Draft, record
from crosscurrent.curation.lookup import counted, find_topic, label, labels, sizes, tidy_name
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.catalogue import Edit


def rename(analysis: Analysis, topic: int | str, name: str, *, dry_run: bool = False) -> Change:
    """Name a topic. An empty name gives it its automatic one back."""
    name = tidy_name(name)

    def plan(analysis: Analysis) -> Draft:
        id_ = find_topic(analysis, topic)
        size, old = sizes(analysis).get(id_, 0), label(analysis, id_)
        description = f'Rename {old} to "{name}".' if name else f"Give {old} its automatic name back."
        return Draft("rename", description, size, [Edit("rename", id_, name=name or None)], [id_])

    return record(analysis, plan, dry_run)


def merge(analysis: Analysis, topics: Sequence[int | str], into: int | str, *, dry_run: bool = False) -> Change:
    """Merge topics into one, which stays shown or hidden. If no user has named it, it takes a merged topic's name."""

    def plan(analysis: Analysis) -> Draft:
        survivor = analysis.entry(find_topic(analysis, into))
        merged = sorted({find_topic(analysis, topic) for topic in topics} - {survivor.topic})
        if not merged:
            raise UserError(f"there is nothing to merge: that is topic {survivor.topic} already")
        entries, all_sizes = [analysis.entry(topic) for topic in merged], sizes(analysis)
        size = sum(all_sizes.get(topic, 0) for topic in merged)
        description = f"Merge {labels(analysis, merged)} ({counted(size)}) into {label(analysis, survivor.topic)}"
        if not survivor.given_name and (name := next((e.given_name for e in entries if e.given_name), None)):
            description += f', and call it "{name}"'
        if any(entry.hidden != survivor.hidden for entry in entries):
            description += f". All will be {'hidden' if survivor.hidden else 'shown'}"
        rows = [Edit("merge", topic, survivor.topic) for topic in merged]
        return Draft("merge", f"{description}.", size, rows, [survivor.topic, *merged])

    return record(analysis, plan, dry_run)


def hide(analysis: Analysis, topics: Sequence[int | str], hidden: bool = True, *, dry_run: bool = False) -> Change:
    action = "hide" if hidden else "show"

    def plan(analysis: Analysis) -> Draft:
        ids, all_sizes = find_topics(analysis, topics), sizes(analysis)
        size = sum(all_sizes.get(topic, 0) for topic in ids)
        description = f"{action.capitalize()} {labels(analysis, ids)} ({counted(size)})."
        return Draft(action, description, size, [Edit(action, topic) for topic in ids], ids)

    return record(analysis, plan, dry_run)


def find_topics(analysis: Analysis, topics: Sequence[int | str]) -> list[int]:
    if not (ids := sorted({find_topic(analysis, topic) for topic in topics})):
        raise UserError("name at least one topic")
    return ids
