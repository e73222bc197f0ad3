"""OAUTHBEARER, with a stand-in for the OAuth server."""

import base64
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.kafka.oauth import TokenProvider
from crosscurrent.ingest.kafka.reader import KafkaReader
from crosscurrent.ingest.kafka.sending import publish
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import check
from crosscurrent.ingest.settings import RecordSettings
from harness import apache_kafka
from harness.streams import read_to_end

SECRET = "opal7heron"


class TokenHandler(BaseHTTPRequestHandler):
    """Grants the unsigned tokens that Kafka accepts by default."""

    def do_POST(self):
        self.server.asked.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        claims = {"sub": apache_kafka.OWNER, "iat": int(time.time()) - 5, "exp": int(time.time()) + 900}
        parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "none"}, claims))
        token = ".".join(parts).replace("=", "") + "."
        is_known = base64.b64decode(self.headers["Authorization"].split()[1]).decode() == f"miner:{SECRET}"
        granted = {"access_token": token, "token_type": "Bearer", "expires_in": self.server.seconds, "scope": "other"}
        self.send_response(200 if is_known else 401)
        self.end_headers()
        self.wfile.write(json.dumps(granted if is_known else {"error": "invalid_client"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), TokenHandler) as started:
        started.socket, started.asked, started.seconds = context.wrap_socket(started.socket, server_side=True), [], 900
        started.options = {
            "security_protocol": "SASL_SSL",
            "sasl_mechanism": "OAUTHBEARER",
            "sasl_oauth_token_url": f"https://127.0.0.1:{started.server_port}/token",
            "sasl_oauth_client_id": "miner",
            "sasl_oauth_client_secret": SECRET,
            "sasl_oauth_scope": "kafka read",
        }
        threading.Thread(target=started.serve_forever, args=[0.02], daemon=True).start()
        yield started
        started.shutdown()


@pytest.mark.parametrize(("seconds", "requests"), [(900, 1), (0, 2)])
def test_a_token_is_used_until_it_is_stale(server, seconds, requests):
    server.seconds, provider = seconds, TokenProvider(server.options)
    assert all(provider.token() for _ in range(2))
    assert ["scope=kafka+read" in body for body in server.asked] == [True] * requests


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sasl_oauth_client_secret": "wrong-horse"}, "invalid_client"),
        ({"sasl_oauth_client_id": ""}, "needs the Kafka options"),
        ({"sasl_oauth_token_url": "http://127.0.0.1/token"}, "https://"),
    ],
)
def test_a_failed_grant_names_its_cause_and_no_secret(server, change, cause):
    settings = KafkaSettings(servers=f"127.0.0.1:{server.server_port}", topics="wire", options=server.options | change)
    with pytest.raises(UserError, match=cause) as failure:
        check(settings)
    assert not any(secret in f"{failure.value}{settings.model_dump_json()}" for secret in (SECRET, "wrong-horse"))


@pytest.mark.slow
@pytest.mark.skipif(not apache_kafka.is_installed(), reason=apache_kafka.MISSING)
def test_signing_in_to_apache_kafka(server):
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    properties = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": f'{module} required unsecuredLoginStringClaim_sub="b";',
    }
    with apache_kafka.ApacheKafka(secure=True, properties=properties) as broker:
        topic, servers = broker.create_topic("wire"), broker.address("SASL_SSL")
        options = server.options | {"ssl_cafile": str(broker.folder / "ca.pem"), "bootstrap_timeout_ms": 30_000}
        publish([Document("wire", "1", "harbour closed", "")], servers, topic, options)
        reader = KafkaReader(
            "wire", KafkaSettings(servers=servers, topics=topic, options=options), RecordSettings(), {}
        )
        try:
            assert [record.text for record in read_to_end(reader)] == ["harbour closed"]
        finally:
            reader.close()
