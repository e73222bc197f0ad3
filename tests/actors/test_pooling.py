"""Thousands of sources."""

from crosscurrent import TopicMiner
from crosscurrent.actors.pooling import POOL
from crosscurrent.evaluation.agreement import contingency, nmi
from harness.jobs import STORIES, job_for, local_pipeline, mine_locally, planted, write_jsonl

TAIL = [row | {"source": f"blog{n % 300}"} for n, row in enumerate(planted("tail", 600))]


def test_small_sources_share_a_sampler_and_keep_their_names():
    miner = TopicMiner().fit([*planted("wire", 250), *TAIL, TAIL[7]])
    documents, run = miner.documents_, miner.run_
    assert nmi(contingency(documents["label"], documents["topic"])) > 0.95
    assert documents.query("source == 'blog7'")[["id", "sequence"]].to_numpy().tolist() == [["7", 0], ["307", 1]]
    assert run.table("rejects")[["source", "reason"]].to_numpy().tolist() == [["blog7", "duplicate"]]
    for table in ("topic_words", "metrics"):
        assert set(run.table(table)["source"].dropna()) == {"wire"}
    topic = documents.query("label == 'flu'")["topic"].mode()[0]
    assert miner.predict([STORIES["flu"]], source="blog7").tolist() == [topic]


def test_a_source_that_grows_leaves_the_pool_and_stopping_changes_nothing(tmp_path):
    rows = [row for pair in zip(TAIL[:300], planted("wire", 300), strict=True) for row in pair]
    sources = {"all": {"files": [write_jsonl(tmp_path / "all.jsonl", rows)], "fields": {"source": "source"}}}
    whole, resumed = (job_for(tmp_path / name, sources, batch_size=100, window=150) for name in ("whole", "resumed"))
    for _ in range(6):
        documents = mine_locally(resumed, rounds=1)
    assert documents.equals(mine_locally(whole))
    assert documents.groupby("round").size().tolist() == [100] * 6
    samplers = {key for host in local_pipeline(whole).sources for key in host.held.windows}
    assert samplers == {("wire", 0), (POOL, 0)}


def test_a_source_past_the_limit_has_its_records_rejected_with_the_setting_to_change(caplog):
    miner = TopicMiner(max_sources=50).partial_fit(TAIL[:100]).partial_fit(TAIL[100:])
    documents, rejects = miner.documents_, miner.run_.table("rejects")
    assert (documents["source"].nunique(), len(documents) + len(rejects)) == (50, len(TAIL))
    assert set(rejects["reason"]) == {"too many sources"}
    assert caplog.text.count("fields.source") == 1
