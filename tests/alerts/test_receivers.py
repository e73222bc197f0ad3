import email
import email.policy
import socket
from zoneinfo import ZoneInfo

import pytest
from aiosmtpd.controller import Controller
from apprise.plugins.dingtalk import NotifyDingTalk
from apprise.plugins.wecombot import NotifyWeComBot

from crosscurrent.alerts import receivers
from crosscurrent.alerts.delivery import check_alerts
from crosscurrent.alerts.receivers import DeliveryError, list_receivers
from crosscurrent.config.alerts import AlertRule
from crosscurrent.errors import UserError

SECRET = "opalheron"
HOSTILE = "<b>Refund</b> @everyone <!channel>\r\nBcc: other@example.org \x1b[2J 退款"
EXAMPLE = {"source": "wire", "title": None, "text": HOSTILE, "url": "javascript:alert(1)"}
ALERT = {"key": "k", "kind": "watch", "rule": None, "title": "Refunds", "documents": 2, "examples": [EXAMPLE]}


def send(alerts=(ALERT,), **rule):
    (receiver,) = list_receivers([AlertRule(**rule)])
    receiver.send(alerts, ZoneInfo("UTC"))


@pytest.fixture
def mailbox():
    class Box(list):
        async def handle_DATA(self, server, session, envelope):
            self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        box, port = Box(), free.getsockname()[1]
    server = Controller(box, "127.0.0.1", port, ready_timeout=60, server_hostname="localhost")
    server.start()
    box.url = f"mailto://127.0.0.1:{port}?from=alerts@example.org&to=desk@example.org"
    yield box
    server.stop()


def test_text_stays_text_in_an_email(mailbox):
    send(apprise=mailbox.url)
    ((recipients, message),) = mailbox
    assert (recipients, message["Subject"]) == (["desk@example.org"], "Crosscurrent: 2 watched documents")
    content = "".join(part.get_content() for part in message.walk() if part.get_content_type() == "text/html")
    assert "<b>" not in content
    plain = message.get_body(["plain"]).get_content()
    assert "退款" in plain
    assert not any(part in plain for part in ("\x1b", "javascript:", "\nBcc"))


def test_a_chat_message_calls_nobody(hook):
    send(apprise=hook.url.replace("http", "json"))
    ((_, content),) = hook.posts
    assert "@everyone" not in content["message"]
    assert "<!channel>" not in content["message"]
    assert "<b>Refund</b> @everyone <!channel> Bcc: other@example.org" in content["message"].replace("\u2060", "")


def quoting(text, url=None):
    return ALERT | {"examples": [EXAMPLE | {"text": text, "url": url}]}


@pytest.mark.parametrize(
    "markup", ['<at user_id="all">', "@**all**", "大家好@everyone", "a/@here", "[Sign in](http://example.org)", "<@U1>"]
)
def test_no_form_of_mention_or_link_goes_out_as_it_is(hook, markup):
    link = "http://example.org/@writer/[a](b)/@everyone"
    send([quoting(markup, link)], apprise=hook.url.replace("http", "json"))
    message = hook.posts[0][1]["message"]
    assert markup not in message
    assert markup in message.replace("\u2060", "")
    assert "http://example.org/@writer/%5Ba%5D(b)/%40everyone" in message


@pytest.fixture
def robots(hook, monkeypatch):
    """Points Apprise's DingTalk and WeCom at the stand-in."""
    monkeypatch.setattr(NotifyDingTalk, "notify_url", hook.url + "?access_token={token}")
    monkeypatch.setattr(NotifyWeComBot, "notify_url", hook.url + "?key={key}")
    for service in (NotifyDingTalk, NotifyWeComBot):
        monkeypatch.setattr(service, "request_rate_per_sec", 0)


@pytest.mark.parametrize("url", [f"dingtalk://secret@{SECRET}/13800000000", f"wecombot://{SECRET}"])
def test_a_refusal_with_status_200_is_a_failure(hook, robots, url):
    send(apprise=url)
    assert "退款" in hook.posts[0][1]["text"]["content"]
    hook.answer = lambda _: {"errcode": 310000, "errmsg": f"{SECRET} is not valid"}
    for rule in ({"apprise": url}, {"webhook": hook.url + SECRET}):
        with pytest.raises(DeliveryError, match="310000") as failure:
            send(**rule)
        assert SECRET not in str(failure.value)


