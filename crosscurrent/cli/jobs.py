"""The commands for jobs on a cluster."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crosscurrent.cli.options import overrides
from crosscurrent.errors import UserError
from crosscurrent.logs import log, printable

if TYPE_CHECKING:
    from crosscurrent.cluster.submission import SubmittedJob

address = click.option(
    "--address",
    required=True,
    envvar="RAY_API_SERVER_ADDRESS",
    show_envvar=True,
    metavar="URL",
    help="Ray's dashboard, such as http://head:8265. Its token comes from RAY_AUTH_TOKEN.",
)


@click.command()
@click.argument("job_file", metavar="JOB.toml")
@address
@click.option("--until-idle", is_flag=True, help="Commit and end once every input is read to its end.")
@click.option("--wait", is_flag=True, help="Show the job's log until it ends, and fail if it does.")
@click.option("--env", multiple=True, metavar="NAME", help="Send this environment variable along. May be repeated.")
@overrides
def submit(
    job_file: str, address: str, until_idle: bool, wait: bool, env: tuple[str, ...], overrides: tuple[str, ...]
) -> None:
    """Start a job on a Ray cluster, and print its id."""
    from crosscurrent.cluster.submission import followed_logs, submit_job
    from crosscurrent.config import load_job

    log_format = click.get_current_context().find_root().params["log_format"]
    job = submit_job(load_job(job_file, overrides), address, until_idle, env, log_format)
    click.echo(job.id)
    if wait:
        for piece in followed_logs(job):
            click.echo(printable(piece), nl=False, err=True)
        job.wait()


@click.command()
@click.argument("job", required=False)
@address
def status(job: str | None, address: str) -> None:
    """Show how a submitted job is, or list them all. JOB is its id or its job file."""
    from crosscurrent.cluster.submission import last_line, submitted_jobs

    if job:
        found = _find(job, address)
        click.echo(printable(f"{found.id}  {found.status():9}  {found.output}\n{last_line(found.logs())}"))
        return
    jobs = submitted_jobs(address)
    for each in jobs:
        click.echo(printable(f"{each.id}  {each.status:9}  {each.output}"))
    if not jobs:
        log.info("No Crosscurrent job has been submitted to %s.", address)


@click.command()
@click.argument("job")
@address
@click.option("-f", "--follow", is_flag=True, help="Go on until the job ends.")
def logs(job: str, address: str, follow: bool) -> None:
    """Print a submitted job's log. JOB is its id or its job file."""
    from crosscurrent.cluster.submission import followed_logs

    found = _find(job, address)
    for piece in followed_logs(found) if follow else [found.logs()]:
        click.echo(printable(piece), nl=False)


@click.command()
@click.argument("job")
@address
def stop(job: str, address: str) -> None:
    """Let a submitted job commit, and end it. JOB is its id or its job file."""
    found = _find(job, address)
    found.stop()
    log.info("%s has %s. Submitted again, it goes on from its last commit.", found.id, found.status())


@click.command(hidden=True)
@click.option("--until-idle", is_flag=True)
def execute(until_idle: bool) -> None:
    """What `submit` has the head node run, in the job's working directory."""
    from crosscurrent.cli.run import run_with_progress
    from crosscurrent.cluster.bundle import unpack

    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
    run_with_progress(unpack(Path.cwd(), landing=cache / "crosscurrent" / "inputs"), until_idle)


def _find(job: str, address: str) -> "SubmittedJob":
    """A job file stands for the latest submission with its output."""
    from crosscurrent.cluster.submission import SubmittedJob, submitted_jobs
    from crosscurrent.config import load_job

    if not job.endswith(".toml") and not Path(job).is_file():
        return SubmittedJob(job, address)
    output = load_job(job).output
    if not (jobs := submitted_jobs(address, output)):
        raise UserError(f"no job that writes to {output} has been submitted to {address}")
    return SubmittedJob(jobs[-1].id, address)
