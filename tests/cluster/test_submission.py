"""Jobs on a cluster of three nodes, driven as a user would."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import crosscurrent
from crosscurrent import open_run
from crosscurrent.store.commits import Store
from harness.jobs import planted, write_jsonl
from harness.servers import patiently
from harness.streams import job_file
from tests.feed_server import stories

pytestmark = pytest.mark.slow


def committed(output):
    return sum(Store(output).latest().progress.documents.values())


def file_job(folder, count=200, **keys):
    folder.mkdir(exist_ok=True)
    write_jsonl(folder / "wire.jsonl", planted("wire", count))
    return job_file(folder, sources={"wire": {"files": ["wire.jsonl"]}}, commit_seconds=0, **keys)


def test_a_job_travels_with_its_code_and_side_files_and_without_showing_secrets(cluster, tmp_path, feed_server):
    # As a wheel lays it out, with a mark that the cluster's own copy lacks.
    package = tmp_path / ".venv" / "site-packages" / "crosscurrent"
    shutil.copytree(Path(crosscurrent.__file__).parent, package)
    (tmp_path / ".venv" / ".gitignore").write_text("*")
    english = package / "ingest" / "language" / "lists" / "en.toml"
    english.write_text(english.read_text().replace('stop = """', 'stop = """picket '))
    (tmp_path / "stop.txt").write_text("landlord\n")
    url = feed_server.serve("/feed?key=hush-hush", stories(1, 2, 3))
    job = file_job(tmp_path, stop_words="stop.txt")

    done = cluster.command(
        *("--log-format", "json", "submit", job, "--until-idle", "--wait", "--env", "FEED"),
        *("--set", 'sources.blog.feeds="${FEED}"', "--set", f"sources.other.feeds={url}"),
        variables={"FEED": url, "PYTHONPATH": str(package.parent), "RAY_ADDRESS": "ignored"},
        cwd=tmp_path,
    )

    assert done.returncode == 0, done.stderr
    assert not re.search("Uploading|Creating a file package|WebSocket", done.stderr)
    run = open_run(tmp_path / "run")
    assert run.table("documents")["source"].value_counts().to_dict() == {"wire": 200, "blog": 3, "other": 3}
    words = set(run.table("topic_words")["word"])
    assert {"tram", "rent"} <= words
    assert not {"picket", "landlord"} & words
    log = cluster.command("logs", job).stdout
    assert "holds 206 documents" in json.loads(log.splitlines()[-1])["message"]
    details = cluster.get(f"/api/jobs/{done.stdout.strip()}")
    assert "hush" not in log + done.stderr + details["entrypoint"] + json.dumps(details["metadata"])
    logs = [path for path in (cluster.home / "ray" / "session_latest" / "logs").rglob("*") if path.is_file()]
    assert logs
    assert [path.name for path in logs if b"hush-hush" in path.read_bytes()] == []


def test_two_jobs_share_the_cluster_and_each_has_a_handle(cluster, tmp_path):
    jobs = [file_job(tmp_path / name, count) for name, count in (("one", 100), ("two", 150))]
    first = cluster.submit(jobs[0])
    patiently(lambda: committed(tmp_path / "one" / "run") == 100)

    refused = cluster.command("submit", jobs[0])
    assert (refused.returncode, f"{first} is already writing" in refused.stderr) == (2, True)
    program = """if True:
        import sys, crosscurrent
        address, first, job = sys.argv[1:]
        first, second = crosscurrent.SubmittedJob(first, address), crosscurrent.submit(job, address, until_idle=True)
        print(second.wait(), first.status(), "150 documents" in second.logs())
        print(len(crosscurrent.open_run(second.output).table("documents")))
        first.stop()
        print(first.wait(), "Committing, then stopping" in first.logs(), "holds 100 documents" in first.logs())
    """
    printed = cluster.python(program, cluster.address, first, jobs[1])

    assert printed.split() == ["succeeded", "running", "True", "150", "stopped", "True", "True"]
    assert f"{first}  stopped" in cluster.command("status").stdout
    assert "holds 100 documents" in cluster.command("status", jobs[0]).stdout


def test_asking_for_more_than_the_cluster_has_fails_with_the_figures(cluster, tmp_path, broker):
    sources = {name: {"kafka": broker.table(broker.create_topic(name))} for name in ("a", "b")}
    job = job_file(tmp_path, sources=sources, actor_cpus=3, placement_seconds=2)

    done = cluster.command("submit", job, "--wait")

    assert done.returncode == 2
    assert "reserves 12 CPUs (4 actors at 3 each), and the cluster has 4" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_wrong_token_or_job_gets_one_clear_line(cluster):
    mistakes = {
        "wants another token": cluster.command("status", variables={"RAY_AUTH_TOKEN": "0" * 64}),
        "has no Crosscurrent job nonesuch": cluster.command("stop", "nonesuch"),
    }
    for message, done in mistakes.items():
        assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
        assert message in done.stderr


def test_a_lost_node_and_a_resubmission_lose_and_double_nothing(cluster, tmp_path, broker, s3_output):
    topic = broker.create_topic("wire", partitions=4)
    sources = {"wire": {"kafka": broker.table(topic), "shards": 2}}
    job = job_file(tmp_path, output=s3_output, sources=sources, batch_size=25, commit_seconds=2, duplicate_horizon=0)
    broker.produce(topic, planted("wire", 200))
    first = cluster.submit(job)
    patiently(lambda: committed(s3_output) == 200)
    for actor_class in ("IngestActor", "SourceActor"):
        assert sorted(cluster.nodes_of(actor_class)) == sorted(cluster.workers)

    broker.produce(topic, planted("wire", 1800, start=200))
    cluster.kill_worker(*cluster.nodes_of("CoordinatorActor"))
    patiently(lambda: committed(s3_output) == 2000 and Store(s3_output).latest().progress.restarts)
    assert cluster.nodes_of("SourceActor") == cluster.workers * 2

    cluster.add_worker()
    broker.produce(topic, planted("wire", 1000, start=2000))
    assert cluster.command("stop", first).returncode == 0
    broker.produce(topic, planted("wire", 100, start=3000))
    second = cluster.submit(job)
    cluster.submit(job, "--replace", "--until-idle", "--wait", "--set", "sources.wire.shards=3")
    assert f"{second}  stopped" in cluster.command("status").stdout

    run = open_run(s3_output)
    assert sorted(run.table("documents")["id"].astype(int)) == list(range(3100))
    assert run.table("rejects").empty
    assert not run.table("metrics").empty
    exported = subprocess.run(
        [sys.executable, "-m", "crosscurrent", "export", s3_output, "documents"], capture_output=True, check=True
    )
    assert exported.stdout.count(b"\n") == 3100


def test_a_connected_program_pushes_and_queries_and_a_kill_loses_nothing(cluster, tmp_path):
    program = """if True:
        import os, sys, ray, crosscurrent
        ray.init(sys.argv[1])
        job = {"output": "run", "sources": {"wire": {"push": True}}, "commit_seconds": 0, "duplicate_horizon": 0}
        with crosscurrent.start(job) as live:
            live.push("wire", ["tram strike at the depot"] * 40)
            live.flush()
            print(len(live.results.table("documents")), flush=True)
            live.push("wire", ["flu vaccine at the clinic"] * 10)
            if sys.argv[2] == "die":
                os._exit(0)
        print(len(live.results.table("documents")), ray.is_initialized())
    """
    assert cluster.python(program, cluster.gcs_address, "die", cwd=tmp_path).split()[-1] == "40"
    assert cluster.python(program, cluster.gcs_address, "live", cwd=tmp_path) == "90\n100 True\n"
    assert sorted(open_run(tmp_path / "run").table("documents")["id"].astype(int)) == list(range(100))
