import csv
import io
import json
import os
import subprocess
import sys

import pytest

from crosscurrent import open_run
from harness.jobs import command, planted, write_jsonl
from harness.streams import job_file

AWKWARD = {
    "source": "social",
    "id": "x",
    "text": '=HYPERLINK("a") 颱風逼近\x1b[2J',
    "time": "2026-03-05T08:00:00+08:00",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rows = [*planted("wire", 60), *planted("social", 45), AWKWARD]
    return write_jsonl(tmp_path_factory.mktemp("input") / "posts.jsonl", rows)


@pytest.fixture(scope="module")
def run(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("fitted") / "run"
    done = command("fit", corpus, "--out", path, "--seed", 7)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "106 documents from 2 sources" in done.stderr
    return path


def test_documents_have_the_promised_columns(run):
    rows = [json.loads(line) for line in command("export", run, "documents").stdout.splitlines()]
    assert len(rows) == 106
    assert list(rows[0])[:10] == "source id time title text url topic theme first_topic confidence".split()  # noqa: SIM905
    assert all(row["first_topic"] == row["topic"] for row in rows)
    assert [(row["text"], row["time"]) for row in rows if row["id"] == "x"] == [
        (AWKWARD["text"], "2026-03-05T00:00:00+00:00")
    ]


def test_the_same_seed_gives_the_same_bytes_in_a_fresh_process(corpus, run, tmp_path):
    command("fit", corpus, "--out", tmp_path, "--seed", 7, env=os.environ | {"PYTHONHASHSEED": "123"})
    assert command("export", tmp_path, "documents").stdout == command("export", run, "documents").stdout != ""


def test_without_times_batches_take_from_every_source_each_round(tmp_path):
    corpus = write_jsonl(tmp_path / "posts.jsonl", planted("wire", 60) + planted("social", 46))
    command("fit", corpus, "--out", tmp_path / "run", "--batch-size", 25)
    rounds = open_run(tmp_path / "run").sql("SELECT round, source, count(*) FROM documents GROUP BY ALL ORDER BY ALL")
    assert rounds.to_numpy().tolist() == [
        [0, "social", 25],
        [0, "wire", 25],
        [1, "social", 21],
        [1, "wire", 25],
        [2, "wire", 10],
    ]


def test_a_spreadsheet_gets_text_and_no_formula(run, tmp_path):
    command("export", run, "documents", "--to", tmp_path / "documents.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "documents.csv").read_text("utf-8-sig")))
    assert [row["text"] for row in rows if row["id"] == "x"] == ["'" + AWKWARD["text"]]


def test_parquet_export_opens_in_pyarrow(run, tmp_path):
    command("export", run, "topics", "--format", "parquet", "--to", tmp_path / "topics")
    topics = pytest.importorskip("pyarrow.parquet").read_table(tmp_path / "topics").to_pylist()
    assert sum(topic["documents"] for topic in topics) == 106
    assert any("landlord" in topic["words"] for topic in topics)


def test_metrics_cover_each_source_and_the_whole(run):
    metrics = open_run(run).table("metrics").fillna({"source": "all"}).set_index(["source", "metric"])["value"]
    for source in ("all", "wire", "social"):
        assert metrics[source, "topic_purity"] > 0.9
        assert metrics[source, "npmi"] > 0
        assert metrics[source, "topics"] >= 4
        assert 0 <= metrics[source, "keyword_overlap"] < 0.2


def test_mistakes_exit_with_2_and_one_line(corpus, run, tmp_path):
    broker = {"servers": "127.0.0.1:9092", "topic": "misspelt"}
    mistakes = {
        "missing.jsonl": ("fit", tmp_path / "missing.jsonl", "--out", tmp_path / "new"),
        "already holds a run": ("fit", corpus, "--out", run),
        "needs the whole corpus": ("fit", corpus, "--out", tmp_path / "new", "--model", "lda", "--batch-size", 9),
        "holds no run": ("export", tmp_path, "documents"),
        "The tables are": ("export", run, "tales"),
        "unknown setting sources.a.kafka.topic": ("run", job_file(tmp_path, sources={"a": {"kafka": broker}})),
    }
    for cause, arguments in mistakes.items():
        done = command(*arguments)
        assert (done.returncode, len(done.stderr.splitlines()), cause in done.stderr) == (2, 1, True), done.stderr


def test_importing_and_help_load_neither_ray_nor_numba():
    script = """
import sys, crosscurrent.cli
sys.argv = ["crosscurrent", "--help"]
try:
    crosscurrent.cli.main()
finally:
    assert not {"ray", "numba", "pandas"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "export" in done.stdout


def test_a_source_that_is_spelled_two_ways_is_pointed_out(tmp_path):
    rows = [*planted("wire", 5), *planted("WIRE.", 5), *planted("social", 5)]
    done = command("fit", write_jsonl(tmp_path / "posts.jsonl", rows), "--out", tmp_path / "run")
    assert "warning: 'WIRE.' and 'wire' count as different sources" in done.stderr
