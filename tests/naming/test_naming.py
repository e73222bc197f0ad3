import json
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle, islice

import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import curation, naming
from crosscurrent.config import Job, NamingSettings, validated
from crosscurrent.errors import UserError
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.endpoint import Endpoint, NoNameError
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.snapshot import Snapshot

KEY = "sk-not-a-real-key"
ENDINGS = ["Monday", "Denver", "rain", "lunch", "winter", "Boston", "music", "night", "sunshine", "Friday", "Texas"]
# Model-written.
SUBJECTS = [
    ["Taylor Swift sings. Fans love {}", "New album from Taylor Swift, {}", "{}: a prize for Taylor Swift"],
    ["You lost my bag, {}", "{}. Two lost bags so far", "Lost bags again! {}", "nobody cares about lost bags; {}"],
    ["Still on hold, {}", "{}: on hold", "I am on hold again. {}"],
    ["Taylor Swift cancels tour, {}", "{}: Taylor Swift ends her tour", "Tour is off for Taylor Swift. {}"],
    ["电池续航很差，{}", "{}，电池续航不错", "电池续航太短。{}"],
]


def add(path, size, subjects=SUBJECTS):
    rows = [
        (topic, text.format(ending))
        for topic, texts in enumerate(subjects)
        for text, ending in islice(zip(cycle(texts), cycle(ENDINGS)), size - topic)
    ]
    documents = pd.DataFrame(rows, columns=["topic", "text"]).assign(source="posts", language="en")
    store = store_run(path, documents, {}, {0: 0, 1: 1, 2: 1, 3: 0, 4: 2})
    [swift] = Tokenizer(TextSettings()).tokenize(["swiftly"]).words
    store.replace({"topic_words": encode_rows("topic_words", [(0, None, 1, "swiftly", 1.0, swift)])})
    return store


def refreshed(store, settings=None):
    naming.refresh(Snapshot(store), settings)
    return Snapshot(store).catalogue


@pytest.fixture
def store(tmp_path):
    return add(tmp_path, 24)


def test_names_are_distinct_phrases_from_the_documents(store):
    catalogue = refreshed(store)
    names = [catalogue.entry(topic).name for topic in range(5)]
    assert names == ["Taylor Swift", "lost bags", "on hold", "Taylor Swift cancels tour", "电池续航"]
    assert catalogue.entry(0).words == "Swift"
    assert set(catalogue.theme(1).name.split(", ")[:2]) == {"lost bags", "on hold"}
    query = "SELECT bool_or(contains(text, sentence)) FROM documents JOIN topics USING (topic) GROUP BY topic"
    assert Snapshot(store).execute(query).fetchall() == [(True,)] * 5


def test_names_are_steady_until_the_documents_say_something_else(store, tmp_path):
    before, commit = refreshed(store), store.latest().number
    refreshed(store)
    assert store.latest().number == commit
    add(tmp_path, 12, [SUBJECTS[0], ["Baggage claim, {}"]])
    assert refreshed(store).entry(1).name.startswith(before.entry(1).name)
    add(tmp_path, 300, [SUBJECTS[0], ["Baggage claim, {}", "{}: at baggage claim", "Baggage claim is shut. {}"]])
    assert "baggage claim" in refreshed(store).entry(1).name


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (["英伟达。{}", "{}：英伟达", "给英伟达。{}"], "英伟达"),
        (["泽连斯基。{}", "{}，泽连斯基", "见泽连斯基。{}", "是泽连斯基。{}", "与泽连斯基。{}"], "泽连斯基"),
        (["6级地震。{}", "{}，5级地震", "7级地震。{}"], "地震"),
        (["A music venue in {}", "The music venue in {}"], "music venue"),
        (["The students pro-{}"], "students"),
        (["{}: the All-Star Game", "All-Star Game, {}"], "All-Star Game"),
    ],
)
def test_a_name_begins_and_ends_with_a_whole_word(tmp_path, texts, name):
    assert refreshed(add(tmp_path, 60, [texts, SUBJECTS[1]])).entry(0).name.split(", ")[0] == name


def test_boilerplate_is_no_name(tmp_path):
    footer = "Sent with Acme Mail Client"
    store = add(tmp_path, 24, [[f"{text}\n{footer}" for text in SUBJECTS[1]], SUBJECTS[2]])
    store.replace({"boilerplate": encode_rows("boilerplate", [(footer, 24)])})
    entry = refreshed(store).entry(0)
    assert "Acme" not in entry.name + entry.sentence


