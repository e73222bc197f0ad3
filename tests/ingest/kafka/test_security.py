import logging
import ssl

import pytest
import trustme

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.kafka.sending import publish
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import check
from harness.streams import read_to_end
from tests.ingest.kafka.gateway import PASSWORD, Gateway

DOCUMENT = Document("wire", "1", "harbour closed", "")


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority


@pytest.fixture
def tls(broker, authority):
    if not broker.is_mock:
        pytest.skip("the gateway stands in front of the mock")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context


@pytest.fixture
def login(broker, tls, tmp_path, monkeypatch):
    """The options that get through a gateway which wants a password."""
    monkeypatch.setenv("WIRE_PASSWORD", PASSWORD)
    broker.create_topic("wire")
    with Gateway(broker, tls, needs_password=True):
        yield broker.options | {
            "security_protocol": "SASL_SSL",
            "ssl_cafile": str(tmp_path / "ca.pem"),
            "sasl_mechanism": "PLAIN",
            "sasl_plain_username": "miner",
            "sasl_plain_password": "${WIRE_PASSWORD}",
        }


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_sasl_over_tls_with_a_password_from_the_environment(broker, login, open_reader, caplog, mechanism):
    caplog.set_level(logging.DEBUG)
    options = login | {"sasl_mechanism": mechanism}
    publish([DOCUMENT], broker.servers, None, options)
    assert [record.text for record in read_to_end(open_reader("wire", options=options))] == [DOCUMENT.text]
    assert PASSWORD not in caplog.text


def test_a_client_certificate(broker, authority, tls, open_reader, tmp_path):
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("miner.example").private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
    options = {"security_protocol": "SSL", "ssl_cafile": f"{tmp_path}/ca.pem", "ssl_certfile": f"{tmp_path}/client.pem"}
    broker.produce(broker.create_topic("wire"), [{"text": "harbour closed"}])
    with Gateway(broker, tls, needs_password=False):
        assert len(read_to_end(open_reader("wire", options=options))) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sasl_plain_password": "wrong-horse"}, "Invalid username or password"),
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
    with pytest.raises(UserError, match=message) as failure:
        check(KafkaSettings(**broker.table("wire", options=login | change | {"bootstrap_timeout_ms": 1000})))
    assert "wrong-horse" not in str(failure.value)
    assert PASSWORD not in str(failure.value)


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
