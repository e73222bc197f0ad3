import re
import shutil

import pytest

from crosscurrent import UserError, open_run
from crosscurrent.dashboard.server import create_app, create_server
from tests.city import CUP, FERRY, RENT, SPILL, TRAM, store_city

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def client(stored_city):
    return create_app(stored_city).test_client()


def test_it_answers_each_question(client):
    def get(path):
        return client.get(f"/api/{path}").json

    assert get("summary").items() >= {"documents": 6521, "topics": 5, "themes": 4, "shared_topics": 3}.items()
    assert get("themes")[0]["topics"] == [TRAM, FERRY]
    assert [topic["topic"] for topic in get("topics?reach=exclusive&source=social")] == [CUP]
    assert [topic["topic"] for topic in get("topics?q=ORDINANCE")] == [RENT]
    assert get(f"topics/{RENT}")["wording"]["own"]["wire"] == ["ordinance"]
    assert [(each["shared_topics"], each["exclusive_topics"]) for each in get("sources")] == [(3, 1), (3, 0), (1, 1)]
    assert get("timeline?theme=1&unit=month")["total"]["documents"] == [31 * 56, 28 * 56, 6 * 56]
    [burst] = get("bursts?zone=Asia/Shanghai")
    assert (burst["topic"], burst["kind"], burst["documents"]) == (SPILL, "new", 21)
    assert list(burst["arrivals"][1].values()) == ["wire", "2026-03-05T16:30:00+08:00", 9000, False, True, None]
    assert [row["source"] for row in get(f"documents?topic={RENT}&typical=1&limit=3")] == ["forum", "social", "wire"]
    assert get("documents?limit=2&offset=3") == get("documents?limit=5")[3:]
    assert get("health")["documents"]["forum"] == 65 * 20


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("topics/99", 404, "no topic 99"),
        ("topics?theme=99", 404, "no theme 99"),
        ("topics?reach=wide", 400, "shared or exclusive"),
        ("documents?source=o'clock", 404, "forum, social, wire"),
        ("documents?topic=four", 400, "whole number"),
        ("documents?limit=99999", 400, "10,000"),
        ("documents?since=last week", 400, "such as 2026-03-15"),
        ("documents?typical=1", 400, "name one"),
        (f"documents?q={'a' * 4001}", 400, "4,000 characters"),
        ("timeline?unit=fortnight", 400, "week, month"),
        ("timeline?zone=Mars/Olympus", 400, "time zone"),
    ],
)
def test_a_mistake_is_explained(client, path, status, cause):
    reply = client.get(f"/api/{path}")
    assert reply.status_code == status
    assert cause in reply.json["error"]


def test_edits_answer_with_the_topic_as_it_now_is(city):
    client = create_app(city).test_client()
    assert client.patch(f"/api/topics/{TRAM}", json={"name": "Transport"}).json["name"] == "Transport"
    assert client.patch(f"/api/topics/{FERRY}", json={"merge_into": TRAM}).json["documents"] == 65 * 56
    assert client.patch(f"/api/topics/{FERRY}", json={"hidden": True}).json["topic"] == TRAM
    assert [topic["name"] for topic in client.get("/api/topics?hidden=1").json] == ["Transport"]
    for body in ({}, [], {"name": 4}, {"merge_into": True}, {"colour": "red"}, {"merge_into": CUP}):
        assert client.patch(f"/api/topics/{CUP}", json=body).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:8000"},
        {"Origin": "https://example.org"},
        {"Origin": "null"},
    ],
)
def test_other_sites_cannot_edit(city, headers):
    client = create_app(city).test_client()
    assert client.post(f"/topics/{CUP}", data={"action": "hide"}, headers=headers).status_code == 403
    assert client.patch(f"/api/topics/{CUP}", json={"hidden": True}, headers=headers).status_code == 403
    assert open_run(city).table("edits").empty


def test_without_a_token_it_answers_only_to_loopback_names(client):
    statuses = [client.get("/api/health", headers={"Host": host}).status_code for host in ("[::1]:80", "example.org")]
    assert statuses == [200, 403]


def test_a_token_guards_every_route_but_the_static_files(stored_city):
    app = create_app(stored_city, TOKEN)
    client = app.test_client()
    for rule in app.url_map.iter_rules():
        if rule.endpoint != "static":
            path = re.sub(r"<(?:any\((\w+))?[^>]*>", lambda argument: argument[1] or "0", rule.rule)
            method = min(rule.methods - {"HEAD", "OPTIONS"})
            assert client.open(path, method=method, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/api/summary", headers={"Authorization": f"Bearer {TOKEN}", "Host": "example.org"}).json[
        "topics"
    ]


def test_it_refuses_to_start_unsafely_or_on_a_taken_port(stored_city, serve):
    with pytest.raises(UserError, match="needs a token"):
        create_server(stored_city, "0.0.0.0")
    with pytest.raises(UserError, match="at least 16"):
        create_server(stored_city, token="")
    with pytest.raises(UserError, match="--port"):
        create_server(stored_city, port=int(serve(stored_city).rpartition(":")[2]))


def test_it_follows_a_run_that_is_made_again(city):
    client = create_app(city).test_client()
    assert client.get("/api/summary").json["unmatched_seeds"] == []
    shutil.rmtree(city)
    assert "holds no run" in client.get("/").text
    store_city(city, {"seed_topics": [{"name": "Volcanoes", "words": ["lava"]}]})
    assert "matched nothing: Volcanoes" in client.get("/").text
