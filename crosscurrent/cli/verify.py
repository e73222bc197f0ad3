from contextlib import nullcontext

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.errors import CrosscurrentError
from crosscurrent.logs import counted, printable


@click.command()
@run_directory
@click.option("--repair", is_flag=True, help="Rebuild what can be rebuilt, and give up the rest. Stop the job first.")
def verify(directory: str, repair: bool) -> None:
    """Check every file of a run against its checksum, and say what is lost.

    The exit status is 0 if the run is whole or has been repaired, and 1 if it is damaged.
    """
    from crosscurrent.pipeline import repair as repairs
    from crosscurrent.store import verification
    from crosscurrent.store.commits import Store

    store = Store(directory, warn_of_damage=False)
    store.require_run()
    with store.folder.locked() if repair else nullcontext():
        found = verification.verify(store)
        if found.is_whole:
            manifest = found.snapshot.commit
            files = counted(len({*manifest.table_files(), *manifest.checkpoint_files()}), "file")
            click.echo(f"The run is whole: the {files} of commit {manifest.number} match their checksums.")
            return
        rebuilt = repairs.rebuild_tables(found)
        for line in verification.describe(found, set(rebuilt)):
            click.echo(printable(line))
        if not repair:
            raise CrosscurrentError("the run is damaged. Restore those files from a backup, or add --repair.")
        repairs.repair(found, rebuilt)
    click.echo("The run is repaired.")