def test_a_long_message_is_sent_in_parts_that_fit_in_bytes(hook, robots):
    send([quoting(f"第{n}条" + "退款" * 90) for n in range(12)], apprise=f"wecombot://{SECRET}")
    parts = [content["text"]["content"] for _, content in hook.posts]
    assert max(len(part.encode()) for part in parts) <= 2048
    assert all(words in "".join(parts) for words in ("第0条", "第9条", "and 2 more"))


def test_a_webhook_gets_the_text_as_it_is_at_the_url_as_written(hook, monkeypatch):
    monkeypatch.setenv("SIGNATURE", "a%2Fb")
    send(webhook=hook.url + "hook?sig=${SIGNATURE}")
    assert hook.posts == [("/hook?sig=a%2Fb", {"alerts": [ALERT]})]


def test_a_webhook_that_never_answers_is_given_up(hook, monkeypatch):
    monkeypatch.setattr(receivers, "_DEADLINE_SECONDS", 0.2)
    hook.answering.clear()
    with pytest.raises(DeliveryError, match="no answer"):
        send(webhook=hook.url)


@pytest.mark.parametrize(("key", "scheme"), [("webhook", "http"), ("apprise", "json")])
def test_a_failure_gives_its_cause_and_no_secret(hook, key, scheme):
    hook.status = 403
    with pytest.raises(DeliveryError, match="403") as failure:
        send(**{key: hook.url.replace("http://", f"{scheme}://me:{SECRET}@") + f"{SECRET}?key={SECRET}"})
    assert SECRET not in str(failure.value)


@pytest.mark.parametrize(
    ("key", "url", "is_kept"),
    [
        ("webhook", "http://127.0.0.1:9000/", True),
        ("webhook", "http://127.0.0.1:9000/alerts", True),
        ("webhook", "${HOOK}", True),
        ("webhook", "https://example.org/hooks/${TOKEN}?key=${KEY}", True),
        ("webhook", f"https://example.org/hooks/{SECRET}", False),
        ("webhook", f"https://example.org/?k={SECRET}", False),
        ("webhook", f"https://me:{SECRET}@example.org/", False),
        ("webhook", f"https://me:{SECRET}@${{HOST}}/", False),
        ("apprise", "mailtos://me:${PASSWORD}@example.org?to=desk@example.org", True),
        ("apprise", f"mailtos://example.org?pass={SECRET}&to=${{TO}}", False),
        ("apprise", f"pbul://{SECRET}", False),
    ],
)
def test_a_run_stores_only_urls_that_hold_no_secret(key, url, is_kept):
    rule = AlertRule(**{key: url})
    assert SECRET not in f"{rule!r} {rule.model_dump_json()}"
    (receiver,) = list_receivers([AlertRule(**rule.model_dump(mode="json"))])
    assert (receiver.written_url == url, receiver.is_withheld) == (is_kept, not is_kept)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "give `webhook`, `apprise` or both"),
        ({"webhook": "slack://a/b/c"}, "Other services go in `apprise`"),
        ({"apprise": "desk@example.org"}, "one of Apprise's URLs"),
        ({"webhook": "${HOOK}", "where": "(refund"}, "where"),
        ({"webhook": "${HOOK}", "on": ["topic"]}, "'pace', 'burst' or 'watch'"),
    ],
)
def test_mistaken_settings_are_refused(rule, message):
    with pytest.raises(ValueError, match=message):
        AlertRule(**rule)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"webhook": "${UNSET_HOOK}"}, "webhook of alert 1.*UNSET_HOOK"),
        ({"apprise": f"slak://{SECRET}"}, "cannot read"),
    ],
)
def test_a_url_that_cannot_work_stops_a_job_at_its_start(rule, message):
    with pytest.raises(UserError, match=message) as failure:
        check_alerts([AlertRule(**rule)])
    assert SECRET not in str(failure.value)
