import gc
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from crosscurrent import CrosscurrentError, TopicMiner, UserError, open_run
from crosscurrent.evaluation.agreement import contingency, nmi
from harness.jobs import command, planted, write_jsonl

DOCUMENTS = planted("wire", 120) + planted("social", 120)
UNSEEN = [row["text"] for row in planted("reviews", 200)]


@pytest.fixture(scope="module")
def fitted():
    return TopicMiner(seed=3).fit(pd.DataFrame(DOCUMENTS))


def test_fit_recovers_planted_topics_in_the_order_given(fitted):
    assert nmi(contingency([row["label"] for row in DOCUMENTS], fitted.labels_)) > 0.95
    assert fitted.topics_["documents"].sum() == fitted.themes_["documents"].sum() == 240
    assert set(fitted.topics_["sources"]) == {2}


def test_labels_never_reach_the_model(fitted):
    unlabelled = [{key: row[key] for key in ("source", "id", "text")} for row in DOCUMENTS]
    np.testing.assert_array_equal(clone(fitted).fit_predict(unlabelled), fitted.labels_)


def test_prediction_changes_nothing_and_treats_each_document_alone(fitted):
    before, topics = fitted.documents_, fitted.predict(UNSEEN)
    assert set(topics) == set(fitted.labels_)
    np.testing.assert_array_equal(fitted.predict(UNSEEN[::-1]), topics[::-1])
    np.testing.assert_array_equal(fitted.predict(UNSEEN[:7]), topics[:7])
    pd.testing.assert_frame_equal(fitted.documents_, before)
    assert fitted.assign(["!!! …"])["reason"].tolist() == ["no usable words"]


def test_a_saved_model_predicts_the_same_in_a_new_process(fitted, tmp_path):
    fitted.save(tmp_path / "run")
    texts = write_jsonl(tmp_path / "default.jsonl", [{"text": text} for text in UNSEEN])
    command("predict", tmp_path / "run", texts, "--to", tmp_path / "topics.jsonl")
    np.testing.assert_array_equal(pd.read_json(tmp_path / "topics.jsonl", lines=True)["topic"], fitted.predict(UNSEEN))


def test_a_model_that_has_seen_nothing_says_so(tmp_path):
    with pytest.raises(CrosscurrentError, match="no topics yet"):
        _ = TopicMiner().topics_
    TopicMiner().save(tmp_path / "run")
    loaded = TopicMiner.load(tmp_path / "run")
    for miner in (TopicMiner(), loaded):
        with pytest.raises(CrosscurrentError, match="no topics yet"):
            miner.predict(["harbour closed"])


def test_partial_fit_gives_every_document_a_result_and_learns_new_words():
    texts = [row["text"] for row in planted("wire", 107)]
    hydrofoils = [row["text"] for row in planted("wire", 50, {"new": "hydrofoil pier launch hull knots wake"})]
    miner = TopicMiner()
    for batch in (texts[:50], hydrofoils, texts[50:100], texts[100:]):
        assert len(miner.partial_fit(batch).labels_) == len(batch)
    assert sorted(miner.documents_["id"].astype(int)) == list(range(157))
    [topic] = miner.predict(["hydrofoil launch"])
    assert "hydrofoil" in miner.topics_.set_index("topic").loc[topic, "words"]


def test_a_loaded_model_goes_on_as_the_original_and_leaves_its_run_until_saved(tmp_path):
    original = TopicMiner().partial_fit(DOCUMENTS[::2])
    original.save(tmp_path / "run")
    loaded = TopicMiner.load(tmp_path / "run").partial_fit(DOCUMENTS[1::2])
    pd.testing.assert_frame_equal(loaded.documents_, original.partial_fit(DOCUMENTS[1::2]).documents_)
    assert len(open_run(tmp_path / "run").table("documents")) == 120
    loaded.save(tmp_path / "run")
    assert len(open_run(tmp_path / "run").table("documents")) == 240
    with pytest.raises(UserError, match="already holds a run"):
        original.save(tmp_path / "run")


def test_an_interrupted_batch_costs_none_of_the_earlier_ones(monkeypatch):
    miner = TopicMiner(commit_seconds=3600).partial_fit(DOCUMENTS[:40])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("crosscurrent.models.group.SamplerGroup.sample", Mock(side_effect=KeyboardInterrupt))
        miner.partial_fit(DOCUMENTS[40:50])
    assert len(miner.partial_fit(DOCUMENTS[50:60]).documents_) == 50


def test_settings_are_checked_when_used():
    miner = TopicMiner(resolution=-1)
    with pytest.raises(UserError, match="resolution"):
        miner.fit(["tram strike"])


def test_a_run_outlives_its_estimator_and_the_next_fit():
    texts = ["tram strike downtown", "tram fares rise"]
    miner = TopicMiner().fit(texts)
    run = miner.run_
    miner.fit(["one more"])
    del miner
    gc.collect()
    assert run.table("documents")["text"].tolist() == texts
