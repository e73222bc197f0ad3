import click

from crosscurrent.cli.options import overrides
from crosscurrent.errors import UserError


@click.command()
@click.argument("job_file", metavar="JOB.toml")
@click.option("--show", default=3, type=click.IntRange(1, 1000), metavar="N", help="Records to show of each source.")
@overrides
def check(job_file: str, show: int, overrides: tuple[str, ...]) -> None:
    """Try each source, and show its first documents and their tokens. Nothing is changed."""
    from crosscurrent.cli.preview import describe, sample_source, try_sink
    from crosscurrent.config import load_job
    from crosscurrent.ingest.text import Tokenizer
    from crosscurrent.logs import printable

    job = load_job(job_file, overrides)
    tokenizer = Tokenizer(job)
    failed = []
    for name in job.sources:
        sample = sample_source(job, name, show)
        click.echo(printable("\n".join(describe(name, sample, tokenizer))) + "\n")
        if sample.problem:
            failed.append(name)
    if job.sink:
        problem = try_sink(job.sink)
        click.echo(printable(f"sink: {problem or 'ok'}"))
        if problem:
            failed.append("the sink")
    if failed:
        raise UserError(f"the check failed for {', '.join(failed)}")
