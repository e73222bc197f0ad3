"""On made-up runs, whose every count is known."""

import json
import time
from types import SimpleNamespace

import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent.alerts import delivery
from crosscurrent.alerts.delivery import deliver_alerts
from crosscurrent.config.alerts import AlertRule
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.schema import SCHEMAS

HOUR, DAY = 3_600, 86_400
RENT, SPILL = 0, 1
WORDS = {(RENT, None): ["rent", "landlord"], (SPILL, None): ["oil", "spill"]}
WATCHES = [{"name": "Refunds", "where": '"refund" OR "money back"'}, {"name": "Oil", "where": "oil"}]


class Desk:
    """A run that grows by a round at a time, and one rule's alerts on it."""

    def __init__(self, path, hook):
        self.path, self.hook, self.rounds, self.number = str(path), hook, 0, 0

    def read(self, *rows):
        """Each row has its `age` in seconds."""
        frame = pd.DataFrame([{"source": "wire", "text": "rent is up", "topic": RENT, "age": 60} | row for row in rows])
        frame = frame.assign(time=time.time() - frame.age, round=self.rounds, number=frame.index + self.number)
        store_run(self.path, frame.drop(columns="age"), WORDS, {RENT: 0, SPILL: 1}, {"watches": WATCHES})
        self.rounds, self.number = self.rounds + 1, self.number + len(rows)

    def track(self, announced, merged=None, closed=(), turns=None):
        """`announced` gives each story's age when it was."""

        def row(table, story, **fields):
            fields |= {"story": story, "headline": 0, "first_report": 0, "related": "", "turns": turns}
            if announced.get(story) is not None:
                fields["announced"] = time.time() - announced[story]
            return tuple(fields.get(name) for name in SCHEMAS[table])

        ended = [row("ended_stories", story, merged_into=into) for story, into in (merged or {}).items()]
        ended += [row("ended_stories", story) for story in closed]
        rows = {"open_stories": [row("open_stories", s) for s in announced if s not in closed], "ended_stories": ended}
        Store(self.path).replace({name: encode_rows(name, own) for name, own in rows.items()})

    def alerts(self, final=True, **rule):
        """Of the one message that is sent, if any."""
        self.is_behind = deliver_alerts(self.path, [AlertRule(**{"webhook": self.hook.url} | rule)], final)
        (message,) = self.hook.take() or [[]]
        return message

    def keys(self, **rule):
        return [alert["key"] for alert in self.alerts(**rule)]


@pytest.fixture
def desk(tmp_path, hook):
    return Desk(tmp_path, hook)


@pytest.fixture
def wait(monkeypatch):
    """Moves the sender's clock on."""

    def by(seconds):
        monkeypatch.setattr(delivery, "time", SimpleNamespace(time=lambda: time.time() + seconds))

    return by


def test_a_story_raises_one_alert_when_announced_however_it_grows_merges_or_closes(desk):
    desk.read({"story": 1, "text": "Tanker leaks"}, {"story": 1, "source": "blogs"}, {"story": 2})
    desk.track({1: 30, 2: None})
    (alert,) = desk.alerts(on="story")
    assert (alert["key"], alert["headline"], alert["documents"], alert["sources"]) == ("story/1", "Tanker leaks", 2, 2)
    desk.read({"story": 1}, {"story": 3})
    desk.track({1: 30, 2: 10, 3: None})
    assert desk.keys(on="story") == ["story/2"]
    desk.read({"story": 3})
    desk.track({2: 10, 3: 30}, merged={1: 3}, closed=[2])
    assert desk.keys(on="story") == []
    desk.read({"story": 3})
    assert desk.keys(on="story") == []


