import pandas as pd

from benchmarks.made_runs import store_run
from crosscurrent import open_run
from crosscurrent.query.analysis import Latest
from crosscurrent.query.tree import trees
from crosscurrent.store.parquet import encode_frame


def stored(path, topics, **tables):
    documents = pd.DataFrame({"source": "a", "text": "a", "topic": [*range(topics)] * 5})
    store = store_run(path, documents, {(n, None): [f"w{n}"] for n in range(topics)}, dict.fromkeys(range(topics), 0))
    store.replace({name: encode_frame(pd.DataFrame(columns)) for name, columns in tables.items()})


def outline(branch):
    return [outline(child) for child in branch.children] or branch.name


def leaves(branch):
    return [leaf for child in branch.children for leaf in leaves(child)] or [branch.topic]


def joins(left, right):
    return {"step": range(len(left)), "left": left, "right": right, "within_theme": True}


def test_the_closest_topics_stay_together_and_edits_apply(tmp_path):
    stored(tmp_path, 9, tree=joins([0, 2, 0, 0, 0, 0, 0, 0], [1, 3, 8, 2, 4, 5, 6, 7]))
    open_run(tmp_path).hide(7)
    open_run(tmp_path).merge(8, into=0)
    [theme] = trees(Latest(tmp_path).analysis())["themes"]
    assert (theme.size, outline(theme)) == (40, [["w0", "w1"], ["w2", "w3"], "w4", "w5", "w6"])


def test_a_long_chain_of_joins_loses_no_topic(tmp_path):
    stored(tmp_path, 2000, tree=joins([0] * 1999, range(1, 2000)))
    [theme] = trees(Latest(tmp_path).analysis())["themes"]
    assert sorted(leaves(theme)) == list(range(2000))


def test_stored_trees_of_the_other_models(tmp_path):
    def numbers(*values):
        return pd.array(values, "Int64")

    dendrogram = {"node": range(3), "left": numbers(None, None, 0), "right": numbers(None, None, 1)}
    dendrogram |= {"documents": [1, 2, 3], "topic": numbers(0, 1, None), "name": ["old", "names", ""]}
    hierarchy = {"node": range(3), "level": [1, 2, 2], "parent": [-1, 0, 0], "tokens": [9, 4, 5]}
    words = {"node": range(3), "rank": 1, "word": ["phones", "battery", "delivery"]}
    stored(tmp_path, 2, dendrogram=dendrogram, hierarchy=hierarchy, hierarchy_words=words)
    found = trees(Latest(tmp_path).analysis())
    assert [*map(outline, found["dendrogram"])] == ["w1", "w0"]
    assert [(root.name, outline(root)) for root in found["hierarchy"]] == [("phones", ["delivery", "battery"])]
