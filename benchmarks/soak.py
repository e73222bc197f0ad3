"""Whether a job stays the same size: memory, checkpoint and time a round, early and late in a drifting stream."""

import argparse
import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import psutil

from benchmarks.drift import drifting_documents
from benchmarks.timing import print_table
from crosscurrent.actors.messages import RoundResult
from crosscurrent.cluster.launch import run_job
from crosscurrent.cluster.observer import Observer
from crosscurrent.pipeline.progress import JobProgress
from crosscurrent.store.manifest import Manifest
from harness.jobs import job_for, write_jsonl
from harness.processes import descendants

# All of these are full by 100,000 documents.
CAPS = {
    "max_words": 20_000,
    "max_topics": 200,
    "max_retired_topics": 200,
    "window": 2_000,
    "duplicate_horizon": 20_000,
    "half_life_documents": 10_000,
    "lift": {"max_counts": 50_000},
}
SOURCES = ("wire", "social")
EARLY, SPAN = 200_000, 100_000


class Reading(NamedTuple):
    documents: int
    rounds: int
    memory: int
    cpu_seconds: float
    checkpoint: int


class Gauge(Observer):
    def __init__(self) -> None:
        self.readings: list[Reading] = []
        self.checkpoint = 0

    def on_commit(self, manifest: Manifest, live_topics: int, seconds: float) -> None:
        self.checkpoint = sum(file.bytes for file in manifest.checkpoints[0].files)

    def on_round(self, result: RoundResult, progress: JobProgress) -> None:
        if progress.rounds % 5:
            return
        memory, cpu = 0, 0.0
        for process in [psutil.Process(), *descendants()]:
            with suppress(psutil.Error):
                memory += process.memory_full_info().pss
                # Ray's own processes tick by the clock, and so do the evaluators: neither is a round's work.
                name = " ".join(process.cmdline())
                if process.pid == os.getpid() or name.startswith(("ray::Ingest", "ray::Source", "ray::Coordinator")):
                    cpu += sum(process.cpu_times()[:2])
        self.readings.append(Reading(progress.total_documents, progress.rounds, memory, cpu, self.checkpoint))

    def around(self, documents: int) -> tuple[float, float, float]:
        span = [reading for reading in self.readings if abs(reading.documents - documents) <= SPAN / 2 + 10_000]
        return (
            mean(reading.memory for reading in span) / 1e6,
            mean(reading.checkpoint for reading in span) / 1e6,
            (span[-1].cpu_seconds - span[0].cpu_seconds) / (span[-1].rounds - span[0].rounds),
        )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=2_000_000)
    total = parser.parse_args(argv).documents
    gauge = Gauge()
    with tempfile.TemporaryDirectory() as scratch:
        sources = {}
        for seed, name in enumerate(SOURCES):
            documents = drifting_documents(name, total // len(SOURCES), seed)
            sources[name] = {"files": [write_jsonl(Path(scratch, f"{name}.jsonl"), documents)]}
        job = job_for(Path(scratch, "run"), sources, commit_seconds=5, evaluate_seconds=20, **CAPS)
        run_job(job, True, threading.Event(), [gauge])
    measures = ("memory of all processes, MB (PSS)", "checkpoint, MB", "CPU seconds a round")
    figures = zip(measures, gauge.around(EARLY), gauge.around(total - SPAN // 2), strict=True)
    print_table(["", f"at {EARLY:,}", f"at {total:,}", "ratio"], [(*row, row[2] / row[1]) for row in figures])
    print(f"\nPeak memory: {max(reading.memory for reading in gauge.readings) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
