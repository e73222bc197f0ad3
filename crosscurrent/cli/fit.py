from contextlib import closing
from functools import partial

import click

from crosscurrent.cli.options import overrides


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--out", required=True, metavar="DIR", help="Where the run is stored.")
@click.option("--append", is_flag=True, help="Add the files to the run in DIR, with its stored settings.")
@click.option("--source", metavar="NAME", help="The source of records that name none; by default, their file's.")
@click.option("--model", metavar="NAME", help="lift (the default), mcdmafp, lda, blda or rhdp.")
@click.option("--topics", type=int, metavar="K", help="For the models that need a number of topics.")
@click.option("--seed", type=int, metavar="N", help="The same files and seed give the same result.")
@click.option("--batch-size", type=int, metavar="N", help="Make one pass, N documents a round in time order.")
@overrides
def fit(
    files: tuple[str, ...],
    out: str,
    append: bool,
    source: str | None,
    overrides: tuple[str, ...],
    **flags: str | int | None,
) -> None:
    """Mine files in one process.

    A FILE may also be a folder, a pattern, or - for standard input.
    """
    from crosscurrent import config
    from crosscurrent.cli.progress import ProgressBar, summarise
    from crosscurrent.errors import UserError
    from crosscurrent.ingest.sources import read_files
    from crosscurrent.logs import log
    from crosscurrent.pipeline.local import fit_records
    from crosscurrent.pipeline.precompile import compiling_ahead
    from crosscurrent.pipeline.sequels import continued_source
    from crosscurrent.store.commits import Store

    given = {key: value for key, value in flags.items() if value is not None}
    store = Store(out)
    if append:
        given = config.Job.from_stored(store.require_run().settings).chosen() | given
    elif store.manifest_numbers():
        raise UserError(f"{store.folder} already holds a run. Add to it with --append, or choose another place.")
    job = config.validated(config.Job, config.overridden(given, overrides))
    name_source = (lambda file: source) if source else partial(continued_source, store, job) if append else None
    records = read_files(files, job, partial(log.info, "%s"), name_source)
    if job.alerts:
        from crosscurrent.alerts import delivery

        delivery.check_alerts(job.alerts)
    with closing(ProgressBar()) as progress, compiling_ahead(job.model, job.stories):
        fit_records(job, store, records, progress.show, append)
    summarise(out)
    if job.alerts:
        delivery.deliver_alerts(out, job.alerts, final=True)
