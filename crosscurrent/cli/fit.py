from contextlib import closing

import click

from crosscurrent.cli.options import overrides


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--out", required=True, metavar="DIR", help="Where the new run is stored.")
@click.option("--model", metavar="NAME", help="lift (the default), mcdmafp, lda, blda or rhdp.")
@click.option("--topics", type=int, metavar="K", help="For the models that need a number of topics.")
@click.option("--seed", type=int, metavar="N", help="The same files and seed give the same result.")
@click.option("--batch-size", type=int, metavar="N", help="Make one pass, N documents a source a round.")
@overrides
def fit(files: tuple[str, ...], out: str, overrides: tuple[str, ...], **flags: str | int | None) -> None:
    """Mine files in one process.

    A FILE may also be a folder, a pattern, or - for standard input.
    """
    from crosscurrent import config
    from crosscurrent.actors.local import fit_records
    from crosscurrent.cli.progress import Progress, summarise
    from crosscurrent.ingest.sources import read_files
    from crosscurrent.store.commits import Store

    given = {key: value for key, value in flags.items() if value is not None}
    job = config.validated(config.Job, config.overridden(given, overrides))
    store = Store(out)
    store.require_vacant()
    with closing(Progress()) as progress:
        fit_records(job, store, read_files(files, job), progress.show)
    summarise(out)
