import sys

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.errors import UserError
from crosscurrent.logs import counted, log, printable

_SHOWN = 5


@click.command()
@run_directory
@click.option("--where", required=True, metavar="FILTER", help="The documents, such as author:jdoe or id:17.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(directory: str, where: str, yes: bool) -> None:
    """Delete documents from every file of a run, for good. It is safe beside a live job.

    Their text, attributes and rejects go, and they are not stored again if their input is read again.
    """
    from crosscurrent.pipeline.deletion import erase_documents
    from crosscurrent.query.analysis import Latest
    from crosscurrent.query.corrections import chosen_documents
    from crosscurrent.query.filters.conditions import compile_filter

    if not where.strip():
        raise UserError("the filter is empty, and would erase every document")
    analysis = Latest(directory).analysis()
    chosen = chosen_documents(analysis.snapshot, compile_filter(analysis.snapshot, where))
    if not yes:
        click.echo(f"{counted(len(chosen), 'document')} would be erased.")
        for source, id_ in chosen[["source", "id"]].head(_SHOWN).itertuples(index=False):
            click.echo(printable(f"  {source} {id_}"))
        if not sys.stdin.isatty():
            raise UserError("nothing was erased: add --yes")
        click.confirm("This cannot be undone. Erase them?", abort=True)
    erase_documents(analysis.snapshot.store, chosen, where)
    log.info("Erased %s, and any rejects of theirs.", counted(len(chosen), "document"))
