import logging

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType
from kafka.errors import KafkaConnectionError, RequestTimedOutError, SaslAuthenticationFailedError

from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.kafka.clients import _diagnosis
from crosscurrent.ingest.kafka.sending import publish
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import check
from harness.apache_kafka import GUEST, OWNER, PASSWORD
from harness.streams import eventually, numbers, posts, read_count, read_to_end

DOCUMENT = Document("wire", "1", "harbour closed", "")


@pytest.fixture
def login(broker, monkeypatch):
    monkeypatch.setenv("WIRE_PASSWORD", PASSWORD)
    return {
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(broker.folder / "ca.pem"),
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": OWNER,
        "sasl_plain_password": "${WIRE_PASSWORD}",
        "bootstrap_timeout_ms": 30_000,
    }


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_sasl_over_tls_with_a_password_from_the_environment(broker, login, open_reader, caplog, mechanism):
    caplog.set_level(logging.DEBUG)
    topic, servers = broker.create_topic("wire"), broker.address("SASL_SSL")
    options = login | {"sasl_mechanism": mechanism}
    publish([DOCUMENT], servers, topic, options)
    assert [record.text for record in read_to_end(open_reader(topic, servers=servers, options=options))] == [
        DOCUMENT.text
    ]
    assert PASSWORD not in caplog.text


@pytest.mark.slow
def test_a_client_certificate(broker, open_reader):
    files = {"ssl_cafile": str(broker.folder / "ca.pem"), "ssl_certfile": str(broker.folder / "client.pem")}
    topic = broker.create_topic("wire")
    broker.produce(topic, posts(1))
    reader = open_reader(topic, servers=broker.address("SSL"), options={"security_protocol": "SSL", **files})
    assert numbers(read_to_end(reader)) == [0]


@pytest.mark.slow
def test_a_user_who_may_only_read_the_topic_reads_it(broker, login, open_reader, caplog):
    topic, servers = broker.create_topic("wire"), broker.address("SASL_SSL")
    options = login | {"sasl_plain_username": GUEST}
    broker.produce(topic, posts(5))
    with pytest.raises(UserError, match=f"no topic '{topic}'.*may see: none"):
        check(KafkaSettings(servers=servers, topics=[topic], options=options))
    resource = ResourceType.TOPIC, topic, ResourcePatternType.LITERAL
    acl = AclBinding(*resource, f"User:{GUEST}", "*", AclOperation.READ, AclPermissionType.ALLOW)
    broker.admin.create_acls([acl])[acl].result()

    reader = open_reader(topic, servers=servers, options=options)
    assert numbers(read_to_end(reader)) == list(range(5))
    reader.acknowledge(reader.positions())
    eventually(lambda: "Lag monitors will not see the group crosscurrent-wire" in caplog.text)
    broker.produce(topic, posts(1, first=5))
    assert numbers(read_count(reader, 1)) == [5]
    assert not reader.health().error
    with pytest.raises(CrosscurrentError, match="Authorization"):
        publish([DOCUMENT], servers, topic, options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sasl_plain_password": "wrong-horse"}, "username or password"),
        ({"ssl_cafile": None}, "certificate verify failed"),
        ({"ssl_cafile": "absent.pem"}, "ssl_cafile.*absent.pem"),
        ({"sasl_plain_password": "${UNSET_PASSWORD}"}, "UNSET_PASSWORD, which is not set"),
        ({"security_protocol": "SASL-SSL"}, "security_protocol must be one of"),
        ({"sasl_mechanism": None}, "sasl_mechanism"),
        ({"security_protocol": "SASL_PLAINTEXT"}, "security_protocol"),
        ({"sasl.username": "miner"}, "no option sasl.username"),
    ],
)
def test_a_failed_login_names_its_cause_and_no_secret(broker, login, change, message):
    options = login | change | {"bootstrap_timeout_ms": 5_000}
    with pytest.raises(UserError, match=message) as failure:
        check(KafkaSettings(servers=broker.address("SASL_SSL"), topics=["wire"], options=options))
    assert "wrong-horse" not in str(failure.value)
    assert PASSWORD not in str(failure.value)


@pytest.mark.parametrize("place", range(3))
def test_a_refused_login_is_named_whichever_attempt_heard_it(place):
    failures = [KafkaConnectionError("socket disconnected"), ConnectionRefusedError("Connection refused")]
    failures.insert(place, SaslAuthenticationFailedError("Invalid username or password"))
    assert _diagnosis([*failures, RequestTimedOutError()], logs_in=True).endswith("Invalid username or password")


@pytest.mark.parametrize("logs_in", [True, False])
def test_a_bare_hang_up_points_to_the_password_only_where_there_is_one(logs_in):
    assert ("username or password" in _diagnosis([KafkaConnectionError("socket disconnected")], logs_in)) == logs_in


def test_stored_and_printed_settings_hold_no_secret():
    options = {"sasl_plain_password": PASSWORD, "ssl_password": "${KEY}", "proxy_url": f"socks5://u:{PASSWORD}@proxy"}
    settings = KafkaSettings(servers="kafka.example:9093", topics=["wire"], options=options)
    assert PASSWORD not in f"{settings!r} {settings} {settings.model_dump(mode='json')} {settings.model_dump_json()}"
    assert settings.model_dump(mode="json")["options"]["ssl_password"] == "${KEY}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"servers": "kafka://me:secret@kafka.example"}, "host:port"),
        ({"topics": []}, "topics"),
        ({"topic_pattern": "news-("}, "regular expression"),
        ({"start": "yesterday"}, "earliest, latest or"),
        ({"options": {"enable_auto_commit": True}}, "enable_auto_commit cannot be set"),
    ],
)
def test_mistaken_settings_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        KafkaSettings(**{"servers": "kafka.example:9092", "topics": ["wire"]} | change)
