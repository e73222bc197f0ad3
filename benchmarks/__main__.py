"""Reproduce the figures of the manual, from a folder of labelled corpora. All of them take a few hours."""

import subprocess
import sys

from benchmarks.corpora import argument_parser

ON_CORPORA = (
    "quality",
    "shapes",
    "speed",
    "streaming",
    "kafka_reading",
    "sensitivity",
    "lda_speed",
    "blda",
    "uvm",
    "rhdp",
    "queries",
    "scaling",
    "many_sources",
)
SYNTHETIC = ("bursts", "faults", "soak")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=ON_CORPORA + SYNTHETIC, default=ON_CORPORA + SYNTHETIC)
    arguments = parser.parse_args()
    failed = []
    for name in arguments.only:
        print(f"\n## {name}", flush=True)
        corpora = [arguments.corpora] if name in ON_CORPORA else []
        # Each in its own process, so that none weighs on the next one's memory.
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *corpora], check=False).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
