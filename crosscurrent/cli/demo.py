import shlex
import sys
from pathlib import Path

import click

from crosscurrent.cli.options import open_analysis

_SAMPLE = Path(__file__).parent.parent / "sample"
_OUT = "runs/demo"
_REVIEWED = {"Pedalo", "Spokes"}
_BATCH_SIZE = 25  # small, so that the sample's two weeks arrive as a stream
_OWN_NEWS = """
To follow your own news, export the subscriptions of your feed reader, or list some sites. Save this as job.toml:

    output = "runs/news"
    [sources.press]
    feeds = ["subscriptions.opml"]    # or feeds' and home pages' addresses

Then start it:                 {run}"""


@click.command()
@click.option("--out", default=_OUT, show_default=True, metavar="DIR", help="Where the run is stored.")
@click.option("--reviews", is_flag=True, help="Mine customers' reviews, and not news. DIR is then runs/demo-reviews.")
def demo(out: str, reviews: bool) -> None:
    """Run the streaming job on a bundled sample, print what it found, and write the report DIR.html."""
    program = sys.argv[0] if Path(sys.argv[0]).name == "crosscurrent" else "crosscurrent"
    if reviews:
        _review_demo(f"{out}-reviews" if out == _OUT else out, program)
    else:
        _news_demo(out, program)


def _review_demo(out: str, program: str) -> None:
    from crosscurrent.cli.fit import fit
    from crosscurrent.dashboard.brief import render_brief
    from crosscurrent.errors import UserError
    from crosscurrent.logs import log
    from crosscurrent.store.commits import Store

    log.info("Mining three weeks of model-written reviews of two fictional bike hire apps.")
    if not Store(out).manifest_numbers():
        click.get_current_context().invoke(fit, files=(str(_SAMPLE / "reviews.csv"),), out=out)
    elif Store(out).latest().progress.documents.keys() != _REVIEWED:
        raise UserError(f"{out} holds another run. Choose a new place with --out.")
    click.echo(render_brief(open_analysis(out), "md").partition("\n## ")[0])
    click.echo(f"See the complaints and compliments:  {shlex.join([program, 'serve', out])}")


def _news_demo(out: str, program: str) -> None:
    from crosscurrent.cli.run import run_with_progress
    from crosscurrent.cli.topics import print_topics
    from crosscurrent.config import Job, validated
    from crosscurrent.dashboard.report import render_report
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
    print_topics(open_analysis(out))
    if Store(out).folder.is_local:
        page = Path(f"{Store(out).folder}.html")
        page.write_text(render_report(open_analysis(out)), "utf-8")
        click.echo(f"Open the report in a browser:  {page.as_uri()}")
    click.echo(f"Or explore the run:            {shlex.join([program, 'serve', out])}")
    click.echo(f"Or try customers' reviews:     {shlex.join([program, 'demo', '--reviews'])}")
    click.echo(_OWN_NEWS.format(run=shlex.join([program, "run", "job.toml"])))
