"""The round and its commit, through the plain classes."""

import errno
import os
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from crosscurrent import CrosscurrentError, UserError, open_run
from crosscurrent.evaluation.agreement import contingency, nmi
from crosscurrent.filesystem import Folder
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import DamagedFileError
from harness.jobs import STORIES, job_for, local_pipeline, mine_locally, planted, write_jsonl

LATE_STORY = {"oil": "oil spill tanker slick beach seabirds coastguard booms"}


@pytest.fixture
def make_job(tmp_path):
    files = {name: write_jsonl(tmp_path / f"{name}.jsonl", planted(name, 157)) for name in ("wire", "social")}

    def make(output="run", sources=files, **settings):
        tables = {name: {"files": [path]} for name, path in sources.items()}
        return job_for(tmp_path / output, tables, **{"batch_size": 50, "window": 60} | settings)

    make.files = files
    return make


def keys(documents):
    return sorted(zip(documents["source"], documents["id"].astype(int), strict=True))


def expected_keys(**counts):
    return sorted((source, n) for source, total in counts.items() for n in range(total))


@pytest.mark.parametrize("model", ["lift", "mcdmafp"])
def test_every_document_has_one_row_and_stopping_changes_nothing(make_job, model):
    whole = mine_locally(make_job("whole", model=model))
    assert keys(whole) == expected_keys(wire=157, social=157)
    assert whole["topic"].notna().all()
    for _ in range(4):
        resumed = mine_locally(make_job("resumed", model=model), rounds=1)
    pd.testing.assert_frame_equal(resumed, whole)


def test_an_input_counts_its_documents_whatever_their_sources(make_job, tmp_path):
    job = make_job(sources={"inbox": make_job.files["wire"]}, fields={"source": "label"})
    mine_locally(job, rounds=1)
    assert "inbox" not in set(mine_locally(job)["source"])
    assert [(each.input, each.documents) for each in open_run(job.output).health().inputs] == [("inbox", 157)]


def test_sources_share_the_planted_topics_however_they_are_hosted(make_job):
    apart = mine_locally(make_job("apart"))
    assert nmi(contingency(apart["label"], apart["topic"])) > 0.9
    pd.testing.assert_frame_equal(mine_locally(make_job("together", max_actors=1)), apart)


def test_a_commit_that_fails_at_any_step_leaves_the_last_one_whole(make_job, monkeypatch):
    undisturbed = mine_locally(make_job("undisturbed"))
    job = make_job()
    before = mine_locally(job, rounds=2)
    create = Folder.create
    for failing_step in count():
        steps = count()

        def fill_the_disk(folder, path, data, steps=steps, failing_step=failing_step):
            if next(steps) == failing_step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            create(folder, path, data)

        monkeypatch.setattr(Folder, "create", fill_the_disk)
        try:
            mine_locally(job, rounds=1)
            break
        except CrosscurrentError as error:
            assert "No space left" in str(error)
        pd.testing.assert_frame_equal(open_run(job.output).table("documents"), before)
    monkeypatch.undo()
    assert failing_step > 10
    pd.testing.assert_frame_equal(mine_locally(job), undisturbed)


