import re

import pytest

from crosscurrent import open_run
from crosscurrent.dashboard.server import create_app
from tests.city import CUP

TOKEN = "0123456789abcdef"
HIDE = {"action": "hide"}


@pytest.fixture
def client(city):
    return create_app(city, TOKEN).test_client()


def test_the_link_signs_in_and_leaves_the_token_out_of_the_address(client):
    assert client.get("/?token=wrong").status_code == 401
    assert client.get(f"/topics/{CUP}?unit=week&token={TOKEN}").location == f"/topics/{CUP}?unit=week"
    assert client.get("/api/health").status_code == 200


def test_signing_out_makes_a_copied_cookie_worthless_and_leaves_other_browsers_signed_in(client):
    other, copy = client.application.test_client(), client.application.test_client()
    for browser in (client, other):
        browser.post("/", data={"token": TOKEN})
    name = client.application.config["SESSION_COOKIE_NAME"]
    copy.set_cookie(name, client.get_cookie(name).value)
    assert copy.get("/api/health").status_code == 200
    client.post("/sign-out")
    assert [browser.get("/api/health").status_code for browser in (client, copy, other)] == [401, 401, 200]


def test_it_works_behind_a_proxy_that_does_not_pass_the_host(client, city):
    own, foreign = {"Origin": "http://desk.example.org"}, {"Origin": "http://other.example.org"}
    assert client.post("/", data={"token": "wrong"}, headers=own).status_code == 401
    assert client.post("/", data={"token": TOKEN}, headers=own).status_code == 303
    for fields in (HIDE, HIDE | {"token": "wrong"}):
        assert client.post(f"/topics/{CUP}", data=fields, headers=foreign).status_code == 403
    assert open_run(city).table("edits").empty
    assert client.post(f"/topics/{CUP}", data=HIDE, headers=own).status_code == 303


def test_an_edit_survives_signing_in(client, city):
    form = client.post(f"/topics/{CUP}", data=HIDE)
    assert (form.status_code, open_run(city).table("edits").empty) == (401, True)
    kept = dict(re.findall(r'type="hidden" name="(\w+)" value="(\w+)"', form.text))
    assert client.post(f"/topics/{CUP}", data=kept | {"token": TOKEN}).status_code == 303
    assert open_run(city).table("edits").action.tolist() == ["hide"]
