"""Planted documents, and ways to mine them as a user would."""

import itertools
import json
import random
import subprocess
import sys
import threading
from functools import partial

from crosscurrent import open_run
from crosscurrent.cluster.launch import run_job
from crosscurrent.config import Job, validated
from crosscurrent.pipeline.round import Pipeline
from crosscurrent.pipeline.runtime import LocalRuntime
from crosscurrent.store.commits import Store

STORIES = {
    "tram": "tram strike drivers union depot picket wages timetable",
    "rent": "rent landlord tenants lease eviction deposit housing flats",
    "flu": "flu vaccine fever hospital nurses ward cough clinic",
    "cup": "cup striker goal referee stadium penalty keeper fans",
}


def planted(source, count, stories=STORIES, start=0, seed=0):
    """Documents of five words, each from one story, which is its label."""
    rng = random.Random(f"{source}{seed}{start}")
    labels = [rng.choice(sorted(stories)) for _ in range(count)]
    return [
        {"source": source, "id": str(n), "text": " ".join(rng.sample(stories[label].split(), 5)), "label": label}
        for n, label in enumerate(labels, start)
    ]


def write_jsonl(path, rows):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return str(path)


def command_line(*arguments):
    return [sys.executable, "-m", "crosscurrent", *map(str, arguments)]


def command(*arguments, **options):
    """The command, in a process of its own."""
    return subprocess.run(command_line(*arguments), capture_output=True, text=True, check=False, **options)


def job_for(output, sources, **settings):
    return validated(Job, {"output": str(output), "sources": sources, "linger_seconds": 0} | settings)


def mine(job, *observers):
    """Run until idle on the test's Ray (the `ray_session` fixture), and open the result."""
    assert "ray" in sys.modules, "ask for the ray_session fixture"
    assert run_job(job, True, threading.Event(), observers)
    return open_run(job.output)


def local_pipeline(job):
    job = job.continuing(Store(job.output).latest().settings)
    return Pipeline(job, Store(job.output), LocalRuntime(), job.input_shards(), partial(job.open_reader, True))


def mine_locally(job, rounds=None):
    """Through the plain classes, with a commit after every round. Returns the documents."""
    pipeline = local_pipeline(job)
    for number in itertools.count(1):
        pipeline.play(pipeline.request())
        pipeline.commit()
        if pipeline.progress.at_end or number == rounds:
            break
    pipeline.close()
    return open_run(job.output).table("documents")
