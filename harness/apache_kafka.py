"""Apache Kafka itself, on loopback, from the jars that `.ci/tools` fetches."""

import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import trustme
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from cryptography.hazmat.primitives import serialization as keys

from harness.kafka_broker import Broker
from harness.ports import free_ports

LAUNCHER = "kafka-run-class"
MISSING = f"{LAUNCHER} is not on PATH; `.ci/tools FOLDER` installs it in FOLDER/bin"
PASSWORD = "opal-heron-42"  # of both users
OWNER, GUEST = "owner", "guest"  # the first may do anything, and the second only what an ACL allows

_START_SECONDS = 300
_JAVA_OPTIONS = (
    "-Xmx320m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)
# Few threads and small buffers, and chores that a test need not wait minutes for.
_PROPERTIES = {
    "auto.create.topics.enable": "false",
    "num.io.threads": 2,
    "num.network.threads": 1,
    "background.threads": 2,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6_000,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 2**22,
    "log.cleaner.backoff.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 500,
    "unclean.leader.election.interval.ms": 1_000,
}


def is_installed():
    return shutil.which(LAUNCHER) is not None


class ApacheKafka(Broker):
    """Brokers numbered from 1, in KRaft mode. The first is also the controller.

    With `secure`, each also listens for SASL over TLS and for TLS with a client certificate, and ACLs apply there.
    """

    def __init__(self, brokers=1, secure=False, properties=None, host="127.0.0.1"):
        if not is_installed():
            raise SystemExit(MISSING)
        self.folder = Path(tempfile.mkdtemp(prefix="kafka"))
        self.host = host
        self.nodes = range(1, brokers + 1)
        self._listeners = ["PLAINTEXT", *(["SASL_SSL", "SSL"] if secure else [])]
        names = [(1, "CONTROLLER"), *((n, kind) for n in self.nodes for kind in self._listeners)]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self._processes = {}
        super().__init__(self.address("PLAINTEXT"))
        try:
            self._format(_PROPERTIES | (self._security() if secure else {}) | (properties or {}), secure)
            self.up(*self.nodes)
        except BaseException:
            self.close()
            raise

    def address(self, listener):
        return ",".join(f"{self.host}:{self._ports[node, listener]}" for node in self.nodes)

    def close(self):
        for node in list(self._processes):
            self.down(node)
        shutil.rmtree(self.folder, ignore_errors=True)

    def down(self, node=1, gracefully=False):
        """With SIGKILL, unless the broker is to hand its partitions over first."""
        process = self._processes.pop(node)
        (process.terminate if gracefully else process.kill)()
        process.wait()

    def up(self, *nodes):
        """Start those that are down, by default all, and return once each serves clients."""
        starting = [node for node in nodes or self.nodes if node not in self._processes]
        for node in starting:
            self._processes[node] = self._java(node, "kafka.Kafka", self.folder / f"{node}.properties")
        for node in starting:
            self._await(node)

    def segments(self, topic, partition=0, node=1):
        return sorted((self.folder / f"data{node}" / f"{topic}-{partition}").glob("*.log"))

    def _await(self, node):
        deadline = time.monotonic() + _START_SECONDS
        admin = AdminClient(
            self.client_config(**{"bootstrap.servers": f"{self.host}:{self._ports[node, 'PLAINTEXT']}"})
        )
        while self._processes[node].poll() is None and time.monotonic() < deadline:
            with suppress(KafkaException):
                if node in admin.list_topics(timeout=2).brokers:
                    return
            time.sleep(0.2)
        raise RuntimeError(f"broker {node} did not start:\n{(self.folder / f'{node}.log').read_text()[-3000:]}")

    def _format(self, shared, secure):
        cluster = f"--cluster-id={uuid.uuid4().hex[:21]}A"
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={OWNER},password={PASSWORD}]" for bits in (256, 512)]
        formatting = {}
        for node in self.nodes:
            path = self.folder / f"{node}.properties"
            path.write_text("".join(f"{key}={value}\n" for key, value in (self._own(node) | shared).items()))
            arguments = ["format", cluster, "--config", path, *(users if secure and node == 1 else [])]
            formatting[node] = self._java(node, "kafka.tools.StorageTool", *arguments)
        for node, process in formatting.items():
            assert process.wait() == 0, (self.folder / f"{node}.log").read_text()

    def _own(self, node):
        listeners = [f"{kind}://{self.host}:{port}" for (owner, kind), port in self._ports.items() if owner == node]
        return {
            "node.id": node,
            "process.roles": "broker,controller" if node == 1 else "broker",
            "log.dirs": self.folder / f"data{node}",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners),
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.host}:{self._ports[1, 'CONTROLLER']}",
        }

    def _security(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        client = authority.issue_cert("owner.example", common_name=OWNER)
        client.private_key_and_cert_chain_pem.write_to_path(self.folder / "client.pem")
        server = authority.issue_cert("127.0.0.1")
        module = "org.apache.kafka.common.security"
        scram = f"{module}.scram.ScramLoginModule required;"
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": _one_line(_as_pkcs8(server.private_key_pem.bytes())),
            "ssl.keystore.certificate.chain": _one_line(server.cert_chain_pems[0].bytes()),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.folder / "ca.pem",
            "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/,DEFAULT",
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{module}.plain.PlainLoginModule required user_{OWNER}="{PASSWORD}" user_{GUEST}="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{OWNER}",
        }

    def _java(self, node, *arguments):
        with (self.folder / f"{node}.log").open("a") as log:
            return subprocess.Popen([LAUNCHER, *_JAVA_OPTIONS, *arguments], stdout=log, stderr=log, cwd=self.folder)


def _as_pkcs8(key):
    """The only form of key that Kafka reads."""
    return keys.load_pem_private_key(key, None).private_bytes(
        keys.Encoding.PEM, keys.PrivateFormat.PKCS8, keys.NoEncryption()
    )


def _one_line(pem):
    return " ".join(pem.decode().split())
