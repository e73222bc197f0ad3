import numpy as np
import pytest
from sklearn.base import clone

from crosscurrent import BLDA, LDA, RHDP, UVM, UserError
from crosscurrent.estimators.base import NotFittedError
from harness.jobs import planted
from tests.models.planted_mixtures import agreement

ROWS = planted("wire", 120)
LABELS = [row["label"] for row in ROWS]


@pytest.mark.parametrize("kind", [LDA, BLDA, RHDP])
def test_mixtures_agree_with_the_stored_table_after_a_reload(kind, tmp_path):
    kind().fit(ROWS).save(tmp_path / "run")
    miner = kind.load(tmp_path / "run")
    mixtures = miner.transform([*ROWS, "unheard-of words", {"no": "text"}])
    np.testing.assert_allclose(mixtures.sum(axis=1), [1] * len(ROWS) + [0, 0], atol=1e-5)
    stored = miner.run_.table("mixtures")
    np.testing.assert_allclose(mixtures[stored["id"].astype(int), stored["topic"]], stored["weight"], atol=1e-3)
    assert miner.predict(ROWS).tolist() == miner.documents_["topic"].tolist()


def test_perplexity_is_lower_on_text_like_the_corpus():
    miner = LDA().fit(ROWS)
    jumbled = ["tram rent flu cup strike lease fever goal"] * 10
    assert miner.perplexity(planted("wire", 40, seed=1)) < miner.perplexity(jumbled) / 2
    assert miner.plot_perplexity().axes[0].get_ylabel() == "Held-out perplexity"
    with pytest.raises(UserError, match="knows none"):
        miner.perplexity(["unheard-of words"])


def test_uvm_finds_the_stories_with_or_without_k_means():
    for clusters in (None, 12, 1_000):
        tree = clone(UVM(clusters=clusters)).fit([*ROWS, "!!!"])
        assert tree.labels_[-1] == tree.cut(4)[-1] == -1
        assert agreement(LABELS, tree.cut(4)[:-1]) == pytest.approx(1)
    assert tree.linkage_.shape == (119, 4)
    assert tree.nodes_["documents"].iloc[-1] == 120
    assert [len(tree.plot(last).axes[0].get_yticks()) for last in (None, 15)] == [120, 16]


def test_mistakes_are_named():
    with pytest.raises(NotFittedError):
        UVM().cut(2)
    with pytest.raises(NotFittedError):
        LDA().transform(["tram strike"])
    with pytest.raises(UserError, match="distance"):
        UVM(distance="manhattan").fit(ROWS)
    with pytest.raises(UserError, match="at least two documents"):
        UVM().fit(["tram strike", "..."])
