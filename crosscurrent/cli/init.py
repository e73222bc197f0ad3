from importlib.resources import files
from pathlib import Path

import click

from crosscurrent.errors import UserError
from crosscurrent.logs import log


@click.command()
@click.argument("job_file", metavar="[JOB.toml]", default="job.toml", type=click.Path(path_type=Path))
def init(job_file: Path) -> None:
    """Write a commented job file to start from."""
    job_file = job_file / "job.toml" if job_file.is_dir() else job_file
    try:
        job_file.parent.mkdir(parents=True, exist_ok=True)
        with job_file.open("xb") as file:
            file.write(files("crosscurrent.cli").joinpath("job.toml").read_bytes())
    except FileExistsError as error:
        raise UserError(f"{error.filename} already exists. Give another name: crosscurrent init other.toml") from None
    log.info("Wrote %s. Name your sources in it, then try them: crosscurrent check %s", job_file, job_file)
