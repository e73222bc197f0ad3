"""The files in deploy/: each is checked by its own tool, and Compose's commands are run without containers."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
import warnings
from contextlib import ExitStack
from pathlib import Path

import dockerfile
import kubernetes_validate
import pytest
import requests
import yaml

from crosscurrent.cli.app import crosscurrent as cli
from crosscurrent.cluster.embedded import loopback_environment
from crosscurrent.config import job_from
from harness.jobs import planted
from harness.ports import free_ports
from harness.servers import patiently, program, running

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
HEAD_STARTS, START_PERIOD_SECONDS = 3, 120
SECRETS = {
    name: f"dummy-{name.lower()}"
    for name in (
        "RAY_AUTH_TOKEN",
        "KAFKA_PASSWORD",
        "CROSSCURRENT_METRICS_TOKEN",
        "CROSSCURRENT_TOKEN",
        "GRAFANA_PASSWORD",
    )
}


def compose_config(variables):
    line = [
        program("docker-compose"),
        "-f",
        DEPLOY / "compose.yaml",
        "--env-file",
        os.devnull,
        "config",
        "--format=json",
    ]
    return subprocess.run(line, env=variables, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def services():
    done = compose_config(SECRETS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def parse(line):
    """The arguments of a `crosscurrent` command line, or click's complaint."""
    with cli.make_context("crosscurrent", shlex.split(line)[1:]) as context:
        name, *arguments = re.sub(r"^crosscurrent (--log-format \w+ )?", "", line).split()
        return cli.get_command(context, name).make_context(name, arguments).params


