from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import requests

import crosscurrent
from crosscurrent import CrosscurrentError, UserError
from crosscurrent.ingest.pushed import PushReader, PushWriter
from crosscurrent.ingest.settings import RecordSettings
from harness.jobs import planted
from harness.ports import free_ports


def writer_at(folder):
    return PushWriter("wire", RecordSettings(), str(folder))


def test_pushed_records_can_be_read_again_from_any_position(tmp_path):
    for texts in (["a", "b", "c"], [], ["d"], ["e", "f"]):
        writer_at(tmp_path).push(texts)
    for position in range(7):
        reader = PushReader({"pushed": position}, str(tmp_path))
        assert reader.health().lag == 6 - position
        assert [document.text for document in reader.read(2) + reader.read(9)] == list("abcdef"[position:])
        assert reader.health().at_end


def test_only_committed_pushes_are_deleted_and_numbering_goes_on(tmp_path):
    writer, reader = writer_at(tmp_path), PushReader({}, str(tmp_path))
    for texts in (["a", "b"], ["c", "d"], ["e"]):
        writer.push(texts)
    reader.read(9)
    reader.acknowledge({"pushed": 3})
    assert [document.text for document in PushReader({"pushed": 3}, str(tmp_path)).read(9)] == ["d", "e"]
    reader.acknowledge({"pushed": 5})
    assert len(list(tmp_path.iterdir())) == 1
    writer_at(tmp_path).push(["f"])
    assert [(document.id, document.text) for document in reader.read(9)] == [("5", "f")]


def test_threads_push_side_by_side(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(writer_at(tmp_path).push, [[str(number)] for number in range(20)]))
    assert sorted(int(document.text) for document in PushReader({}, str(tmp_path)).read(99)) == list(range(20))


def test_a_refused_push_stores_nothing(tmp_path):
    writer = writer_at(tmp_path)
    with pytest.raises(UserError, match="text"):
        writer.push([{"price": 3}])
    assert writer.end() == 0


def test_a_damaged_push_is_not_passed_over(tmp_path):
    for text in "ab":
        writer_at(tmp_path).push([text])
    min(tmp_path.iterdir()).write_text("{")
    with pytest.raises(CrosscurrentError, match="is damaged"):
        PushReader({}, str(tmp_path)).read(9)


def test_a_mistake_in_the_job_is_raised_by_start(tmp_path):
    with pytest.raises(UserError, match="there is no file"):
        crosscurrent.start({"output": str(tmp_path / "run"), "sources": {"wire": {"files": str(tmp_path / "none")}}})


def test_a_program_pushes_queries_and_is_scraped(ray_session, tmp_path):
    (port,) = free_ports(1)
    job = {"output": tmp_path / "run", "sources": {"wire": {"push": True}}, "commit_seconds": 0, "metrics_port": port}
    with crosscurrent.start(job) as live:
        live.push("wire", pd.DataFrame(planted("ignored", 120)))
        live.push("wire", [planted("ignored", 120)[0], 3.5])
        live.flush()
        documents = live.results.table("documents")
        assert documents["source"].value_counts().to_dict() == {"wire": 120}
        assert documents.groupby("topic")["label"].nunique().max() == 1
        assert sorted(live.results.table("rejects")["reason"]) == ["duplicate", "malformed"]
        with pytest.raises(UserError, match="`push = true`: wire"):
            live.push("social", ["tram"])
        scrape = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
        assert 'crosscurrent_documents_total{source="wire"} 120.0' in scrape
        assert 'crosscurrent_rejects_total{source="wire"} 2.0' in scrape
        live.push("wire", planted("wire", 30, start=120))
    assert len(live.results.table("documents")) == 150
    with pytest.raises(CrosscurrentError, match="has been stopped"):
        live.push("wire", ["tram"])
