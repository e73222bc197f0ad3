"""Connected kafka-python clients, and failures that name their cause and no secret."""

import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, RequestTimedOutError
from kafka.net.compat import KafkaNetClient

from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.documents import MAX_BATCH_BYTES
from crosscurrent.ingest.kafka.errors import BrokerError
from crosscurrent.ingest.kafka.oauth import OAUTH_OPTIONS, TokenProvider
from crosscurrent.ingest.kafka.settings import FILE_OPTIONS, Connection, is_secret
from crosscurrent.ingest.secrets import HIDDEN, resolve

_DEFAULTS = {
    "client_id": "crosscurrent",
    "bootstrap_timeout_ms": 5_000,
    "request_timeout_ms": 15_000,  # Kafka takes 9 s to give up on a broker, and only then elects new leaders
    "reconnect_backoff_max_ms": 2_000,
    "metrics_enabled": False,
}
_CONSUMER_DEFAULTS = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "fetch_max_wait_ms": 100,
    "fetch_max_bytes": MAX_BATCH_BYTES,
    "metadata_max_age_ms": 30_000,
}
_PRODUCER_DEFAULTS = {
    "linger_ms": 20,
    "batch_size": 256 * 1024,
    "delivery_timeout_ms": 30_000,
    "max_block_ms": 10_000,
    # A batch that a topic finds too large is split and renumbered, which would put those behind it out of sequence.
    "max_in_flight_requests_per_connection": 1,
}
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
# The most telling first: one broker that is down says less than another that answers.
_PLAIN_CAUSES = [re.compile(words, re.IGNORECASE) for words in ("sasl|certificate", "refused")]

# The client logs every retry as an error, and whole requests, passwords included, when debugging.
_client_log = logging.getLogger("kafka")
_client_log.setLevel(logging.WARNING)
_client_log.addHandler(logging.NullHandler())
_client_log.propagate = False


class Clients:
    """Opens clients for one connection. The environment's secrets are read here, and go no further."""

    def __init__(self, connection: Connection) -> None:
        self.name = f"Kafka at {connection.servers}"
        self._options = {name: _option(name, value) for name, value in connection.options.items()}
        self._options["bootstrap_servers"] = resolve(connection.servers)
        _check_options(self._options)
        self._tokens = TokenProvider(self._options) if self._options.get("sasl_mechanism") == "OAUTHBEARER" else None

    def consumer(self, group: str | None = None) -> KafkaConsumer:
        return self._open(KafkaConsumer, {**_CONSUMER_DEFAULTS, "group_id": group})

    def producer(self) -> KafkaProducer:
        return self._open(KafkaProducer, _PRODUCER_DEFAULTS)

    def explain(self, error: Exception) -> str:
        """Describe an error in one line that is safe to log."""
        if isinstance(error, CrosscurrentError):
            return str(error)
        return f"{self.name}: {self._without_secrets(str(error) or type(error).__name__)}"

    def _without_secrets(self, message: str) -> str:
        for name, value in self._options.items():
            if is_secret(name) and value:
                message = message.replace(str(value), HIDDEN)
        return message

    def _open(self, kind: Any, defaults: Mapping[str, Any]) -> Any:
        options = {name: value for name, value in self._options.items() if name in kind.DEFAULT_CONFIG}
        if self._tokens:
            self._tokens.token()  # the client would hide why there is none
            options["sasl_oauth_token_provider"] = self._tokens
        try:
            return kind(**{**_DEFAULTS, **defaults, **options, "kafka_client": self._connect})
        except (KafkaError, TypeError, ValueError, RuntimeError) as error:
            raise UserError(f"The options are not usable for {self.explain(error)}") from None

    def _connect(self, **config: Any) -> KafkaNetClient:
        """Connect at once. A client does not if `api_version` is set, and leaks its thread if it fails."""
        client = KafkaNetClient(**config)
        # kafka-python 3.0.13 does not hand this option on.
        client.cluster.config["allow_auto_create_topics"] = config["allow_auto_create_topics"]
        with _connection_failures() as failures:
            try:
                client._manager.bootstrap(config["bootstrap_timeout_ms"])
            except KafkaError:
                client.close()
                cause = self._without_secrets(_diagnosis(failures, logs_in=bool(self._options.get("sasl_mechanism"))))
                raise BrokerError(f"Cannot connect to {self.name}: {cause}") from None
        return client


def _diagnosis(failures: list[Exception], logs_in: bool) -> str:
    """Name the likeliest cause of a failure to connect.

    Attempts differ: the last just runs out of time, and the client drops a refusal that arrives with the hang-up.
    """
    timeouts = KafkaTimeoutError | RequestTimedOutError
    causes = [str(cause) for cause in failures if not isinstance(cause, timeouts) and "timed out" not in str(cause)]
    if not causes:
        return "no answer in time"
    for pattern in _PLAIN_CAUSES:
        if plain := [cause for cause in causes if pattern.search(cause)]:
            return plain[-1]
    login = " the username or password," if logs_in else ""
    return f"{causes[-1]}. Check the address,{login} and the options security_protocol and api_version."


def _check_options(options: Mapping[str, Any]) -> None:
    """Refuse mistakes that the client would hide. It takes a misspelt protocol for PLAINTEXT, for one."""
    for name, value in options.items():
        if name not in (*KafkaConsumer.DEFAULT_CONFIG, *KafkaProducer.DEFAULT_CONFIG, *OAUTH_OPTIONS):
            raise UserError(f"kafka-python has no option {name}. Its names are like sasl_plain_username.")
        if name in FILE_OPTIONS and value and not Path(value).is_file():
            raise UserError(f"The Kafka option {name} names {value}, which is not a file.")
    protocol = options.get("security_protocol", "PLAINTEXT")
    if protocol not in _PROTOCOLS:
        raise UserError(f"The Kafka option security_protocol must be one of {', '.join(_PROTOCOLS)}.")
    if protocol.startswith("SASL") != bool(options.get("sasl_mechanism")):
        raise UserError('SASL needs two Kafka options: sasl_mechanism, and a security_protocol such as "SASL_SSL".')


def _option(name: str, value: Any) -> Any:
    if isinstance(value, str):
        value = resolve(value)
    if name == "api_version" and value is not None:
        try:
            return tuple(int(part) for part in (value if isinstance(value, list | tuple) else str(value).split(".")))
        except (TypeError, ValueError):
            raise UserError("Write the Kafka option api_version as a list of numbers, such as [2, 3].") from None
    return value.upper() if name in ("security_protocol", "sasl_mechanism") and isinstance(value, str) else value


@contextmanager
def _connection_failures() -> Iterator[list[Exception]]:
    """Collect connection errors from the client's log, since a refused password raises only a timeout."""
    failures: list[Exception] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            failures.extend(argument for argument in record.args or () if isinstance(argument, Exception))
        return True

    log = logging.getLogger("kafka.net.manager")
    log.addFilter(note)
    try:
        yield failures
    finally:
        log.removeFilter(note)
