"""The `crosscurrent` command, and how errors leave it."""

import atexit
import gc
import sys
from importlib import import_module

import click

from crosscurrent.errors import CrosscurrentError, UserError

# In the order of the help text. Each lives in the module of this package that is named beside it.
_COMMANDS = {
    "demo": "demo",
    "init": "init",
    "check": "check",
    "fit": "fit",
    "run": "run",
    "topics": "topics",
    "ask": "ask",
    "compare": "compare",
    "serve": "serve",
    "report": "report",
    "alerts": "alerts",
    "brief": "report",
    "export": "export",
    "verify": "verify",
    "erase": "erase",
    "predict": "predict",
    "drill": "drill",
    "tree": "tree",
    "rename": "curate",
    "merge": "curate",
    "hide": "curate",
    "move": "curate",
    "exclude": "curate",
    "tone": "curate",
    "split": "curate",
    "review": "curate",
    "theme": "curate",
    "story": "curate",
    "history": "curate",
    "undo": "curate",
    "name": "curate",
    "publish": "publish",
    "submit": "jobs",
    "status": "jobs",
    "logs": "jobs",
    "stop": "jobs",
    "execute": "jobs",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        return getattr(import_module(f"crosscurrent.cli.{module}"), cmd_name) if module else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="crosscurrent")
@click.option("-v", "--verbose", is_flag=True, help="Log details, tracebacks included.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    envvar="CROSSCURRENT_LOG_FORMAT",
    help="How the log is written to standard error.",
)
def crosscurrent(verbose: bool, log_format: str) -> None:
    """Find what many text sources are discussing, which of them share it, and how each words it."""
    from crosscurrent.logs import log_to_stderr

    log_to_stderr(verbose, as_json=log_format == "json")


def main() -> None:
    from crosscurrent.logs import log

    gc.set_threshold(50_000)  # the usual 700 has the collector walk the libraries many times as they load
    atexit.register(gc.freeze)  # and once more as the process ends
    try:
        crosscurrent(prog_name="crosscurrent")
    except (CrosscurrentError, OSError) as error:
        log.error("%s", error)
        log.debug("where it was raised", exc_info=True)
        sys.exit(2 if isinstance(error, UserError) else 1)