def damage(job, checkpoint):
    file = Store(job.output).latest().checkpoints[checkpoint].files[0]
    with Path(job.output, file.path).open("r+b") as stored:
        stored.seek(file.bytes // 2)
        byte = stored.read(1)
        stored.seek(-1, os.SEEK_CUR)
        stored.write(bytes([byte[0] ^ 1]))
    return file.path


def test_a_damaged_checkpoint_rolls_back_the_model_alone(make_job, caplog):
    job, wire = make_job(), Path(make_job.files["wire"])
    mine_locally(job)
    write_jsonl(wire, planted("wire", 40, LATE_STORY, start=157))
    before = mine_locally(job)
    oil_topics = set(before.query("label == 'oil'")["topic"])
    path = damage(job, 0)

    other_story = {"dam": "dam flood river sandbags levee evacuation rainfall sluice"}
    write_jsonl(wire, [planted("wire", 40, LATE_STORY, start=157)[33], *planted("wire", 40, other_story, start=197)])
    after = mine_locally(job)

    assert f"{path} is damaged" in caplog.text
    assert "previous checkpoint" in caplog.text
    assert keys(after) == expected_keys(wire=237, social=157)
    assert set(after.query("label == 'oil'")["topic"]) == oil_topics
    assert min(after.query("label == 'dam'")["topic"]) > max(oil_topics)
    assert open_run(job.output).table("rejects")[["id", "reason"]].to_numpy().tolist() == [["190", "duplicate"]]


def test_with_no_whole_checkpoint_the_job_stops_and_results_stay_readable(make_job):
    job = make_job()
    mine_locally(job)
    damage(job, 0), damage(job, 1)
    with pytest.raises(DamagedFileError, match="no checkpoint is whole"):
        local_pipeline(job)
    assert len(open_run(job.output).table("documents")) == 314


def test_of_two_writers_the_second_to_commit_stops(make_job):
    first, second = local_pipeline(make_job()), local_pipeline(make_job())
    for pipeline in (first, second):
        pipeline.play(pipeline.request())
    first.commit()
    with pytest.raises(CrosscurrentError, match="another job has written"):
        second.commit()
    assert keys(mine_locally(make_job())) == expected_keys(wire=157, social=157)


def test_housekeeping_beside_a_job_loses_nothing_and_leaves_two_checkpoints(make_job):
    job = make_job(batch_size=10, window=10)
    pipeline, store = local_pipeline(job), Store(job.output)
    while not pipeline.progress.at_end:
        pipeline.play(pipeline.request())
        pipeline.commit()
        housekeeping.tidy(store, grace_seconds=0, retention_days=None)
    assert keys(open_run(job.output).table("documents")) == expected_keys(wire=157, social=157)
    assert len(store.latest().tables["documents"]) < housekeeping.FAN_IN
    assert len(store.folder.names("checkpoints")) == len(store.latest().checkpoint_files())


def test_sources_can_leave_join_and_return(make_job, tmp_path):
    files = make_job.files
    learned = mine_locally(make_job(), rounds=2)
    forum = write_jsonl(tmp_path / "forum.jsonl", planted("forum", 40))
    changed = mine_locally(make_job(sources={"wire": files["wire"], "forum": forum}))
    assert keys(changed) == expected_keys(wire=157, social=100, forum=40)
    assert changed.query("source == 'forum'")["topic"].isin(learned["topic"]).mean() > 0.9
    assert keys(mine_locally(make_job())) == expected_keys(wire=157, social=157, forum=40)
    assert open_run(tmp_path / "run").table("rejects").empty


def test_shards_can_change_between_runs(tmp_path):
    for part in range(4):
        write_jsonl(tmp_path / f"part{part}.jsonl", planted("wire", 60, start=60 * part))
    for shards, rounds in ((1, 1), (3, 1), (2, None)):
        sources = {"wire": {"files": [f"{tmp_path}/part*.jsonl"], "shards": shards}}
        documents = mine_locally(job_for(tmp_path / "run", sources, batch_size=15, window=10), rounds)
    housekeeping.compact(Store(tmp_path / "run"))
    assert len(Store(tmp_path / "run").latest().tables["documents"]) < housekeeping.FAN_IN
    assert keys(open_run(tmp_path / "run").table("documents")) == expected_keys(wire=240)
    assert documents["topic"].nunique() == len(STORIES)


def test_a_setting_that_cannot_change_is_refused_by_name(make_job):
    mine_locally(make_job(), rounds=1)
    with pytest.raises(UserError, match="stemming cannot change"):
        local_pipeline(make_job(stemming=False))


def test_records_read_are_documents_plus_rejects(tmp_path):
    path = tmp_path / "wire.jsonl"
    rows = [{"id": "a", "text": "tram strike downtown"}, {"id": "b", "text": "!!! …"}]
    write_jsonl(path, [*rows, rows[0]])
    with path.open("a") as file:
        file.write('{"id": "cut short\n')
    write_jsonl(path, [{"id": "c", "text": "tram fares rise"}])
    job = job_for(tmp_path / "run", {"wire": {"files": [str(path)]}})

    documents = mine_locally(job).set_index("id")
    assert documents["topic"].notna().to_dict() == {"a": True, "b": False, "c": True}
    assert documents["reason"].dropna().to_dict() == {"b": "no usable words"}
    assert documents.loc["c", "text"] == "tram fares rise"

    write_jsonl(path, rows[1:])
    mine_locally(job)
    rejects = open_run(job.output).table("rejects")
    assert sorted(zip(rejects["position"].str[-12:], rejects["reason"], strict=True)) == [
        ("wire.jsonl:3", "duplicate"),
        ("wire.jsonl:4", "malformed"),
        ("wire.jsonl:6", "duplicate"),
    ]


def test_a_vector_of_another_length_is_rejected_even_alone_in_its_round(tmp_path):
    rows = [row | {"vector": [1, n] if n == 2 else [1, n, 0]} for n, row in enumerate(planted("wire", 4))]
    job = job_for(tmp_path / "run", {"wire": {"files": [write_jsonl(tmp_path / "wire.jsonl", rows)]}}, batch_size=1)
    assert mine_locally(job)["id"].tolist() == ["0", "1", "3"]
    assert open_run(job.output).table("rejects")["reason"].tolist() == ["bad vector"]


def test_a_faded_topic_keeps_its_history_and_returns_with_its_id(tmp_path):
    stream = planted("wire", 50, LATE_STORY) + planted("wire", 1500, start=50)
    path = tmp_path / "wire.jsonl"
    settings = {"batch_size": 50, "window": 50, "half_life_documents": 100}
    job = job_for(tmp_path / "run", {"wire": {"files": [write_jsonl(path, stream)]}}, **settings)
    topic = mine_locally(job).query("label == 'oil'")["topic"].mode()[0]
    row = open_run(job.output).table("topics").set_index("topic").loc[topic]
    assert row["state"] == "retired"
    assert row["documents"] >= 45
    assert "tanker" in row["words"]

    write_jsonl(path, planted("wire", 50, LATE_STORY, start=1550))
    assert mine_locally(job).tail(50)["topic"].mode()[0] == topic