def test_a_story_waits_for_a_matching_document_and_for_enough_sources(desk):
    rule = {"on": "story", "where": "tanker", "min_sources": 2}
    desk.read({"story": 1, "text": "tanker"}, {"story": 2}, {"story": 2, "source": "blogs"})
    desk.track({1: 30, 2: 30})
    assert desk.keys(**rule) == []
    desk.read({"story": 1, "source": "blogs"}, {"story": 2, "text": "tanker"})
    assert desk.keys(**rule) == ["story/2", "story/1"]


def test_each_turn_raises_one_alert_even_if_its_start_moves(desk):
    def track(*ages):
        turns = [{"time": now - age, "headline": n, "announced": now - age + HOUR} for n, age in enumerate(ages)]
        desk.track({1: 9 * HOUR}, turns=json.dumps(turns))

    now = time.time()
    desk.read({"story": 1, "text": "In a hospice", "age": 10 * HOUR}, {"story": 1, "text": "She dies", "age": 6 * HOUR})
    track(10 * HOUR, 6 * HOUR)
    assert [alert["title"] for alert in desk.alerts(on="turn")] == ["She dies"]
    desk.read({"story": 1, "text": "The funeral", "age": 2 * HOUR})
    track(10 * HOUR, 6.5 * HOUR)
    assert desk.keys(on="turn") == []
    desk.read({"story": 1})
    track(10 * HOUR, 6.5 * HOUR, 2 * HOUR)
    assert [alert["title"] for alert in desk.alerts(on="turn")] == ["The funeral"]


def test_five_sources_in_an_hour_raise_one_alert_on_pace(desk):
    def rush(age, sources, story=1):
        return [{"story": story, "source": f"paper {n}", "age": age - 600 * n, "text": f"Take {n}"} for n in sources]

    desk.read(*rush(20 * HOUR, range(4)), *rush(20 * HOUR, range(0, 20, 2), story=2))
    desk.track({1: 19 * HOUR, 2: 19 * HOUR})
    assert desk.keys(on="pace") == []
    desk.read(*rush(20 * HOUR, [4, 5]))
    (alert,) = desk.alerts(on="pace")
    assert (alert["story"], alert["pace"], alert["title"]) == (1, 5, "Take 4")
    desk.read(*rush(15 * HOUR, range(6)))
    assert desk.keys(on="pace") == []
    desk.read(*rush(2 * HOUR, range(6), story=2))
    desk.track({2: 19 * HOUR}, merged={1: 2})
    assert [alert["story"] for alert in desk.alerts(on="pace")] == [2]


def test_old_documents_raise_alerts_only_with_backfill(desk, caplog):
    desk.read({"story": 1, "text": "refund", "age": 2 * DAY})
    desk.track({1: 2 * DAY})
    assert desk.keys(name="fresh") == []
    assert "Set backfill = true" in caplog.text
    assert desk.keys(name="all", backfill=True) == ["story/1", "watch/Refunds/0-1"]
    desk.read({"story": 1, "text": "refund"})
    assert desk.keys(name="fresh") == ["watch/Refunds/1-2"], "the story itself is not new"


def test_a_burst_raises_one_alert_as_it_grows(desk):
    desk.read(*({"age": day * DAY + 600 * n} for day in range(20) for n in range(20)))
    assert desk.keys(on="burst") == []
    spill = [{"topic": SPILL, "text": f"oil on beach {n}", "age": 0} for n in range(40)]
    desk.read(*spill)
    (alert,) = desk.alerts(on="burst")
    assert (alert["topic"], alert["documents"], alert["new"], len(alert["examples"])) == (SPILL, 40, True, 3)
    assert [alert["watch"] for alert in desk.alerts(on="burst", watches=["oil", "Refunds"])] == ["Oil"]
    assert desk.keys(on="burst", where="rent") == []
    desk.read(*spill)
    assert desk.keys(on="burst") == []


