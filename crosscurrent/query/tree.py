"""How topics hang together, as a tree of a few branches at each level."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from crosscurrent.logs import counted
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.corrections import tree_joins
from crosscurrent.query.question import question
from crosscurrent.query.topics import Theme, list_themes
from crosscurrent.store.catalogue import NAME_WORDS
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.store.views import literal

_WIDTH = 5  # branches that a group opens into
_MINOR = 0.03  # of a group: branches as small as this are listed together, and do not count towards the width
_DEPTH = 3  # below this, a group lists its leaves


@dataclass(frozen=True)
class Branch:
    name: str
    size: int  # in documents; in rHDP's hierarchy, in words
    topic: int | None = None
    theme: int | None = None
    children: list["Branch"] = field(default_factory=list)


@dataclass(frozen=True)
class _Group:
    """A node of a binary tree. Later joins are looser."""

    leaves: list[Branch]
    size: int
    joined: int = -1
    halves: tuple["_Group", ...] = ()


@question("tree")
def trees(analysis: Analysis) -> dict[str, Any]:
    """Give the topics as nested branches, under `themes` and, if stored, `hierarchy`, `dendrogram` and `filtered`."""
    tables, found = analysis.snapshot.manifest.tables, dict[str, Any](themes=_themes(analysis))
    if tables.get("hierarchy") and tables.get("hierarchy_words"):
        found["hierarchy"] = _hierarchy(analysis)
    if tables.get("dendrogram"):
        found["dendrogram"] = _dendrogram(analysis, "dendrogram")
    for tree, words in filtered_trees(analysis).items():
        nodes = f"filtered_dendrograms WHERE tree = {literal(tree)}"
        found.setdefault("filtered", {})[words] = _dendrogram(analysis, nodes)
    return found


def filtered_trees(analysis: Analysis) -> dict[str, str]:
    """Return the id of the latest tree that `crosscurrent tree` stored for each filter, with that filter in words."""
    if not analysis.snapshot.manifest.tables.get("filtered_dendrograms"):
        return {}
    query = 'SELECT arg_max(tree, time), "filter" FROM filtered_dendrograms GROUP BY "filter" ORDER BY max(time) DESC'
    return dict(analysis.snapshot.execute(query).fetchall())


def _themes(analysis: Analysis) -> list[Branch]:
    joins = defaultdict(list)
    for left, right, within_theme in tree_joins(analysis.snapshot):
        if within_theme and (entry := analysis.catalogue.entry(left)):
            joins[entry.theme].append((left, right))
    return [_theme(theme, joins[theme.theme]) for theme in list_themes(analysis)]


def _theme(theme: Theme, joins: Iterable[tuple[int, int]]) -> Branch:
    """Build a theme's branch. Retired topics are in no join, and hidden or merged ones are in no branch."""
    groups = {topic.topic: _leaf(topic.name, topic.documents, topic.topic) for topic in theme.topics}
    one_offs = _by_size(groups.pop(topic.topic).leaves[0] for topic in theme.topics[1:] if topic.one_off)
    for step, (left, right) in enumerate(joins):
        if halves := [groups.pop(name) for name in (left, right) if name in groups]:
            groups[left] = _joined(halves, step)
    children = _opened(list(groups.values()), depth=1)
    if one_offs:
        children.append(
            Branch(counted(len(one_offs), "one-off"), sum(each.size for each in one_offs), children=one_offs)
        )
    return children[0] if len(theme.topics) == 1 else Branch(theme.name, theme.documents, None, theme.theme, children)


def _dendrogram(analysis: Analysis, nodes: str) -> list[Branch]:
    groups: dict[int, _Group] = {}
    query = f'SELECT node, "left", "right", documents, topic, name FROM {nodes} ORDER BY node'
    for node, left, right, documents, topic, name in analysis.snapshot.execute(query).fetchall():
        entry = None if topic is None else analysis.catalogue.entry(topic)
        if halves := [groups.pop(half) for half in (left, right) if half in groups]:
            groups[node] = _joined(halves, node)
        elif left is None and not (entry and entry.hidden):
            groups[node] = (
                _leaf(analysis.entry(topic).name, documents, entry.topic) if entry else _leaf(name, documents)
            )
    return _opened(list(groups.values()), depth=0)


def _hierarchy(analysis: Analysis) -> list[Branch]:
    query = f"""
        SELECT node, parent, tokens, coalesce(name, '') FROM hierarchy LEFT JOIN (
            SELECT node, string_agg(word, '{WORD_SEPARATOR}' ORDER BY rank) AS name FROM hierarchy_words
            WHERE rank <= {2 * NAME_WORDS} GROUP BY node) USING (node)
        ORDER BY level DESC, tokens DESC"""
    children: dict[int, list[Branch]] = defaultdict(list)
    for node, parent, tokens, name in analysis.snapshot.execute(query).fetchall():
        children[parent].append(Branch(name, round(tokens), children=children.pop(node, [])))
    return [branch for roots in children.values() for branch in roots]


def _leaf(name: str, size: int, topic: int | None = None) -> _Group:
    return _Group([Branch(name, size, topic)], size)


def _joined(halves: Sequence[_Group], step: int) -> _Group:
    if len(halves) == 1:
        return halves[0]
    return _Group(halves[0].leaves + halves[1].leaves, halves[0].size + halves[1].size, step, tuple(halves))


def _opened(groups: Sequence[_Group], depth: int) -> list[Branch]:
    """Undo the loosest joins, since a binary tree of hundreds of topics is too deep to read."""
    least = _MINOR * sum(group.size for group in groups)
    major: list[_Group] = []
    minor: list[Branch] = []
    while groups:
        major += [group for group in groups if group.size >= least]
        minor += [leaf for group in groups if group.size < least for leaf in group.leaves]
        major.sort(key=lambda group: group.joined)
        groups = major.pop().halves if 0 < len(major) < _WIDTH and major[-1].halves else ()
    branches, minor = _by_size(_branch(group, depth) for group in major), _by_size(minor)
    if len(minor) > 2 and len(branches) > 1:
        return [*branches, Branch(f"{len(minor):,} smaller", sum(leaf.size for leaf in minor), children=minor)]
    return branches + minor


def _branch(group: _Group, depth: int) -> Branch:
    leaves = _by_size(group.leaves)
    if len(leaves) == 1:
        return leaves[0]
    name = " · ".join(dict.fromkeys(leaf.name.partition(WORD_SEPARATOR)[0] for leaf in leaves[:_WIDTH]))
    return Branch(name, group.size, children=leaves if depth >= _DEPTH else _opened([group], depth + 1))


def _by_size(branches: Iterable[Branch]) -> list[Branch]:
    return sorted(branches, key=lambda branch: (-branch.size, branch.name))
