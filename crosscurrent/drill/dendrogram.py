"""A UVM tree over stored documents or topics, as tables and as text."""

import secrets
from collections.abc import Iterator

import numpy as np
import pandas as pd

from crosscurrent.config import Job
from crosscurrent.drill.scope import Scope, read
from crosscurrent.logs import counted
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.models.uvm.settings import UvmSettings
from crosscurrent.models.uvm.tree import Tree, grow_tree
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.parquet import encode_frame


def store_tree(analysis: Analysis, scope: Scope, job: Job, settings: UvmSettings, over_topics: bool) -> pd.DataFrame:
    """Returns the new tree's nodes. A tree of the whole run replaces the last; any other is kept beside it."""
    documents, tokens = read(analysis, scope, job)
    topics = documents["topic"].to_numpy(np.int64)
    tree = grow_tree(tokens, settings, job, job.lda, topics if over_topics else None)
    nodes, placed = tabulate(tree), tree.leaves != NO_TOPIC
    if over_topics:
        leaves = np.unique(topics[placed]).tolist()
        nodes.loc[: len(leaves) - 1, "topic"] = leaves
        nodes.loc[: len(leaves) - 1, "name"] = [analysis.entry(topic).name for topic in leaves]
    members = documents[["source", "id"]].assign(node=tree.leaves)[placed]
    if not str(scope):
        tables = {"dendrogram": encode_frame(nodes), "dendrogram_documents": encode_frame(members)}
        analysis.snapshot.store.replace(tables)
        return nodes
    name, now = secrets.token_hex(4), pd.Timestamp.now("UTC").as_unit("us")
    analysis.snapshot.store.append(
        {
            "filtered_dendrograms": encode_frame(nodes.assign(tree=name, time=now, filter=str(scope))),
            "filtered_dendrogram_documents": encode_frame(members.assign(tree=name)),
        }
    )
    return nodes


def tabulate(tree: Tree) -> pd.DataFrame:
    """Return a row for each node, leaves first. `left`, `right`, `height` and `leaves` are the linkage."""
    leaves = np.tile([np.nan, np.nan, 0, 1], (len(tree.linkage) + 1, 1))
    nodes = pd.DataFrame(np.vstack([leaves, tree.linkage]), columns=["left", "right", "height", "leaves"])
    nodes.insert(0, "node", nodes.index)
    nodes = nodes.assign(documents=tree.documents, topic=np.nan, name=tree.names)
    return nodes.astype({"left": "Int64", "right": "Int64", "leaves": np.int64, "topic": "Int64"})


def labels(nodes: pd.DataFrame) -> list[str]:
    return [
        ("" if pd.isna(topic) else f"Topic {topic}: ") + f"{name} ({counted(documents, 'document')})"
        for topic, name, documents in nodes[["topic", "name", "documents"]].itertuples(index=False)
    ]


def outline(nodes: pd.DataFrame, last: int) -> Iterator[str]:
    """Yield lines for the last merges, from the root down, with the height of each."""
    texts, first_shown = labels(nodes), max(len(nodes) - last, len(nodes) // 2 + 1)
    waiting = [(len(nodes) - 1, "", "")]
    while waiting:
        node, branch, indent = waiting.pop()
        if node < first_shown:
            yield branch + texts[node]
            continue
        yield f"{branch}[{nodes['height'][node]:.3f}] {texts[node]}"
        smaller, larger = sorted(
            (nodes["left"][node], nodes["right"][node]), key=lambda child: nodes["documents"][child]
        )
        waiting += [(larger, indent + "└─ ", indent + "   "), (smaller, indent + "├─ ", indent + "│  ")]
