import logging
from contextlib import suppress

import click

from crosscurrent.cli.options import run_directory
from crosscurrent.logs import log


@click.command()
@run_directory
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes a free one.")
@click.option("--token", envvar="CROSSCURRENT_TOKEN", show_envvar=True, help="A secret that visitors must give.")
def serve(directory: str, host: str, port: int, token: str | None) -> None:
    """Open a web dashboard on a finished or live run."""
    from crosscurrent.dashboard.server import create_server

    server = create_server(directory, host, port, token and token.strip())
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever one request waits for another
    address = f"[{host}]" if ":" in host else host
    log.info("The dashboard is at http://%s:%s/ (Ctrl-C stops it)", address, server.effective_port)
    with suppress(KeyboardInterrupt):
        server.run()
