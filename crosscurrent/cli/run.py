import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING

import click

from crosscurrent.cli.options import overrides
from crosscurrent.errors import CrosscurrentError
from crosscurrent.logs import log

if TYPE_CHECKING:
    from crosscurrent.config import Job


@click.command()
@click.argument("job_file", metavar="JOB.toml")
@click.option("--until-idle", is_flag=True, help="Commit and exit once every input is read to its end.")
@overrides
def run(job_file: str, until_idle: bool, overrides: tuple[str, ...]) -> None:
    """Run a streaming job on Ray, going on from where it last stopped."""
    from crosscurrent.config import load_job

    load = partial(load_job, job_file, overrides)
    run_with_progress(load(), until_idle, load)


def run_with_progress(job: "Job", until_idle: bool, load: Callable[[], "Job"] | None = None) -> None:
    from crosscurrent.cli.progress import ProgressBar, summarise
    from crosscurrent.cluster.launch import run_job

    # Ray prints its own notices to standard output.
    with _stop_on_signals() as stop, closing(ProgressBar()) as progress, redirect_stdout(sys.stderr):
        finished = run_job(job, until_idle, stop, [progress], load)
    summarise(job.output)
    if until_idle and not finished:
        raise CrosscurrentError("stopped before the end of the input. Run it again to go on.")


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Handle signals: the first asks for a commit, and the second does not wait for it."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        log.info("Committing, then stopping. Press Ctrl-C again to stop at once; nothing is lost either way.")
        stop.set()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
