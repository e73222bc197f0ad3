import shlex
import sys
from pathlib import Path

import click

_SAMPLE = Path(__file__).parent.parent / "sample"
_BATCH_SIZE = 25  # small, so that the sample's two weeks arrive as a stream
_OWN_NEWS = """
To follow your own news, export the subscriptions of your feed reader, or list some sites. Save this as job.toml:

    output = "runs/news"
    [sources.press]
    feeds = ["subscriptions.opml"]    # or feeds' and home pages' addresses

Then start it:                 {run}"""


@click.command()
@click.option("--out", default="runs/demo", show_default=True, metavar="DIR", help="Where the run is stored.")
def demo(out: str) -> None:
    """Run the streaming job on a bundled sample, print what it found, and write the report DIR.html."""
    from crosscurrent.cli.report import write_report
    from crosscurrent.cli.run import run_with_progress
    from crosscurrent.cli.topics import print_topics
    from crosscurrent.config import Job, validated
    from crosscurrent.errors import UserError
    from crosscurrent.logs import log
    from crosscurrent.store.commits import Store

    sources = {path.stem: {"files": [str(path)]} for path in _SAMPLE.glob("*.jsonl")}
    if Store(out).latest().progress.documents.keys() - sources.keys():
        raise UserError(f"{out} holds another run. Choose a new place with --out.")
    log.info("Mining two weeks of a fictional city's newswire, social posts and Chinese forum.")
    settings = {"batch_size": _BATCH_SIZE, "address": "local", "lead_with": "stories"}
    job = validated(Job, {"output": out, "sources": sources, **settings})
    run_with_progress(job, until_idle=True)
    print_topics(out)
    if Store(out).folder.is_local:
        page = Path(f"{Store(out).folder}.html")
        write_report(out, page)
        click.echo(f"Open the report in a browser:  {page.as_uri()}")
    program = sys.argv[0] if Path(sys.argv[0]).name == "crosscurrent" else "crosscurrent"
    click.echo(f"Or explore the run:            {shlex.join([program, 'serve', out])}")
    click.echo(_OWN_NEWS.format(run=shlex.join([program, "run", "job.toml"])))
