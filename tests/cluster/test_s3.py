"""The store on a real S3-compatible server."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from crosscurrent import CrosscurrentError, UserError, open_run
from crosscurrent.config import Job, validated
from crosscurrent.filesystem import Folder
from crosscurrent.ingest.pushed import PushReader, PushWriter
from crosscurrent.ingest.records import parse_rows
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import TABLES, Store
from crosscurrent.store.parquet import encode_frame
from harness.jobs import command, planted, write_jsonl
from harness.servers import SECRET_KEY

pytestmark = pytest.mark.slow


def play(local, count, start=0):
    local.play(list(parse_rows(planted("wire", count, start=start), "wire", local.job)))


def test_only_one_of_many_writers_creates_a_file(s3_output):
    folder = Store(s3_output).folder

    def wins(name, writer):
        try:
            folder.create(name, bytes([writer]))
        except FileExistsError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        for name in "abcde":
            outcomes = list(pool.map(wins, [name] * 4, range(4)))
            assert sum(outcomes) == 1
            assert folder.read(name) == bytes([outcomes.index(True)])


def test_racing_commits_all_land(s3_output):
    def append(number):
        Store(s3_output).append({"numbers": encode_frame(pd.DataFrame({"number": [number]}))})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(20)))
    assert sorted(open_run(s3_output).table("numbers")["number"]) == list(range(20))


def test_the_second_of_two_jobs_stops_at_its_commit(s3_output):
    first, second = (LocalJob(validated(Job, {"output": s3_output}), Store(s3_output)) for _ in range(2))
    play(first, 50)
    play(second, 70)
    first.commit()
    with pytest.raises(CrosscurrentError, match="another job has written"):
        second.commit()
    assert len(open_run(s3_output).table("documents")) == 50


def test_a_reader_follows_a_run_that_is_compacted_and_cleared(s3_output):
    store = Store(s3_output)
    local = LocalJob(validated(Job, {"output": s3_output, "window": 10, "grace_seconds": 0}), store)
    play(local, 20)
    local.commit()
    run, (first,) = open_run(s3_output), store.latest().tables["documents"]
    for start in range(20, 180, 20):
        play(local, 20, start)
        local.commit()
        assert len(run.table("documents")) == start + 20
    assert len(store.latest().tables["documents"]) < housekeeping.FAN_IN
    kept = {f"{TABLES}/{name}" for name in store.folder.names(TABLES)}
    listed = {file.path for number in store.manifest_numbers() for file in store.manifest(number).table_files()}
    assert {file.path for file in store.latest().table_files()} <= kept <= listed
    assert first.path not in kept


def test_pushes_are_kept_there(s3_output):
    reader = PushReader({}, s3_output)
    writer = PushWriter("wire", Job(), s3_output)
    for texts in (["one", "two"], ["three"]):
        writer.push(texts)
    assert [document.text for document in reader.read(10)] == ["one", "two", "three"]


def test_a_missing_bucket_and_a_server_that_overwrites_are_refused(s3_output, monkeypatch):
    with pytest.raises(UserError, match="cannot write to s3://no_such_bucket"), Folder("s3://no_such_bucket").locked():
        pass
    folder = Folder(s3_output)
    with folder.locked():
        put = folder.fs.pipe_file
    monkeypatch.setattr(folder.fs, "pipe_file", lambda path, data, mode: put(path, data))
    with pytest.raises(UserError, match="ignores conditional writes"), folder.locked():
        pass


def test_the_commands_take_a_url(s3_output, tmp_path):
    fitted = command("fit", write_jsonl(tmp_path / "wire.jsonl", planted("wire", 100)), "--out", s3_output)
    assert fitted.returncode == 0, fitted.stderr
    assert "picket" in command("export", s3_output, "topics").stdout
    assert command("rename", s3_output, 0, "First story").returncode == 0
    assert command("report", s3_output, "--to", tmp_path / "report.html").returncode == 0
    assert "First story" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_get_one_clear_line(s3_output, monkeypatch, variable):
    monkeypatch.setenv(variable, "dummy-but-wrong")
    done = command("topics", s3_output)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert s3_output in done.stderr
    assert SECRET_KEY not in done.stderr