def expressions():
    panels = json.loads((DEPLOY / "grafana/crosscurrent.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def test_compose_publishes_on_loopback_only_and_mounts_what_exists(services):
    published = {name: port["host_ip"] for name, service in services.items() for port in service.get("ports", [])}
    assert published == dict.fromkeys(["kafka", "ray-head", "dashboard", "grafana"], "127.0.0.1")
    mounts = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert all(Path(volume["source"]).exists() for volume in mounts if volume["type"] == "bind")


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_does_not_start_without_a_secret(secret):
    done = compose_config(SECRETS | {secret: ""})
    assert done.returncode
    assert secret in done.stderr


def test_the_image_is_built_from_what_exists_and_does_not_run_as_root():
    steps = dockerfile.parse_file(str(DEPLOY / "Dockerfile"))
    assert {step.cmd.lower() for step in steps} <= {name.lower() for name in dockerfile.all_cmds()}
    assert [step.value for step in steps if step.cmd == "USER"] == [("1000",)]
    assert all((ROOT / source).exists() for step in steps if step.cmd == "COPY" for source in step.value[:-1])
    lines = [line.strip() for step in steps if step.cmd == "RUN" for line in step.value[0].split("&&")]
    assert len([parse(line) for line in lines if line.startswith("crosscurrent ")]) > 1


def test_the_rayjob_holds_valid_pods_and_a_job_that_two_workers_can_hold():
    config_map, ray_job = yaml.safe_load_all((DEPLOY / "rayjob.yaml").read_text())
    cluster = ray_job["spec"]["rayClusterSpec"]
    (workers,) = cluster["workerGroupSpecs"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}}
    kubernetes_validate.validate(config_map, "1.33", strict=True)
    submitter = ray_job["spec"]["submitterPodTemplate"]
    for template in (submitter, cluster["headGroupSpec"]["template"], workers["template"]):
        kubernetes_validate.validate(pod | template, "1.33", strict=True)
        assert template["spec"]["securityContext"]["runAsNonRoot"]
        assert template["spec"]["containers"][0]["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    # KubeRay adds one to it, in 32 bits.
    assert 10**6 < ray_job["spec"]["backoffLimit"] < 2**31 - 1
    assert cluster["authOptions"] == {"mode": "token"}
    assert parse(ray_job["spec"]["entrypoint"])["job_file"] == "/etc/crosscurrent/job.toml"
    job = job_from(tomllib.loads(config_map["data"]["job.toml"]))
    assert 2 * job.max_actors * job.actor_cpus <= 2 * int(workers["rayStartParams"]["num-cpus"])


def test_prometheus_accepts_its_settings_and_the_alerts_fire_when_they_should():
    for arguments in (
        ["check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yml"],
        ["test", "rules", Path(__file__).with_name("alerts_test.yml")],
    ):
        done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


class Stack:
    """Compose's services as plain processes, with this machine's loopback, ports and folders put in."""

    def __init__(self, services, folder, broker, cleanup):
        self.services, self.folder, self.cleanup = services, folder, cleanup
        *numbered, self.prometheus_port, self.agent_port, self.client_port = free_ports(10)
        self.ports = dict(
            zip(["6379", "8265", "8750", "9464", "9465", "9466", "9467"], map(str, numbered), strict=True)
        )
        self.swaps = self.ports | {
            "0.0.0.0": "127.0.0.1",
            "ray-head": "127.0.0.1",
            "kafka:9092": broker.servers,
            # The test broker has no SASL.
            'security_protocol = "SASL_PLAINTEXT"': f"api_version = {list(broker.options['api_version'])}",
            "sasl_": "# sasl_",
            "/run/secrets": str(folder),
            "/etc/crosscurrent": str(folder),
            "/runs": str(folder),
            "15s": "1s",
        }
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {"RAY_TMPDIR": str(folder), "PATH": path, "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0"}
        self.environment = os.environ | loopback_environment(folder) | own
        (folder / "metrics_token").write_text(SECRETS["CROSSCURRENT_METRICS_TOKEN"])
        for file in (DEPLOY / "job.toml", *(DEPLOY / "prometheus").iterdir()):
            (folder / file.name).write_text(self.local(file.read_text()))

    def local(self, text):
        return re.sub("|".join(map(re.escape, self.swaps)), lambda found: self.swaps[found[0]], text)

    def variables(self, name):
        return self.environment | {key: self.local(value) for key, value in self.services[name]["environment"].items()}

    def start(self, name, *more):
        line = [*map(self.local, self.services[name]["command"]), *more]
        return self.cleanup.enter_context(running(line, self.folder / f"{name}.log", env=self.variables(name)))

    def start_head(self):
        """Returns what went wrong, unless the head passes its health check within Compose's start period."""
        # Free ports, in place of those that a container has to itself.
        ports = [f"--dashboard-agent-listen-port={self.agent_port}", f"--ray-client-server-port={self.client_port}"]
        head = self.start("ray-head", *ports, "--min-worker-port=0", "--max-worker-port=0")
        line = self.local(self.services["ray-head"]["healthcheck"]["test"][1])
        deadline = time.monotonic() + START_PERIOD_SECONDS
        while True:
            time.sleep(2)  # each check takes a core from the head
            check = subprocess.run(line, shell=True, env=self.variables("ray-head"), capture_output=True, text=True)
            if not check.returncode:
                return None
            if head.poll() is not None or time.monotonic() > deadline:
                return f"Health check: {check.stderr}Exit code: {head.poll()}\n{self.log('ray-head')[-3000:]}"

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start_prometheus(self):
        line = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        line.append(f"--web.listen-address=127.0.0.1:{self.prometheus_port}")
        self.cleanup.enter_context(running(line, self.folder / "prometheus.log", cwd=self.folder))

    def get(self, port, path, token=None):
        headers = {"Authorization": f"Bearer {SECRETS[token]}"} if token else {}
        return requests.get(f"http://127.0.0.1:{self.ports[port]}{path}", headers=headers, timeout=60)

    def query(self, expression):
        expression = expression.replace("$instance", ".+").replace("$__rate_interval", "10m")
        url = f"http://127.0.0.1:{self.prometheus_port}/api/v1/query"
        return requests.get(url, params={"query": expression}, timeout=60).json()["data"]["result"]


@pytest.fixture
def stack(services, broker):
    """With a healthy head. Compose starts it again if it fails, as Ray's fixed deadlines let it on a busy machine."""
    program("prometheus")
    for _ in range(HEAD_STARTS):
        with (
            tempfile.TemporaryDirectory(prefix="cc", dir="/tmp", ignore_cleanup_errors=True) as folder,
            ExitStack() as cleanup,
        ):
            stack = Stack(services, Path(folder), broker, cleanup)
            if not (failure := stack.start_head()):
                yield stack
                return
        warnings.warn(f"Ray's head did not start. {failure}", stacklevel=1)
    pytest.fail(failure)


@pytest.mark.slow
def test_the_compose_commands_work_together_and_prometheus_finds_every_metric(stack, broker):
    broker.produce(broker.create_topic("documents", 2), planted("wire", 100) + planted("social", 50))
    job = stack.start("job")
    stack.start_prometheus()

    def has_counted():
        assert job.poll() is None, stack.log("job")
        return [series["value"][1] for series in stack.query("sum(crosscurrent_documents_total)")] == ["150"]

    patiently(has_counted, [OSError, ValueError])
    patiently(lambda: all(map(stack.query, expressions())))
    used = set(re.findall(r"crosscurrent_\w+", (DEPLOY / "prometheus/alerts.yml").read_text()))
    assert used
    assert all(map(stack.query, used))

    stack.start("dashboard")
    assert patiently(lambda: stack.get("8750", "/api/health", "CROSSCURRENT_TOKEN"), [OSError]).json()
    for port, path in (("8750", "/api/health"), ("9464", "/metrics"), ("8265", "/api/jobs/")):
        assert stack.get(port, path).status_code == 401
