import json
import subprocess

import psutil
import pytest
from click.testing import CliRunner

from crosscurrent import open_run
from crosscurrent.cli.app import crosscurrent as cli
from crosscurrent.errors import CrosscurrentError, UserError
from harness import processes
from harness.jobs import command_line, write_jsonl
from harness.news import planted_news
from harness.streams import eventually, job_file
from tests.city import SPILL, store_city

SECRET = "opalheron"


def invoke(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_what_a_period_would_have_raised(tmp_path, hook):
    store_city(tmp_path / "run")
    watches, rules = [{"name": "Beach", "where": "beach"}], [{"name": "Desk", "webhook": hook.url}]
    job = job_file(tmp_path, sources={"wire": {"push": True}}, watches=watches, alerts=rules)
    shown = invoke("alerts", job).stdout
    assert "Desk: 1 burst, 12 watched documents" in shown
    assert "21 documents since 5 Mar, where almost none would be usual." in shown
    (burst,) = json.loads(invoke("alerts", tmp_path / "run", "--json").stdout)["alerts"]
    assert (burst["topic"], burst["since"]) == (SPILL, "2026-03-05T00:00:00+00:00")
    assert "No alerts." in invoke("alerts", job, "--until", "2026-03-04").stdout
    with pytest.raises(UserError, match="Did you mean 'wire'"):
        invoke("alerts", job, "--set", 'alerts=[{webhook="${HOOK}", where="source:wier"}]')
    assert not hook.posts


def test_a_test_reaches_each_receiver_or_says_why_not(tmp_path, hook):
    rules = [{"webhook": hook.url, "apprise": hook.url.replace("http", "json")}]
    job = job_file(tmp_path, sources={"wire": {"push": True}}, alerts=rules)
    assert invoke("alerts", job, "--test").stdout.count(": sent") == 2
    (_, as_json), (_, as_text) = hook.posts
    assert (as_json["alerts"][0]["kind"], as_text["title"]) == ("test", "Crosscurrent: a test")
    hook.status = 404
    with pytest.raises(CrosscurrentError, match="did not reach 2 receivers"):
        invoke("alerts", job, "--test")


def announced(run):
    return {f"story/{story}" for story in open_run(run).table("stories").dropna(subset="announced").story}


@pytest.mark.slow
def test_next_weeks_file_raises_its_own_alerts_with_the_stored_rule(tmp_path, hook, monkeypatch):
    monkeypatch.setenv("HOOK", hook.url + SECRET)
    rows, run = planted_news(events=8, reports=20, publishers=5), tmp_path / "run"
    weeks = [[row for row in rows if (int(row["label"][-1]) < 4) == is_first] for is_first in (True, False)]
    weeks[1] = [row | {"time": row["time"].replace("03-0", "03-1")} for row in weeks[1]]
    rule = 'alerts=[{on="story", webhook="${HOOK}", backfill=true}]'
    invoke("fit", write_jsonl(tmp_path / "1.jsonl", weeks[0]), "--out", run, "--set", "stories=true", "--set", rule)
    (first,), before = hook.take(), announced(run)
    invoke("fit", write_jsonl(tmp_path / "2.jsonl", weeks[1]), "--out", run, "--append")
    (second,) = hook.take()
    assert {alert["key"] for alert in first} == before
    assert {alert["key"] for alert in second} == announced(run) - before
    assert not any(SECRET.encode() in path.read_bytes() for path in run.rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_job_mines_on_while_its_receiver_hangs_and_is_killed_without_losing_an_alert(tmp_path, hook):
    rows, run = planted_news(events=6, reports=20, publishers=5), tmp_path / "run"
    source = {"wire": {"files": write_jsonl(tmp_path / "wire.jsonl", rows[:60])}}
    rules = [{"webhook": hook.url + SECRET, "backfill": True}]
    watches = [{"name": "All", "where": "source:wire"}]
    job = job_file(tmp_path, sources=source, alerts=rules, watches=watches, stories=True, commit_seconds=0)
    hook.answering.clear()
    with subprocess.Popen(command_line("run", job), stderr=subprocess.DEVNULL) as driver:
        try:
            eventually(lambda: hook.posts)
            write_jsonl(tmp_path / "wire.jsonl", rows[60:])
            eventually(lambda: open_run(run).sql("SELECT count(*) AS n FROM documents").n[0] == len(rows))
        finally:
            # Ray's two agents send nothing, and take some minutes to notice that their node has gone.
            actors = [each for each in processes.descendants(driver.pid) if not each.name().endswith("Agent")]
            driver.kill()
    assert not psutil.wait_procs(actors, timeout=60)[1]  # or the sender might yet hear the answer
    unanswered = hook.take()[0]
    hook.answering.set()
    done = subprocess.run(command_line("run", job, "--until-idle"), capture_output=True, text=True, check=True)
    messages = hook.take()
    alerts = {alert["key"]: alert for message in messages for alert in message}
    assert messages[0] == unanswered
    assert sum(alert["documents"] for alert in alerts.values() if alert["kind"] == "watch") == len(rows)
    assert announced(run) <= alerts.keys()
    assert SECRET not in done.stderr
    assert not any(SECRET.encode() in path.read_bytes() for path in run.rglob("*") if path.is_file())
