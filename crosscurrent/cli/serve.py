import logging
import secrets
from contextlib import suppress

import click

from crosscurrent.cli.options import run_directory


@click.command()
@run_directory
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes a free one.")
@click.option(
    "--token",
    envvar="CROSSCURRENT_TOKEN",
    show_envvar=True,
    help="The secret that visitors must give. By default a new one is made, and printed in the link.",
)
@click.option("--no-token", is_flag=True, help="Let every user of this machine read and edit. Only on loopback.")
def serve(directory: str, host: str, port: int, token: str | None, no_token: bool) -> None:
    """Open a web dashboard on a finished or live run."""
    from crosscurrent.dashboard.server import create_server

    if no_token and token is not None:
        raise click.UsageError("--no-token cannot go with --token or CROSSCURRENT_TOKEN")
    made = secrets.token_hex(16) if token is None and not no_token else None
    server = create_server(directory, host, port, made or (token and token.strip()))
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever one request waits for another
    address = f"[{host}]" if ":" in host else host
    link = f"http://{address}:{server.effective_port}/" + (f"?token={made}" if made else "")
    click.echo(f"The dashboard is at {link} (Ctrl-C stops it)", err=True)
    with suppress(KeyboardInterrupt):
        server.run()
