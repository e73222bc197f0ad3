"""What chat services need beyond Apprise: text that calls nobody, and refusals that are noticed."""

import re
from typing import Any
from urllib.parse import quote

import orjson

_LINK = re.compile(r" +https?://\S+")
# Mentions (@all, @**all**), tags (<!channel>, <at>, <url|label>), and the middle of a Markdown link.
_MARKUP = re.compile(r"[@<](?=\S)|\](?=[(\[:])")
_MARKUP_IN_LINK = re.compile(r"[<>\[\]|*]|@(?=all|channel|everyone|here)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def defused(text: str) -> str:
    """Return `text` with an invisible character inside whatever would mention someone or disguise a link."""
    return "\n".join(
        _MARKUP_IN_LINK.sub(lambda found: quote(found[0]), line)
        if _LINK.fullmatch(line)
        else _MARKUP.sub(lambda found: found[0] + _WORD_JOINER, line)
        for line in text.split("\n")
    )


def refusal(answer: bytes) -> str | None:
    """Return the cause in an answer of DingTalk or WeCom, which refuse with status 200 and an `errcode`."""
    try:
        content = orjson.loads(answer)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(content, dict) or content.get("errcode") in (None, 0, "0"):
        return None
    return f"error {content['errcode']}: {content.get('errmsg', '')}"[:200]


def heed_refusals(service: Any) -> None:
    """Replace the `send` of Apprise's DingTalk and WeCom services, which read only the status."""
    import requests

    def send(body: str, title: str = "", **_: Any) -> bool:
        content: dict[str, Any] = {"msgtype": "text", "text": {"content": f"{title}\n{body}" if title else body}}
        if service.service_name == "DingTalk":
            url = service.notify_url.format(token=service.token)
            signed = dict(zip(("timestamp", "sign"), service.get_signature(), strict=True)) if service.secret else None
            content["at"] = {"atMobiles": service.targets, "isAtAll": False}
        else:
            url, signed = service.api_url, None
        service.throttle()
        try:
            response = requests.post(
                url,
                data=orjson.dumps(content),
                params=signed,
                headers={"Content-Type": "application/json; charset=utf-8", "User-Agent": service.app_id},
                verify=service.verify_certificate,
                timeout=service.request_timeout,
                allow_redirects=False,
            )
            cause = refusal(response.content) if response.status_code == 200 else f"HTTP {response.status_code}"
        except requests.RequestException as error:
            cause = f"the request failed ({type(error).__name__})"
        if cause:
            service.logger.warning("%s did not accept the message: %s", service.service_name, cause)
        return not cause

    if service.service_name in ("DingTalk", "WeCom Bot"):
        service.send = send
