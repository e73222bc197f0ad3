from pathlib import Path

import click

_SAMPLE = Path(__file__).parent.parent / "sample"
_BATCH_SIZE = 25  # small, so that the sample's two weeks arrive as a stream


@click.command()
@click.option("--out", default="runs/demo", show_default=True, metavar="DIR", help="Where the run is stored.")
def demo(out: str) -> None:
    """Run the streaming job on a bundled sample, and print what it found."""
    from crosscurrent.cli.run import run_with_progress
    from crosscurrent.cli.topics import print_topics
    from crosscurrent.config import Job, validated
    from crosscurrent.errors import UserError
    from crosscurrent.logs import log
    from crosscurrent.store.commits import Store

    sources = {path.stem: {"files": [str(path)]} for path in _SAMPLE.glob("*.jsonl")}
    if Store(out).latest().progress.documents.keys() - sources.keys():
        raise UserError(f"{out} holds another run. Choose a new place with --out.")
    log.info("Mining two weeks of a fictional city's newswire, social posts and Chinese forum. Starting Ray.")
    job = validated(Job, {"output": out, "sources": sources, "batch_size": _BATCH_SIZE, "address": "local"})
    run_with_progress(job, until_idle=True)
    print_topics(out)
