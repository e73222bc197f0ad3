"""Edits of themes: their names, their topics, and how many there are."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from crosscurrent.curation.cutting import cut_tree
from crosscurrent.curation.journal import Change, Draft, record, unused_id
from crosscurrent.curation.lookup import counted, find_theme, labels, sizes, tidy_name
from crosscurrent.curation.topics import find_topics
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.catalogue import Edit


def rename_theme(analysis: Analysis, theme: int | str, name: str, *, dry_run: bool = False) -> Change:
    """Name a theme, which then keeps its topics however the model regroups. An empty name restores the old one."""
    name = tidy_name(name)

    def plan(analysis: Analysis) -> Draft:
        id_, all_sizes = find_theme(analysis, theme), sizes(analysis)
        members, old = analysis.members(theme=id_), _label(analysis, id_)
        description = f'Rename {old} to "{name}".' if name else f"Give {old} its automatic name back."
        rows = [Edit("rename_theme", topic, name=name or None, theme=id_) for topic in members]
        return Draft("rename_theme", description, sum(all_sizes.get(topic, 0) for topic in members), rows)

    return record(analysis, plan, dry_run)


def move_to_theme(
    analysis: Analysis, topics: Sequence[int | str], theme: int | str, *, dry_run: bool = False
) -> Change:
    def plan(analysis: Analysis) -> Draft:
        ids, target, all_sizes = find_topics(analysis, topics), find_theme(analysis, theme), sizes(analysis)
        size = sum(all_sizes.get(topic, 0) for topic in ids)
        description = f"Move {labels(analysis, ids)} ({counted(size)}) to {_label(analysis, target)}."
        return Draft("move_to_theme", description, size, [Edit("move_to_theme", t, theme=target) for t in ids], ids)

    return record(analysis, plan, dry_run)


def cut_themes(analysis: Analysis, themes: int, *, dry_run: bool = False) -> Change:
    """Group the topics into this many themes, by the stored tree. A theme that stays as it was keeps its id."""

    def plan(analysis: Analysis) -> Draft:
        catalogue, all_sizes = analysis.catalogue, sizes(analysis)
        if not 1 <= themes <= len(all_sizes):
            raise UserError(f"this run's topics can make from 1 to {len(all_sizes):,} themes, not {themes}")
        present = {frozenset(entry.topic for entry in own): theme for theme, own in catalogue.members.items()}
        new_ids, rows = count(unused_id(analysis)), []
        for group in cut_tree(analysis, all_sizes, themes):
            theme = present[group] if group in present else next(new_ids)
            rows += [Edit("cut", topic, theme=theme) for topic in sorted(group)]
        before = Counter(catalogue.entries[topic].theme for topic in all_sizes)
        description = f"Group the topics into {counted(themes, 'theme')}, in place of {len(before):,}."
        kept = {row.theme for row in rows}
        if lost := [name for t, name in catalogue.given_theme_names.items() if name and t in before.keys() - kept]:
            description += f" These named themes are joined or divided: {', '.join(lost)}."
        return Draft("cut", description, sum(all_sizes.values()), rows)

    return record(analysis, plan, dry_run)


def _label(analysis: Analysis, theme: int) -> str:
    return f'theme {theme} "{analysis.catalogue.theme(theme).name}"'
