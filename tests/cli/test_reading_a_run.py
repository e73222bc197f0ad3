"""report, topics, predict, serve and the editing commands, on a run that the real model made."""

import json
import re
import shutil
import signal
import subprocess
from functools import partial
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pandas as pd
import pytest
from click.testing import CliRunner

from crosscurrent import TopicMiner, UserError, open_run
from crosscurrent.cli import predict
from crosscurrent.cli.app import crosscurrent
from crosscurrent.dashboard.server import create_app
from crosscurrent.logs import log
from crosscurrent.store.commits import Store
from harness.jobs import command_line, planted, write_jsonl
from tests.city import CUP, FERRY, SPILL, TRAM, store_city


@pytest.fixture
def ask(monkeypatch):
    """The command, in this process, which gets its log back afterwards."""
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, name, getattr(log, name))
    return lambda *arguments: CliRunner().invoke(crosscurrent, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run"
    TopicMiner().fit(planted("wire", 200) + planted("blogs", 200)).save(path)
    return path


def test_topics_shows_edits_news_and_unmatched_seeds(tmp_path, ask):
    store_city(tmp_path, {"seed_topics": [{"name": "Volcanoes", "words": ["lava"]}]})
    ask("rename", tmp_path, FERRY, "Getting", "around")
    ask("merge", tmp_path, FERRY, "--into", TRAM)
    ask("hide", tmp_path, CUP, SPILL)
    ask("hide", tmp_path, SPILL, "--undo")
    shown = ask("topics", tmp_path)
    assert f"Topic {TRAM}: Getting around  (3,640 documents)" in shown.stdout
    assert f"Topic {SPILL}: oil, spill, tanker  (21 documents, new)" in shown.stdout
    assert re.search(r"wire +520  rent, landlord, ordinance", shown.stdout)
    assert "cup" not in shown.stdout
    assert "matched nothing: Volcanoes" in shown.stderr


def test_a_seed_keeps_its_name_and_edits_outlast_further_learning(tmp_path, ask):
    seeds = [{"name": "Housing", "words": ["rent", "landlord"]}, {"name": "Volcanoes", "words": ["lava"]}]
    TopicMiner(seed_topics=seeds).partial_fit(planted("wire", 200)).save(tmp_path)
    flu = open_run(tmp_path).documents(search="vaccine").topic.mode()[0]
    ask("rename", tmp_path, flu, "Flu season")
    TopicMiner.load(tmp_path).partial_fit(planted("blogs", 200)).save(tmp_path)
    shown = ask("topics", tmp_path)
    assert all(
        re.search(rf"Topic \d+: {name} .*(\n    (wire|blogs).*){{2}}", shown.stdout)
        for name in ("Housing", "Flu season")
    )
    assert shown.stderr.endswith("matched nothing: Volcanoes\n")


def test_an_edit_between_a_jobs_commits_holds_for_its_next_documents():
    miner = TopicMiner().partial_fit(planted("wire", 200))
    tram, rent = miner.predict(["tram strike depot", "rent landlord lease"], source="wire")
    assert tram != rent
    miner.run_.merge(rent, into=tram)
    miner.partial_fit(planted("wire", 100, start=200))
    assert miner.documents_.query("label == 'rent' and round == 1").topic.mode().tolist() == [tram]
    assert miner.predict(["rent landlord lease"], source="wire").tolist() == [tram]


def test_report_goes_to_a_file_or_standard_output(mined, tmp_path, ask):
    ask("report", mined, "--to", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == ask("report", mined).stdout
    assert "<mark>landlord</mark>" in ask("report", mined).stdout


def test_predict_gives_a_row_for_each_record_and_changes_nothing(mined, tmp_path, ask, monkeypatch):
    monkeypatch.setattr(predict, "_CHUNK_RECORDS", 7)
    before, unseen = Store(mined).latest(), planted("radio", 30)
    path = write_jsonl(tmp_path / "new.jsonl", [*unseen, {"id": "=1+1", "text": "!!!"}, {"id": "bare"}])
    rows = [json.loads(line) for line in ask("predict", mined, path).stdout.splitlines()]
    label_of = dict(open_run(mined).sql("SELECT topic, mode(label) FROM documents GROUP BY topic").values)
    assert [(row["id"], label_of[row["topic"]]) for row in rows[:30]] == [(row["id"], row["label"]) for row in unseen]
    assert [(row["id"], row["topic"], bool(row["reason"])) for row in rows[30:]] == [
        ("=1+1", None, True),
        ("bare", None, True),
    ]
    assert Store(mined).latest() == before

    ask("predict", mined, path, "--source", "wire", "--to", tmp_path / "out.parquet")
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert (table.id.tolist(), set(table.source)) == ([row["id"] for row in rows], {"wire"})
    assert "'=1+1" in ask("predict", mined, path, "--format", "csv").stdout


def test_predict_takes_settings_for_reading_alone(mined, tmp_path, ask):
    (tmp_path / "new.csv").write_bytes("id;words\n1;tram strike café\n".encode("cp1252"))
    options = ("--set", "encoding=cp1252", "--set", "fields.text=words")
    assert json.loads(ask("predict", mined, tmp_path / "new.csv", *options).stdout)["topic"] is not None
    with pytest.raises(UserError, match="cannot set stemming"):
        ask("predict", mined, tmp_path / "new.csv", "--set", "stemming=false")


def test_the_dashboard_reads_what_drill_and_tree_store(mined, tmp_path, ask):
    run = shutil.copytree(mined, tmp_path / "run")
    topic = open_run(run).table("topics").iloc[0]
    ask("drill", run, "--topic", topic.topic, "--model", "lda", "--topics", 2)
    ask("tree", run)
    client = create_app(run).test_client()
    subtopics = client.get(f"/api/subtopics?topic={topic.topic}").json["subtopics"]
    assert sum(subtopic["documents"] for subtopic in subtopics) == topic.documents
    assert {example["topic"] for subtopic in subtopics for example in subtopic["examples"]} == {topic.topic}
    sizes = {kind: sum(branch["size"] for branch in tree) for kind, tree in client.get("/api/tree").json.items()}
    assert sizes == {"themes": 400, "dendrogram": 400}


def test_serve_prints_a_link_that_signs_in_and_stops_on_ctrl_c(mined):
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job's children ignore it
    line = command_line("serve", mined, "--port", 0)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as server:
        try:
            address, query = re.search(r"(http://127\.0\.0\.1:\d+/)(\?token=\w{32})", server.stderr.readline()).groups()
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
            with pytest.raises(HTTPError, match="401"):
                browser.open(f"{address}api/summary")
            assert browser.open(address + query).url == address
            assert json.load(browser.open(f"{address}api/summary"))["documents"] == 400
            server.send_signal(signal.SIGINT)
            assert server.wait(120) == 0
        finally:
            server.kill()
