"""Where alerts go: a webhook, or a service that Apprise knows. No failure's message holds any part of a URL."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import aiohttp
import orjson
import xxhash

from crosscurrent.alerts import chat, wording
from crosscurrent.alerts.finding import Alert
from crosscurrent.config.alerts import AlertKind, AlertRule
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.feeds.fetching import retry_seconds, url_as_written
from crosscurrent.ingest.feeds.settings import is_web_url
from crosscurrent.ingest.secrets import HIDDEN, resolve
from crosscurrent.logs import Collector

_DEADLINE_SECONDS = 10
_SHOWN_OF_A_KIND = 10
_MOST_PARTS = 10  # of one message. DingTalk and WeCom take 20 a minute
_LONGEST_ANSWER_BYTES = 4_096


class DeliveryError(CrosscurrentError):
    """The receiver did not accept a message. It may yet have acted on it."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds  # that it asked us to wait


@dataclass(frozen=True)
class Receiver:
    rule: AlertRule
    id: str  # names its outbox
    label: str  # for people
    written_url: str = field(repr=False)

    usual_group_seconds = 0
    most_alerts = 10**9  # in one message

    @property
    def group_seconds(self) -> float:
        return self.usual_group_seconds if self.rule.group_seconds is None else self.rule.group_seconds

    @property
    def is_withheld(self) -> bool:
        """Whether the rule comes from a run's stored settings, which keep no secret."""
        return self.written_url.endswith(f"://{HIDDEN}")

    def check(self) -> None:
        """Raise `UserError` for a mistake in its URL. Nothing is sent."""
        raise NotImplementedError

    def send(self, alerts: Sequence[Alert], zone: ZoneInfo) -> None:
        raise NotImplementedError

    def send_counts(self, alerts: Sequence[Alert]) -> bool:
        """Send only how many alerts there are, where people read them. Returns whether that was accepted."""
        return False

    def _url(self) -> str:
        if self.is_withheld:
            raise UserError("its URL may hold a secret, so the run does not keep it. Write the secret as ${NAME}.")
        return resolve(self.written_url)


class Webhook(Receiver):
    usual_group_seconds = 10
    most_alerts = 250  # keeps a request under the megabyte that many servers allow

    def check(self) -> None:
        try:
            is_usable = is_web_url(url := self._url()) and url_as_written(url)
        except UserError:
            raise
        except ValueError:
            is_usable = False
        if not is_usable:
            raise UserError("it is not a URL that starts with http:// or https://")

    def send(self, alerts: Sequence[Alert], zone: ZoneInfo) -> None:
        self.check()
        try:
            asyncio.run(self._post(orjson.dumps({"alerts": alerts})))
        except TimeoutError:
            raise DeliveryError(f"no answer in {_DEADLINE_SECONDS} s") from None
        except aiohttp.ClientConnectorError as error:
            raise DeliveryError(f"cannot connect: {_scrubbed(str(error.os_error), self._url())}") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise DeliveryError(f"the request failed ({type(error).__name__})") from None

    async def _post(self, content: bytes) -> None:
        headers = {"Content-Type": "application/json", "User-Agent": "Crosscurrent"}
        async with (
            aiohttp.ClientSession(headers=headers, trust_env=True) as session,
            asyncio.timeout(_DEADLINE_SECONDS),
            # A redirect would turn the POST into a GET, whose success would lose the alerts.
            session.post(url_as_written(self._url()), data=content, allow_redirects=False) as response,
        ):
            if not 200 <= response.status < 300:
                raise DeliveryError(f"HTTP {response.status}", retry_seconds(response.headers.get("Retry-After", "")))
            is_short = 0 < (response.content_length or 0) <= _LONGEST_ANSWER_BYTES
            if is_short and (cause := chat.refusal(await response.read())):
                raise DeliveryError(f"{_scrubbed(cause, self._url())}. A chat service's URL goes in `apprise`")


class AppriseService(Receiver):
    usual_group_seconds = 3_600

    def check(self) -> None:
        self._open()

    def send(self, alerts: Sequence[Alert], zone: ZoneInfo) -> None:
        service = self._open()
        for most in range(_SHOWN_OF_A_KIND, 0, -1):
            text = chat.defused(wording.body(alerts, zone, most))
            if len(text) <= _MOST_PARTS * _characters_in_part(service, text):
                break
        self._notify(service, wording.subject(alerts), text)

    def send_counts(self, alerts: Sequence[Alert]) -> bool:
        try:
            text = "This service keeps refusing their text. `crosscurrent alerts` shows them."
            self._notify(self._open(), wording.subject(alerts), text)
        except (DeliveryError, UserError):
            return False
        return True

    def _notify(self, service: Any, subject: str, text: str) -> None:
        import apprise

        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # the default, with which a long message is refused
            service.overflow_mode = apprise.OverflowMode.SPLIT
        if (characters := _characters_in_part(service, subject + text)) < service.body_maxlen:
            service.body_maxlen = characters
        chat.heed_refusals(service)
        log, causes = logging.getLogger("apprise"), Collector()
        log.addHandler(causes)
        try:
            is_accepted = apprise.Apprise(service, service.asset).notify(text, subject, body_format="text")
        finally:
            log.removeHandler(causes)
        if not is_accepted:
            cause = next((line for _, line in causes.drain()), "the service did not accept the message")
            raise DeliveryError(_scrubbed(cause, self._url()))

    def _open(self) -> Any:
        import apprise

        logging.getLogger("apprise").propagate = False  # it quotes URLs and whole requests
        # Its own logo would be fetched from GitHub by whoever reads the message.
        asset = apprise.AppriseAsset(
            app_id="Crosscurrent", app_desc="Crosscurrent", image_url_mask="", image_url_logo=""
        )
        if not (service := apprise.Apprise.instantiate(self._url(), asset)):
            raise UserError("Apprise cannot read its URL. `apprise --details` lists the services and their URLs.")
        return service


def _characters_in_part(service: Any, text: str) -> int:
    """Return how much of `text` fits in one request. Apprise counts characters, but WeCom counts bytes."""
    return service.body_maxlen // (len(max(text).encode()) if service.service_name == "WeCom Bot" else 1)


def list_receivers(rules: Sequence[AlertRule]) -> Iterator[Receiver]:
    """Yield each rule's receivers. An id leaves the URL out, so that a corrected URL gets what was owed."""
    seen = Counter[str]()
    for number, rule in enumerate(rules, 1):
        # A rule on every kind keeps the id that it had when there were three.
        kinds = ["burst", "story", "watch"] if set(rule.on) == set(get_args(AlertKind)) else sorted(rule.on)
        identity = rule.name or repr((kinds, rule.where, rule.watches))
        seen[identity] += 1
        prefix = xxhash.xxh3_64_hexdigest(f"{identity}/{seen[identity]}".encode())
        name = f"the alert {rule.name!r}" if rule.name else f"alert {number}"
        if rule.webhook:
            yield Webhook(rule, f"{prefix}-webhook", f"the webhook of {name}", rule.webhook)
        for place, url in enumerate(rule.apprise, 1):
            which = f"Apprise URL {place}" if len(rule.apprise) > 1 else "the Apprise URL"
            yield AppriseService(rule, f"{prefix}-apprise{place}", f"{which} of {name}", url)


def _scrubbed(message: str, url: str) -> str:
    rest = url.partition("://")[2]
    pieces = {piece for spelling in (rest, unquote(rest)) for piece in re.split(r"[/:@?&=,#]", spelling)}
    for piece in sorted(pieces, key=len, reverse=True):
        if len(piece) > 2:
            message = message.replace(piece, HIDDEN)
    return " ".join(message.split())
