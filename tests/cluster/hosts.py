"""Several hosts on one machine, as Linux namespaces on a bridge that has no way out. It needs root.

`ISOLATED` starts the process that holds the bridge. Everything else here runs inside it, and ends with it.
"""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from harness.processes import actors

ISOLATED = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"]
NUMBERS = {"services": 1, "head": 2, "w1": 3, "w2": 4, "client": 5}
PROJECT = Path(__file__).parents[2]

_INIT = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); print(flush=True); signal.pause()"
# Ray finds its own address by opening a socket towards a public one, whatever --node-ip-address says.
_SITECUSTOMIZE = """
import os, sys
from importlib.machinery import PathFinder

class Finder:
    def find_spec(self, name, path, target=None):
        if name == "ray._common.network_utils":
            spec = PathFinder.find_spec(name, path)
            execute = spec.loader.exec_module

            def execute_and_replace(module):
                execute(module)
                module.node_ip_address_from_perspective = lambda *_: os.environ["HOST_ADDRESS"]

            spec.loader.exec_module = execute_and_replace
            return spec

sys.meta_path.insert(0, Finder())
"""


def address(name):
    return f"10.77.0.{NUMBERS[name]}"


def shell(script, *entering):
    done = subprocess.run([*entering, "sh", "-ec", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def unrouted_packets(*entering):
    """How often something on a host has tried to reach the world outside."""
    lines = shell("nstat -asz IpOutNoRoutes Ip6OutNoRoutes", *entering).splitlines()
    return sum(int(line.split()[1]) for line in lines if not line.startswith("#"))


class Network:
    """The bridge. This process's own namespace is on it as the host "services"."""

    def __init__(self, folder):
        assert not any(stats.isup for stats in psutil.net_if_stats().values()), "start this under ISOLATED"
        self.folder = folder
        names = "".join(f"{address(name)} {name}\n" for name in NUMBERS)
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        shell(f"""
            hostname services
            mount --bind {folder}/hosts /etc/hosts
            mount --bind {folder}/nsswitch.conf /etc/nsswitch.conf
            ip link set lo up
            ip link add switch address 02:00:00:00:00:01 type bridge
            ip address add {address("services")}/24 dev switch
            ip link set switch up""")

    def cut(self, *pairs):
        """Drop all that passes between the hosts of each pair."""
        ways = [(address(a), address(b)) for pair in pairs for a, b in (pair, pair[::-1])]
        self._filter("bridge", "forward", [f"ip saddr {a} ip daddr {b} drop" for a, b in ways])

    def refuse(self, port):
        """Close one of the services' ports to the other hosts."""
        self._filter("inet", "input", [f"iifname switch tcp dport {port} reject with tcp reset"])

    def heal(self):
        shell("nft flush ruleset")

    def _filter(self, family, hook, rules):
        chain = f"chain faults {{ type filter hook {hook} priority 0; {'; '.join(rules)}; }}"
        shell(f"echo 'table {family} faults {{ {chain}; }}' | nft -f -")


class Host:
    """It has its own network, processes, /tmp, /dev/shm and home."""

    def __init__(self, network, name, variables):
        self.name, self.log = name, network.folder / f"{name}.log"
        own = network.folder / name
        own.mkdir(exist_ok=True)
        kept = [path for path in {PROJECT, Path(sys.prefix), Path(sys.base_prefix)} if path.is_relative_to("/tmp")]
        places = {path: own / path.relative_to("/tmp") for path in sorted(kept)}
        binds = "".join(f"mkdir -p {place}; mount --bind {path} {place}\n" for path, place in places.items())
        script = f"""
            hostname {name}
            mount -t tmpfs tmpfs /dev/shm
            mount -t tmpfs tmpfs {own}
            mkdir {own}/home {own}/site
            echo {{}} > {own}/home/ray_bootstrap_config.yaml
            cp {network.folder}/sitecustomize.py {own}/site
            {binds}
            mount --rbind {own} /tmp
            exec {sys.executable} -S -c {shlex.quote(_INIT)}"""
        self._holder = subprocess.Popen([*ISOLATED, "sh", "-ec", script], stdout=subprocess.PIPE)
        assert self._holder.stdout.readline(), f"{name} did not start"
        (self.init,) = psutil.Process(self._holder.pid).children()
        self._link = f"{name}-{self.init.pid}"
        variables = variables | {
            "HOME": "/tmp/home",
            "HOST_ADDRESS": address(name),
            "PYTHONPATH": f"/tmp/site:{PROJECT}",
        }
        self.entering = ["nsenter", "--all", f"--target={self.init.pid}", "env", "-i", "--chdir=/tmp/home"]
        self.entering += [f"{key}={value}" for key, value in variables.items()]
        # A fixed hardware address, so that a host that is replaced is found at once.
        peer = f"name eth0 address 02:00:00:00:00:{NUMBERS[name]:02} netns {self.init.pid}"
        shell(f"ip link add {self._link} type veth peer {peer}; ip link set {self._link} master switch up")
        self.run(f"ip link set lo up; ip address add {address(name)}/24 dev eth0; ip link set eth0 up")

    def run(self, script):
        return shell(script, *self.entering)

    def start(self, script):
        with self.log.open("a") as log:
            return subprocess.Popen(
                [*self.entering, "sh", "-c", script], stdout=log, stderr=log, start_new_session=True
            )

    def freeze(self, role):
        """Stop the process of one actor here, and return it."""
        process = next(each for each in actors(role, os.getpid()) if _namespace(each) == _namespace(self.init))
        process.send_signal(signal.SIGSTOP)
        return process

    def lose_power(self):
        """Vanish, closing no connection."""
        assert not unrouted_packets(*self.entering)
        shell(f"ip link set {self._link} nomaster")
        self.init.kill()
        self._holder.communicate()


def _namespace(process):
    return Path(f"/proc/{process.pid}/ns/pid").readlink()
