"""The commands for jobs on a cluster."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from crosscurrent.cli.options import overrides
from crosscurrent.errors import UserError
from crosscurrent.logs import counted, log, printable

if TYPE_CHECKING:
    from crosscurrent.cluster.submission import SubmittedJob

address_option = partial(
    click.option,
    "--address",
    envvar="RAY_API_SERVER_ADDRESS",
    show_envvar=True,
    metavar="URL",
    help="Ray's dashboard, such as http://head:8265. Its token comes from RAY_AUTH_TOKEN.",
)
address = address_option(required=True)


@click.command()
@click.argument("job_file", metavar="JOB.toml")
@address
@click.option("--until-idle", is_flag=True, help="Commit and end once every input is read to its end.")
@click.option("--wait", is_flag=True, help="Show the job's log until it ends, and fail if it does.")
@click.option("--replace", is_flag=True, help="Take over from the job that is writing to the same output.")
@click.option("--env", multiple=True, metavar="NAME", help="Send this environment variable along. May be repeated.")
@overrides
def submit(
    job_file: str,
    address: str,
    until_idle: bool,
    wait: bool,
    replace: bool,
    env: tuple[str, ...],
    overrides: tuple[str, ...],
) -> None:
    """Start a job on a Ray cluster, and print its id."""
    from crosscurrent.cluster.submission import followed_logs, submit_job
    from crosscurrent.config import load_job

    log_format = click.get_current_context().find_root().params["log_format"]
    job = submit_job(load_job(job_file, overrides), address, until_idle, env, replace, log_format)
    click.echo(job.id)
    if wait:
        for piece in followed_logs(job):
            click.echo(printable(piece), nl=False, err=True)
        job.wait()


@click.command()
@click.argument("job", required=False)
@address_option()
def status(job: str | None, address: str | None) -> None:
    """Show how a job is, or list a cluster's. JOB is its id, its job file or, with no cluster, its run."""
    from crosscurrent.cluster.submission import latest_news, submitted_jobs

    if job and (not address or "://" in job or Path(job).is_dir()):
        click.echo(printable("\n".join(_stored_status(job))))
        return
    if not address:
        raise click.UsageError("give a run, a job file, or a cluster's --address")
    if job:
        found = _find(job, address)
        lines = [f"{found.id}  {found.status():9}  {found.output}", *latest_news(found.logs())]
        click.echo(printable("\n".join(lines)))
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
    """Run the job that `submit` has sent to the head node, in its working directory."""
    from crosscurrent.cli.run import run_with_progress
    from crosscurrent.cluster.bundle import unpack

    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
    run_with_progress(unpack(Path.cwd(), landing=cache / "crosscurrent" / "inputs"), until_idle)


def _stored_status(job: str) -> Iterator[str]:
    """Yield the lines that say how a job is, by what it has written to its run."""
    from crosscurrent.config import load_job
    from crosscurrent.query.analysis import Analysis
    from crosscurrent.query.health import health
    from crosscurrent.store.commits import Store
    from crosscurrent.store.snapshot import Snapshot
    from crosscurrent.store.vitals import PLACES_LINE, describe_places

    output = load_job(job).output if Path(job).is_file() else job
    found = health(Analysis(Snapshot(Store(output))))
    since = f" since {found.since:%Y-%m-%d %H:%M:%S %Z}" if found.since else ""
    yield f"{output}: {found.state}{since}" + (f", in the stage {found.stalled_stage}" if found.stalled_stage else "")
    yield f"{counted(sum(found.documents.values()), 'document')}, committed {found.seconds_since_commit:,.0f} s ago"
    for each in found.inputs:
        notes = [f"{each.lag or 0:,} waiting"] * (each.lag is not None) + [f"failing: {each.error}"] * bool(each.error)
        yield f"{each.input}: {', '.join(notes) or each.state}"
    if found.actors:
        yield PLACES_LINE + describe_places(found.actors)


def _find(job: str, address: str) -> "SubmittedJob":
    """Find a job by its id. A job file stands for the latest submission with its output."""
    from crosscurrent.cluster.submission import SubmittedJob, submitted_jobs
    from crosscurrent.config import load_job

    if not job.endswith(".toml") and not Path(job).is_file():
        return SubmittedJob(job, address)
    output = load_job(job).output
    if not (jobs := submitted_jobs(address, output)):
        raise UserError(f"no job that writes to {output} has been submitted to {address}")
    return SubmittedJob(jobs[-1].id, address)
