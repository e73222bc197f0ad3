"""The job on real Ray, with its processes killed."""

import os
import subprocess
import threading

import pandas as pd
import psutil
import pytest

from crosscurrent import open_run
from crosscurrent.cluster.launch import run_job
from crosscurrent.cluster.observer import Observer
from crosscurrent.store.commits import Store
from harness import processes
from harness.jobs import command, command_line, job_for, mine, mine_locally, planted, write_jsonl
from harness.streams import eventually, job_file


class AtRounds(Observer):
    """Does each thing once, when its round has been played."""

    def __init__(self, actions):
        self.actions = dict(actions)

    def on_round(self, result, progress):
        if action := self.actions.pop(progress.rounds, None):
            action()


def killing(role):
    return lambda: processes.kill(eventually(lambda: processes.actors(role))[0])


def file_sources(folder, names, count):
    def timed(name):
        return [row | {"time": 1_780_000_000 + 600 * number} for number, row in enumerate(planted(name, count))]

    return {name: {"files": [write_jsonl(folder / f"{name}.jsonl", timed(name))]} for name in names}


def committed_documents(output):
    return sum(Store(output).latest().progress.documents.values())


@pytest.mark.usefixtures("ray_session")
def test_killing_any_actor_changes_no_assignment(tmp_path):
    sources = file_sources(tmp_path, ["wire", "social"], 300)
    settings = {"batch_size": 20, "window": 50, "commit_seconds": 0}
    kills = AtRounds({2 * number: killing(role) for number, role in enumerate(processes.ROLES, 1)})

    run = mine(job_for(tmp_path / "run", sources, **settings), kills)

    assert not kills.actions
    assert Store(tmp_path / "run").latest().progress.restarts >= 3
    pd.testing.assert_frame_equal(run.table("documents"), mine_locally(job_for(tmp_path / "calm", sources, **settings)))
    assert run.table("rejects").empty
    assert {"perplexity", "npmi", "topic_nmi", "throughput"} <= set(run.table("metrics")["metric"])


@pytest.mark.usefixtures("ray_session")
@pytest.mark.slow
def test_six_kafka_sources_share_two_cores_through_an_outage(tmp_path, broker):
    topics = {f"source{n}": broker.create_topic(f"source{n}", partitions=2) for n in range(6)}
    for name, topic in topics.items():
        broker.produce(topic, planted(name, 60))
    first = topics["source0"]
    broker.produce(first, [planted("source0", 60)[0], b'{"text": "cut sh'])
    sources = {name: {"kafka": broker.table(topic)} for name, topic in topics.items()}
    job = job_for(tmp_path / "run", sources, batch_size=20, max_actors=2)

    def outage():
        broker.down()
        killing("Ingest")()
        threading.Timer(3, broker.up).start()

    mine(job, AtRounds({1: outage}))
    broker.produce(first, planted("source0", 60)[55:] + planted("source0", 10, start=60))
    run = mine(job)

    counts = run.sql("SELECT source, count(*), count(DISTINCT id) FROM documents GROUP BY 1 ORDER BY 1")
    assert counts.to_numpy().tolist() == [["source0", 70, 70], *([name, 60, 60] for name in list(topics)[1:])]
    assert run.table("rejects")["reason"].value_counts().to_dict() == {"duplicate": 6, "malformed": 1}
    assert Store(job.output).latest().progress.inputs["source0"].lag == 0


@pytest.mark.usefixtures("ray_session")
def test_a_failing_source_shows_as_failing_while_the_others_go_on(tmp_path, broker):
    topic, path = broker.create_topic("wire"), tmp_path / "social.jsonl"
    sources = {"wire": {"kafka": broker.table(topic)}, "social": {"files": [write_jsonl(path, planted("social", 30))]}}
    job = job_for(tmp_path / "run", sources, commit_seconds=0, linger_seconds=0.1, max_actors=1)
    stop, store = threading.Event(), Store(job.output)
    running = threading.Thread(target=run_job, args=(job, False, stop))
    running.start()
    try:
        eventually(lambda: committed_documents(job.output) == 30)
        broker.down()
        eventually(lambda: store.latest().progress.inputs["wire"].error)
        write_jsonl(path, planted("social", 10, start=30))
        eventually(lambda: committed_documents(job.output) == 40)
        broker.up()
        broker.produce(topic, planted("wire", 20))
        eventually(lambda: committed_documents(job.output) == 60)
    finally:
        stop.set()
        running.join()
    assert store.latest().progress.inputs["wire"].error is None


def test_a_driver_that_is_killed_or_stopped_resumes_exactly(tmp_path):
    sources = file_sources(tmp_path, ["wire"], 600)
    settings = {"batch_size": 20, "window": 50, "commit_seconds": 0}
    path, output = job_file(tmp_path, sources=sources, **settings), tmp_path / "run"

    with subprocess.Popen(command_line("run", path)) as driver:
        try:
            eventually(lambda: committed_documents(output))
            actors = [actor for role in processes.ROLES for actor in processes.actors(role, driver.pid)]
            second = command("run", path)
        finally:
            driver.kill()
    assert (second.returncode, "another job is writing" in second.stderr) == (2, True)
    assert actors and not psutil.wait_procs(actors, timeout=120)[1], "an actor outlived its driver"

    write_jsonl(tmp_path / "wire.jsonl", planted("wire", 100, start=600))
    with subprocess.Popen(command_line("run", path)) as driver:
        try:
            eventually(lambda: committed_documents(output) == 700)
        finally:
            driver.terminate()
    assert driver.returncode == 0
    calm = mine_locally(job_for(tmp_path / "calm", sources, **settings))
    pd.testing.assert_frame_equal(open_run(output).table("documents"), calm)


POISON = """
import os
from crosscurrent.ingest.text import Tokenizer

tokenize = Tokenizer.tokenize
Tokenizer.tokenize = lambda self, texts, *rest: os._exit(9) if "hemlock" in texts else tokenize(self, texts, *rest)
"""


@pytest.mark.slow
def test_a_record_that_kills_its_actor_is_rejected(tmp_path):
    rows = planted("wire", 30)
    rows[13]["text"] = "hemlock"
    (tmp_path / "sitecustomize.py").write_text(POISON)
    sources = {"wire": {"files": [write_jsonl(tmp_path / "wire.jsonl", rows)]}}
    path = job_file(tmp_path, sources=sources, batch_size=8)

    done = command("run", path, "--until-idle", env=os.environ | {"PYTHONPATH": str(tmp_path)})

    assert done.returncode == 0, done.stderr
    run = open_run(tmp_path / "run")
    assert run.table("rejects")[["id", "reason"]].to_numpy().tolist() == [["13", "fatal"]]
    assert sorted(run.table("documents")["id"].astype(int)) == [n for n in range(30) if n != 13]
