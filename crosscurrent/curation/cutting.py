"""Cuts the stored tree of topics at any number of branches."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis

_SPLINTER = 0.1  # of the mean theme's documents: a smaller branch stays with its sibling while any other can be cut


class _Node(NamedTuple):
    topics: frozenset[int]
    documents: int
    step: int = -1  # later joins are looser
    halves: tuple["_Node", ...] = ()
    within_theme: bool = True


def cut_tree(analysis: Analysis, sizes: Mapping[int, int], wanted: int) -> list[frozenset[int]]:
    """Cut the tree into `wanted` groups that each have documents, largest first. Every topic is in one."""
    root, loose = _tree(analysis, sizes)
    least = _SPLINTER * root.documents / wanted
    branches = [root]
    while len(branches) < wanted:
        splits = [(split, branch) for branch in branches if (split := _split(branch, least))]
        if not splits:
            least = least / 2
            continue
        # Themes come apart in the order of their joins. Inside them, the division that parts most documents is next.
        (_, halves), branch = max(splits, key=lambda each: _priority(*each[0]))
        branches.remove(branch)
        branches += halves
    branches.sort(key=lambda branch: (-branch.documents, min(branch.topics)))
    return _with_loose_topics(analysis, sizes, [branch.topics for branch in branches], loose)


def _priority(node: _Node, halves: tuple[_Node, _Node]) -> tuple[int, int]:
    return (0, min(half.documents for half in halves)) if node.within_theme else (1, node.step)


def _split(branch: _Node, least: float) -> tuple[_Node, tuple[_Node, _Node]] | None:
    """Return the loosest join between two sizeable halves. The splinters above it go with the larger half."""
    node = branch
    while node.halves:
        small, large = sorted(node.halves, key=lambda half: half.documents)
        if small.documents >= least or not node.within_theme:
            rest = _without(branch, small)
            return node, (rest, small)
        node = large
    return None


def _without(node: _Node, part: _Node) -> _Node:
    path = [node]
    while path[-1] is not part:
        path.append(next(half for half in path[-1].halves if part.topics <= half.topics))
    rest = next(half for half in path[-2].halves if half is not part)
    for above, below in zip(path[-3::-1], path[-2:0:-1], strict=False):
        rest = _joined(next(half for half in above.halves if half is not below), rest, above.step, above.within_theme)
    return rest


def _joined(left: _Node, right: _Node, step: int, within_theme: bool) -> _Node:
    return _Node(left.topics | right.topics, left.documents + right.documents, step, (left, right), within_theme)


def _tree(analysis: Analysis, sizes: Mapping[int, int]) -> tuple[_Node, set[int]]:
    """Return the tree over the topics that have documents, and the topics that have none."""
    entries, joins = analysis.catalogue.entries, corrections.tree_joins(analysis.snapshot)
    nodes = {topic: _Node(frozenset([topic]), size) for topic, size in sizes.items()}
    # A topic that the model no longer holds is in no join. It hangs from the largest of its theme that is.
    in_tree = {topic for join in joins for topic in join[:2]}
    heads: dict[int, int] = {}
    for topic in sorted(sizes, key=lambda topic: (topic not in in_tree, -sizes[topic], topic)):
        head = heads.setdefault(entries[topic].theme, topic)
        if topic not in in_tree and head != topic:
            nodes[head] = _joined(nodes[head], nodes.pop(topic), -1, True)
    for step, (left, right, within_theme) in enumerate(joins):
        if halves := [nodes.pop(name) for name in (left, right) if name in nodes]:
            nodes[left] = _joined(halves[0], halves[1], step, within_theme) if len(halves) == 2 else halves[0]
    # The model joins no languages, so what is left is joined last, the smallest first.
    root, *others = sorted(nodes.values(), key=lambda node: (node.documents, min(node.topics)))
    for step, node in enumerate(others, len(joins)):
        root = _joined(root, node, step, False)
    return root, entries.keys() - sizes.keys()


def _with_loose_topics(
    analysis: Analysis, sizes: Mapping[int, int], groups: list[frozenset[int]], loose: set[int]
) -> list[frozenset[int]]:
    """Add each topic that has no documents to the group where most of its theme's documents went."""
    entries = analysis.catalogue.entries
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for index, group in enumerate(groups):
        for topic in group:
            votes[entries[topic].theme][index] += sizes[topic]
    for topic in loose:
        index = (votes[entries[topic].theme].most_common(1) or [(0, 0)])[0][0]
        groups[index] |= {topic}
    return groups
