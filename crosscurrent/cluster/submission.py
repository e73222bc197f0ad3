"""Jobs that run on a cluster by themselves, through Ray's Jobs API."""

import json
import os
import secrets
import shlex
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from crosscurrent.cluster import bundle
from crosscurrent.cluster.jobs_api import connect, plain_errors
from crosscurrent.config import Job, job_from
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.logs import log
from crosscurrent.models.registry import require_streaming
from crosscurrent.store.vitals import PLACES_LINE

if TYPE_CHECKING:
    from ray.job_submission import JobDetails

Status = Literal["pending", "running", "succeeded", "stopped", "failed"]

_OUTPUT_KEY = "crosscurrent_output"  # in a job's metadata
_PACKAGE = Path(__file__).parent.parent
_POLL_SECONDS, _QUIET_SECONDS = 0.5, 5
_STOP_SECONDS = 60  # for the last commit; Ray's own default is 3


class Listed(NamedTuple):
    id: str
    status: Status
    output: str


class SubmittedJob:
    """A job on a cluster. It goes on when this program ends, and `SubmittedJob(id, address)` finds it again."""

    def __init__(self, id: str, address: str) -> None:
        self.id, self.address = id, address
        self._client = connect(address)
        known = {job.id: job.output for job in submitted_jobs(address)}
        if id not in known:
            raise UserError(f"the cluster at {address} has no Crosscurrent job {id}")
        self.output = known[id]

    def __repr__(self) -> str:
        return f"SubmittedJob({self.id!r}, {self.address!r})"

    def status(self) -> Status:
        return _status(self._details())

    def logs(self) -> str:
        with plain_errors(self.address):
            return self._client.get_job_logs(self.id)

    def wait(self, timeout_seconds: float | None = None) -> Status:
        """Wait until the job has succeeded or is stopped. Raises CrosscurrentError if it fails, or TimeoutError."""
        details = self._await_end(timeout_seconds)
        if _status(details) == "failed":
            kind = UserError if details.driver_exit_code == 2 else CrosscurrentError
            raise kind(f"{self.id} failed: {last_line(details.message)}")
        return _status(details)

    def stop(self) -> None:
        """Let the job commit, and wait until it has ended. Submitted again, it goes on from there."""
        with plain_errors(self.address):
            self._client.stop_job(self.id)
        self._await_end(None)

    def _details(self) -> "JobDetails":
        with plain_errors(self.address):
            return self._client.get_job_info(self.id)

    def _await_end(self, timeout_seconds: float | None) -> "JobDetails":
        started = time.monotonic()
        while not (details := self._details()).status.is_terminal():
            if timeout_seconds is not None and time.monotonic() - started >= timeout_seconds:
                raise TimeoutError(f"{self.id} is still {_status(details)}")
            time.sleep(_POLL_SECONDS)
        return details


def submit(
    job: str | os.PathLike[str] | Mapping[str, Any],
    address: str,
    *,
    until_idle: bool = False,
    env: Iterable[str] = (),
    replace: bool = False,
) -> SubmittedJob:
    """Start a job on the cluster whose dashboard is at `address`, and return at once.

    `job` is a job file, or its keys as a mapping. `env` names environment variables that go with it. With
    `replace`, a job that is writing to the same output commits and stops, and this one goes on from there.
    """
    return submit_job(job_from(job), address, until_idle, [env] if isinstance(env, str) else env, replace)


def submit_job(
    job: Job, address: str, until_idle: bool, env: Iterable[str], replace: bool, log_format: str = "text"
) -> SubmittedJob:
    require_streaming(job)
    variables = _forwarded(env) | {"RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_SECONDS)}
    running = [other.id for other in submitted_jobs(address, job.output) if other.status in ("pending", "running")]
    if running and not replace:
        raise UserError(f"{running[0]} is already writing to {job.output}. Stop it first, or submit with --replace.")
    if "://" not in job.output:
        log.info("The output is %s on the head node's disk.", job.output)
    client = connect(address)
    with tempfile.TemporaryDirectory() as folder:
        bundle.pack(job, Path(folder))
        for other in running:
            log.info("Letting %s commit and stop.", other)
            SubmittedJob(other, address).stop()
        # The package is a separate upload, so that nodes keep it, and the kernels compiled in it, between jobs.
        runtime_env = {"working_dir": folder, "py_modules": [str(_PACKAGE)], "excludes": ["*.pyc"]}
        with plain_errors(address):
            submission = client.submit_job(
                entrypoint=_entrypoint(until_idle, log_format),
                submission_id=f"crosscurrent-{secrets.token_hex(4)}",
                runtime_env=runtime_env | {"env_vars": variables},
                metadata={_OUTPUT_KEY: job.output},
            )
    return SubmittedJob(submission, address)


def submitted_jobs(address: str, output: str | None = None) -> list[Listed]:
    """List Crosscurrent's jobs, oldest first; with `output`, only those that write there."""
    client = connect(address)
    with plain_errors(address):
        jobs = sorted(client.list_jobs(), key=lambda job: job.start_time or 0)
    return [
        Listed(job.submission_id, _status(job), writes_to)
        for job in jobs
        if job.submission_id and (writes_to := (job.metadata or {}).get(_OUTPUT_KEY)) and output in (None, writes_to)
    ]


def followed_logs(job: SubmittedJob) -> Iterator[str]:
    """Yield the log so far, and then as it grows, until the job ends. Raises if the head stops answering."""
    import asyncio

    pieces = connect(job.address).tail_job_logs(job.id)
    with asyncio.Runner() as runner, plain_errors(job.address):
        while True:
            reading = runner.get_loop().create_task(_next_piece(pieces))
            while not runner.run(asyncio.wait([reading], timeout=_QUIET_SECONDS))[0]:
                job.status()  # a quiet log and a lost head look the same
            if (piece := reading.result()) is None:
                return
            yield piece


async def _next_piece(pieces: AsyncIterator[str]) -> str | None:
    return await anext(pieces, None)


def latest_news(log_text: str) -> list[str]:
    """Return from a job's log where its actors were last said to be, and its last message."""
    lines = [last_line(line) for line in log_text.strip().split("\n")]
    places = [line for line in lines[:-1] if line.startswith(PLACES_LINE)]
    return lines[-1:] if lines[-1].startswith(PLACES_LINE) else [*places[-1:], lines[-1]]


def last_line(text: str | None) -> str:
    """Return the last message of a log in either format."""
    line = (text or "").strip().rpartition("\n")[2]
    try:
        return json.loads(line)["message"]
    except (ValueError, TypeError, KeyError):
        return line.removeprefix("error: ")


def _status(details: "JobDetails") -> Status:
    return cast(Status, details.status.value.lower())


def _forwarded(names: Iterable[str]) -> dict[str, str]:
    variables = {}
    for name in names:
        if name not in os.environ:
            # What follows "=" could be a secret.
            raise UserError(f"give the name of an environment variable that is set here, not {name.split('=')[0]}")
        variables[name] = os.environ[name]
    return variables


def _entrypoint(until_idle: bool, log_format: str) -> str:
    """Return the job's command line. It holds no setting, since Ray shows and logs it."""
    arguments = f"-m crosscurrent --log-format {log_format} execute" + " --until-idle" * until_idle
    # A cluster started from a virtual environment that was not activated has some other `python` on its path.
    return f"python -c 'import ray' 2>/dev/null && exec python {arguments}; {shlex.quote(sys.executable)} {arguments}"
