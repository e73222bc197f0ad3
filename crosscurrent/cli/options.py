"""Arguments and options that several commands share."""

import click

run_directory = click.argument("directory", metavar="DIR")
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Any key of the job file. May be repeated."
)