def test_a_busy_hour_is_one_message_after_the_first(desk, wait):
    rule = {"final": False, "group_seconds": HOUR, "where": "source:wire"}
    desk.read({"text": "refund please"})
    assert len(desk.alerts(**rule)) == 1
    for text in ("money back now", "money back now", "no refund"):
        desk.read({"text": text}, {"text": "refund", "source": "blogs"})
        assert (desk.alerts(**rule), desk.is_behind) == ([], True)
    wait(HOUR)
    (alert,) = desk.alerts(**rule)
    assert (alert["documents"], desk.is_behind) == (3, False)
    assert [example["text"] for example in alert["examples"]] == ["no refund", "money back now"]


@pytest.mark.parametrize("status", [500, 302])
def test_what_a_receiver_refuses_is_sent_again_under_the_same_key(desk, hook, wait, caplog, status):
    hook.status = status
    desk.read({"text": "refund"})
    refused = desk.alerts(final=False)
    desk.read({"text": "oil"})
    assert desk.alerts(final=False, group_seconds=0) in ([], refused)
    hook.status = 204
    wait(HOUR)
    deliver_alerts(desk.path, [AlertRule(webhook=hook.url, group_seconds=0)])
    again, later = hook.take()
    assert (again, [alert["key"] for alert in later]) == (refused, ["watch/Oil/1-2"])
    assert caplog.text.count(f"waiting for the webhook of alert 1: HTTP {status}") == 1


def test_a_long_wait_does_not_make_fresh_documents_old(desk, hook):
    desk.read({"text": "refund"})
    desk.alerts()
    desk.read({"text": "oil"})
    assert desk.alerts(final=False, group_seconds=7 * DAY) == []
    desk.read({"text": "refund"})
    Store(desk.path).commit(lambda run: run.replace(progress=run.progress.replace(last_read=time.time() + 3 * DAY)))
    assert desk.keys() == ["watch/Oil/1-3"]


def test_one_receiver_that_is_down_costs_the_others_nothing(desk, hook):
    desk.read({"text": "refund"})
    with type(hook)() as gone:
        gone.shutdown()
    rules = [AlertRule(name="first", webhook=gone.url), AlertRule(name="second", webhook=hook.url)]
    assert deliver_alerts(desk.path, rules, final=True)
    assert [message[0]["rule"] for message in hook.take()] == ["second"]
    assert not deliver_alerts(desk.path, [rule.model_copy(update={"webhook": hook.url}) for rule in rules], final=True)
    assert [message[0]["rule"] for message in hook.take()] == ["first"]


def test_a_damaged_outbox_sends_nothing_twice_and_goes_on(desk, tmp_path, caplog):
    desk.read({"text": "refund"})
    desk.alerts()
    (saved,) = tmp_path.glob("alerts/*/*.json")
    saved.write_text("{")
    assert desk.keys() == []
    desk.read({"text": "oil"})
    assert desk.keys() == ["watch/Oil/1-2"]
    assert caplog.text.count("is damaged") == 1


def test_a_webhook_is_left_alone_for_as_long_as_it_asks(desk, hook, monkeypatch):
    desk.read({"text": "a refund"})
    hook.status, hook.retry_after = 429, "120"
    keys = desk.keys()
    hook.status = 200
    assert keys and not desk.keys()
    later = time.time() + 121
    monkeypatch.setattr(delivery, "time", SimpleNamespace(time=lambda: later))
    assert desk.keys() == keys


def test_a_text_that_a_service_always_refuses_does_not_block_later_alerts(desk, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.wecombot.NotifyWeComBot.notify_url", hook.url)
    hook.answer = lambda content: {"errcode": 430101 * ("forbidden" in content["text"]["content"])}
    rules = [AlertRule(apprise="wecombot://key")]
    desk.read({"text": "a forbidden refund"})
    assert [deliver_alerts(desk.path, rules, final=True) for _ in range(4)] == [True, True, True, False]
    assert "1 watched document" in hook.posts[-1][1]["text"]["content"]
    desk.read({"text": "a plain refund"})
    assert not deliver_alerts(desk.path, rules, final=True)
    assert "a plain refund" in hook.posts[-1][1]["text"]["content"]