def test_what_an_edit_makes_is_named_and_nothing_else_changes(store):
    before = refreshed(store)
    [made] = curation.move(Analysis(Snapshot(store)), "album", new="Records").topics
    naming.name_unnamed(store)
    after = Snapshot(store).catalogue
    assert "album" in after.entry(made).words
    assert after.entry(0) == before.entry(0)


@pytest.fixture
def endpoint(monkeypatch):
    """A stand-in, which answers with `status` and `reply`, and keeps the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            status, reply, finish = server.exception(body) or (server.status, server.reply, "stop")
            self.send_response(status)
            self.end_headers()
            choice = {"message": {"content": reply and reply.format(len(server.requests))}, "finish_reason": finish}
            self.wfile.write(json.dumps({"choices": [choice] if reply is not None else []}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("CROSSCURRENT_NAMING_KEY", KEY)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.exception = [], 200, lambda body: None
        server.reply = f"<think>hm</think>**Name:** Group\x1b {{}}\nSummary: <b>They</b> talk.{KEY}"
        server.settings = NamingSettings(url=f"http://127.0.0.1:{server.server_port}/v1/", model="tiny", largest=2)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_language_model_is_asked_once_and_its_reply_is_text(store, endpoint):
    refreshed(store, endpoint.settings)
    catalogue = refreshed(store, endpoint.settings)
    assert (catalogue.entry(0).name, catalogue.entry(0).summary) == ("Group 1", "<b>They</b> talk.")
    assert (catalogue.entry(2).name, len(endpoint.requests)) == ("on hold", 4)
    path, authorization, body = endpoint.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "tiny")
    assert "Swift" not in body["messages"][0]["content"]
    assert all("Swift" in text for text in json.loads(body["messages"][-1]["content"])["excerpts"])


def test_a_name_that_a_sibling_has_is_not_taken(store, endpoint):
    endpoint.reply = "Chatter"
    catalogue = refreshed(store, endpoint.settings)
    assert [catalogue.entry(topic).name for topic in (0, 1)] == ["Chatter", "lost bags"]


@pytest.mark.parametrize(("status", "reply", "message"), [(401, KEY, "status 401"), (200, None, "a chat completion")])
def test_a_failing_endpoint_leaves_the_phrases(store, endpoint, caplog, status, reply, message):
    endpoint.status, endpoint.reply = status, reply
    assert refreshed(store, endpoint.settings).entry(0).name == "Taylor Swift"
    assert len(endpoint.requests) == 1
    assert message in caplog.text
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("Sure! Here is my answer:\n\nName: Tour tickets\nSummary: They talk.", "Tour tickets"),
        ("Name: a draft\nNo.</think>\n- **Name**: Tour tickets.\n- **Summary**: They talk.", "Tour tickets"),
        ("名称：演唱会门票\n摘要：They talk.", "演唱会门票"),
        ("Nom : Billets de concert\nRésumé : They talk.", "Billets de concert"),
        ("Name: Cannot log in\nThey talk.", "Cannot log in"),
        ("I can't help with that", None),
        ("抱歉我无法回答", None),
        ("Here is a name for the group:", None),
    ],
)
def test_only_a_name_is_taken_from_a_reply(endpoint, reply, name):
    endpoint.reply = reply
    with nullcontext() if name else pytest.raises(NoNameError):
        assert Endpoint(endpoint.settings).describe("tour", ["tickets"]) == (name, "They talk.")


@pytest.mark.parametrize("answer", [(400, "", None), (200, "", "length"), (200, "Okay so the user wants", "length")])
def test_a_reasoning_model_is_asked_without_the_default_options(store, endpoint, answer):
    endpoint.exception = lambda body: "max_tokens" in body and answer
    assert refreshed(store, endpoint.settings).entry(0).name == "Group 2"
    assert len(endpoint.requests) == 5


def test_one_refused_prompt_stops_no_other_and_a_model_that_names_nothing_is_asked_again(store, endpoint, caplog):
    endpoint.exception = lambda body: (200, "", "length")
    assert refreshed(store, endpoint.settings).entry(1).name == "lost bags"
    assert "did not name 4 of 4 topics and themes: it ran out of tokens" in caplog.text
    endpoint.exception = lambda body: "Swift" in str(body) and (400, "", None)
    catalogue = refreshed(store, endpoint.settings)
    assert (catalogue.entry(0).name, catalogue.entry(1).name[:5]) == ("Taylor Swift", "Group")


def test_an_address_with_a_secret_is_refused():
    with pytest.raises(UserError, match="no password or query") as refusal:
        validated(Job, {"naming": {"url": f"http://user:{KEY}@127.0.0.1/v1", "model": "tiny"}})
    assert KEY not in str(refusal.value)
