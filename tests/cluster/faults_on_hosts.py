"""One job, from Apache Kafka to S3, through each fault in turn. `test_hosts.py` runs this in namespaces of its own."""

import re
import secrets
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import requests
import yaml

from crosscurrent import open_run
from crosscurrent.cluster.embedded import loopback_environment
from crosscurrent.store.commits import Store
from harness.apache_kafka import ApacheKafka
from harness.jobs import planted
from harness.servers import BUCKET, patiently, seaweedfs
from harness.streams import job_file
from tests.cluster.hosts import PROJECT, Host, Network, address, unrouted_packets

COMPOSE = yaml.safe_load((PROJECT / "deploy/compose.yaml").read_text())["services"]
OUTPUT = f"s3://{BUCKET}/news"
TOKEN = secrets.token_hex(32)


class Site:
    """A head, two workers and a client, which run the commands of `deploy/compose.yaml`."""

    def __init__(self, folder, network, kafka, s3_variables):
        self.network, self.kafka, self.hosts, self.produced = network, kafka, {}, 0
        self.s3_port = s3_variables["AWS_ENDPOINT_URL"].rpartition(":")[2]
        self.variables = loopback_environment(folder) | s3_variables
        del self.variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]  # with it, workers refuse to join
        self.variables |= {
            "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
            "RAY_AUTH_TOKEN": TOKEN,
            "CROSSCURRENT_METRICS_TOKEN": TOKEN,
            "RAY_API_SERVER_ADDRESS": "http://head:8265",
        }
        self.topic = kafka.create_topic("wire", partitions=4)
        sources = {"wire": {"kafka": kafka.table(self.topic), "shards": 2}}
        # With no horizon, a record that was read twice would be stored twice.
        settings = {"commit_seconds": 1, "duplicate_horizon": 0, "metrics_host": "0.0.0.0", "metrics_port": 9464}
        job = Path(job_file(folder, output=OUTPUT, sources=sources, **settings)).read_text()
        self.client = self.hosts["client"] = Host(network, "client", self.variables)
        self.client.run(f"cat > job.toml <<'END'\n{job}\nEND")

    def start_node(self, name):
        line = COMPOSE["ray-head" if name == "head" else "ray-worker"]["command"]
        line = line.replace("ray-head", "head").replace("500000000", "200000000")
        host = self.hosts[name] = Host(self.network, name, self.variables)
        # As Compose restarts it: Ray gives its agents 15 s to start, which a busy machine can miss.
        host.start(f"until {line} --node-ip-address={address(name)}; do sleep 1; done")

    def start_job(self):
        patiently(lambda: self.get("head:8265/api/version").ok, [OSError])
        self.waiting = self.client.start(COMPOSE["job"]["command"][-1].replace("/etc/crosscurrent/", ""))

    def get(self, url):
        return requests.get(f"http://{url}", headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)

    def metrics(self):
        return self.get("head:9464/metrics").text

    def nodes_of(self, role):
        return re.findall(rf'actor_info{{actor="{role} \d+",node="(\w+) ', self.metrics())

    def produce(self, count=100):
        self.kafka.produce(self.topic, planted("wire", count, start=self.produced))
        self.produced += count

    def stores_every_record_once(self):
        def has_caught_up():
            assert self.waiting.poll() is None, self.client.log.read_text()
            return sum(Store(OUTPUT).latest().progress.documents.values()) >= self.produced

        self.produce()
        patiently(has_caught_up)
        run = open_run(OUTPUT)
        assert sorted(run.table("documents")["id"].astype(int)) == list(range(self.produced))
        assert run.table("rejects").empty

    @contextmanager
    def logging(self, pattern):
        """Wait, after the block, until the job has logged this."""
        start = self.client.log.stat().st_size
        yield
        began = time.monotonic()
        found = patiently(lambda: re.search(pattern, self.client.log.read_bytes()[start:].decode()))
        print(f"after {time.monotonic() - began:.0f} s: {found[0]}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    network = Network(folder)
    with (
        seaweedfs(tmp_path_factory.mktemp("seaweedfs"), address("services")) as variables,
        ApacheKafka(host=address("services")) as kafka,
    ):
        site = Site(folder, network, kafka, variables)
        yield site
        print(site.client.log.read_text())
        assert not any([unrouted_packets(), *(unrouted_packets(*host.entering) for host in site.hosts.values())])


def test_a_job_starts_on_a_bare_head_and_moves_to_workers_as_they_join(site):
    site.start_node("head")
    site.start_job()
    site.stores_every_record_once()
    assert site.nodes_of("source") == ["head"]
    site.start_node("w1")
    patiently(lambda: site.nodes_of("source") == ["w1"])
    site.start_node("w2")
    site.produce()
    patiently(lambda: sorted(site.nodes_of("source")) == sorted(site.nodes_of("ingest")) == ["w1", "w2"])
    site.stores_every_record_once()
    assert Store(OUTPUT).latest().progress.restarts == 0


def test_a_frozen_actor_is_replaced(site):
    with site.logging(r"the actor source \d is frozen on the node w1"):
        frozen = site.hosts["w1"].freeze("Source")
        site.produce()
    site.stores_every_record_once()
    with suppress(psutil.NoSuchProcess):
        frozen.send_signal(signal.SIGCONT)


def test_it_waits_for_s3_and_tells_its_live_lag_meanwhile(site):
    with site.logging(rf"{OUTPUT} is away"):
        site.network.refuse(site.s3_port)
        site.produce()
    site.produce(50)
    patiently(lambda: 'lag_records{input="wire"} 150.0' in site.metrics())
    patiently(lambda: re.search(r'stalled_seconds{stage="commit"} [1-9]', site.metrics()))
    assert re.search(r"Actors: .*source \d[^;]* on w1", site.client.run("crosscurrent status job.toml"))
    site.network.heal()
    site.stores_every_record_once()


def test_of_two_workers_that_cannot_reach_each_other_one_goes_on(site):
    with site.logging(r"the node w\d .* is cut off from w\d"):
        site.network.cut(("w1", "w2"))
        site.produce()
    site.stores_every_record_once()
    assert site.nodes_of("source") in (["w1", "w1"], ["w2", "w2"])


def test_a_worker_that_is_cut_off_is_left_and_the_other_is_used_again(site):
    (lost,) = set(site.nodes_of("source"))
    (other,) = {"w1", "w2"} - {lost}
    with site.logging(rf"the node {lost} \S+ (does not answer|is cut off)"):
        site.network.heal()
        site.network.cut((lost, "head"), (lost, other))
        site.produce()
    site.stores_every_record_once()
    patiently(lambda: site.nodes_of("source") == [other, other])
    site.stores_every_record_once()


def test_when_the_head_loses_power_waiting_fails_and_a_restart_resumes(site):
    site.produce()
    with site.logging("error: the cluster at .* does not answer|error: the request to the cluster"):
        site.hosts.pop("head").lose_power()
    assert site.waiting.wait() == 1
    for name in ("w1", "w2"):
        site.hosts.pop(name).lose_power()
    site.network.heal()
    site.start_node("head")
    site.start_job()
    site.stores_every_record_once()
