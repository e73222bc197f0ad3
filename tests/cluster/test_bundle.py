import shutil
from pathlib import Path

import pytest

from crosscurrent.cluster import bundle
from crosscurrent.config import load_job
from crosscurrent.ingest.files import FileReader
from harness.jobs import command, planted, write_jsonl
from harness.ports import free_ports
from harness.streams import job_file


@pytest.fixture
def laptop(tmp_path):
    (tmp_path / "laptop" / "in").mkdir(parents=True)
    write_jsonl(tmp_path / "laptop" / "in" / "a.jsonl", planted("wire", 3))
    return tmp_path / "laptop"


def packed(laptop, name="bundle", **keys):
    job = load_job(job_file(laptop, **{"sources": {"wire": {"files": ["in/*.jsonl"]}}} | keys))
    (laptop.parent / name).mkdir()
    bundle.pack(job, laptop.parent / name)
    return job, laptop.parent / name


def test_a_head_that_has_the_files_runs_the_very_same_job(laptop, tmp_path):
    (laptop / "words.txt").write_text("云栖湾\n")
    job, folder = packed(laptop, user_words="words.txt", timezone="Asia/Shanghai", lift={})
    (laptop / "words.txt").unlink()
    arrived = bundle.unpack(folder, tmp_path / "landing")
    assert arrived == job
    assert arrived.output == str(laptop / "run")
    assert arrived.input("wire").records.timezone == "Asia/Shanghai"


def test_a_head_that_lacks_the_files_reads_each_record_once_over_two_submissions(laptop, tmp_path):
    _, first = packed(laptop, "first")
    write_jsonl(laptop / "in" / "a.jsonl", planted("wire", 2, start=3))
    _, second = packed(laptop, "second")
    shutil.rmtree(laptop)
    positions, ids = {}, []
    for folder in (first, second):
        job = bundle.unpack(folder, tmp_path / "landing")
        reader = FileReader("wire", job.sources["wire"].files, job, positions)
        ids.append([document.id for document in reader.read(10)])
        positions = reader.positions()
    assert ids == [["0", "1", "2"], ["3", "4"]]


def test_large_inputs_stay_behind(laptop, monkeypatch):
    monkeypatch.setattr(bundle, "MOST_INPUT_BYTES", 10)
    assert [path.name for path in packed(laptop)[1].iterdir()] == ["job.json"]


def test_a_certificate_is_found_in_any_nodes_working_directory(laptop, tmp_path):
    (laptop / "ca.pem").write_text("a certificate")
    kafka = {"servers": "kafka:9092", "topics": ["wire"], "options": {"ssl_cafile": "ca.pem"}}
    job, folder = packed(laptop, sources={"wire": {"kafka": kafka}}, address="head:6379")
    arrived = bundle.unpack(folder, tmp_path / "landing")
    path = Path(arrived.sources["wire"].kafka.options["ssl_cafile"])
    assert not path.is_absolute()
    assert (folder / path).read_text() == "a certificate"
    assert arrived.address is None
    assert job.sources["wire"].kafka.options["ssl_cafile"] == str(laptop / "ca.pem")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["submit", "--address", "{closed}"], "cannot reach a Ray cluster at http://127.0.0.1:"),
        (["submit", "--address", "ray://{closed}"], "must be that of Ray's dashboard"),
        (["submit", "--address", "{closed}", "--env", "KEY=hush"], "variable that is set here, not KEY\n"),
        (["run", "--set", "address={closed}"], "cannot reach a Ray cluster at 127.0.0.1:"),
        (["run", "--set", "address=http://{closed}"], "submit the job"),
    ],
)
def test_a_mistake_in_reaching_a_cluster_is_named(laptop, arguments, message):
    job = job_file(laptop, sources={"wire": {"files": ["in"]}})
    closed = f"127.0.0.1:{free_ports(1)[0]}"
    done = command(*(argument.format(closed=closed) for argument in arguments), job)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
